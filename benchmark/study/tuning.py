"""A paper's tuning: a first pass of ordinary trials, on folds of the training rows.

It goes in stages, since an entry that borrows must wait for its lender.
"""

from collections.abc import Iterator
from copy import replace
from graphlib import TopologicalSorter
from typing import NamedTuple

from benchmark.engine.store import Store
from benchmark.engine.trial import Trial, best_setting, settings_of
from benchmark.methods.code import Params
from benchmark.study.case import Case
from benchmark.study.entry import Entry
from benchmark.study.scoring import held_out_scores

VALIDATION_FOLDS = 10
CV_FOLDS = 5
CV_REALISATIONS = 5
NO_CANDIDATE = "every setting failed in tuning"


class Contest(NamedTuple):
    """An entry that has borrowed what it needs, and its trials by round, setting and fold."""

    entry: Entry
    trials: list[list[list[Trial]]]

    def all_trials(self) -> Iterator[Trial]:
        return (trial for settings in self.trials for folds in settings for trial in folds)


def stages(case: Case) -> list[tuple[str, ...]]:
    """The methods to settle in each stage."""
    entries = (*case.entries, *case.lenders) if case.in_tables else ()
    sorter = TopologicalSorter({entry.method.name: entry.borrow.values() for entry in entries})
    sorter.prepare()
    found = []
    while ready := sorter.get_ready():
        found.append(ready)
        sorter.done(*ready)
    return found


def contests(case: Case, methods: tuple[str, ...]) -> list[Contest]:
    entries = {entry.method.name: entry for entry in (*case.entries, *case.lenders)}
    due = (_borrowed(entries[name], entries) for name in methods if not entries[name].skipped)
    return [Contest(entry, _trials(case, entry)) for entry in due]


def decide(case: Case, held: list[Contest], store: Store | None) -> Case:
    """The case with its winners. Without a store, as for an estimate, middle settings stand."""
    settled = {contest.entry.method.name: _decided(case, contest, store) for contest in held}
    entries, lenders = (
        tuple(settled.get(entry.method.name, entry) for entry in group)
        for group in (case.entries, case.lenders)
    )
    return replace(case, entries=entries, lenders=lenders)


def _borrowed(entry: Entry, entries: dict[str, Entry]) -> Entry:
    """Each round takes its lender's value for that round."""
    lenders = {name: entries[method] for name, method in entry.borrow.items()}
    for lender in lenders.values():
        if lender.skipped and lender.grid:
            return replace(
                entry, skipped=f"it borrows from {lender.method.name}, which did not run"
            )
    rounds = max((len(lender.chosen) for lender in lenders.values()), default=1)
    chosen = tuple(
        {k: lender.params_in(r)[k] for k, lender in lenders.items() if k in lender.params_in(r)}
        for r in range(rounds)
    )
    changed = entry.changed or any(lender.changed for lender in lenders.values())
    tuned = any(key in lender.grid or lender.tuned_by_lender for key, lender in lenders.items())
    return replace(entry, chosen=chosen, changed=changed, tuned_by_lender=tuned)


def _trials(case: Case, entry: Entry) -> list[list[list[Trial]]]:
    if not entry.grid or entry.searches or entry.skipped:
        return []
    resampling, by_round = case.resampling, []
    if entry.tuning == "median-cv":
        rounds, count, used = resampling.at_most(CV_REALISATIONS), CV_FOLDS, CV_FOLDS
    else:
        # Each split tunes for itself, since its training rows are other splits' test rows.
        rounds = 1 if resampling.is_one_split else resampling.rounds
        count, used = VALIDATION_FOLDS, 1
    candidates = [entry.but(setting) for setting in settings_of(entry.grid)]
    for round_ in range(rounds):
        train = resampling.split(round_, entry.train_share).train
        folds = resampling.folds(round_, train, count, shuffle=round_)[:used]
        by_round.append(
            [[case.trial(c, resampling, round_, fold=fold) for fold in folds] for c in candidates]
        )
    return by_round


def _decided(case: Case, contest: Contest, store: Store | None) -> Entry:
    entry, settings, winners = contest.entry, settings_of(contest.entry.grid), []
    if not contest.trials:
        return entry
    for trials in contest.trials:
        best = _best(case, trials, store) if store else len(settings) // 2
        if best is None:
            return replace(entry, skipped=NO_CANDIDATE)
        winners.append(settings[best])
    if entry.tuning == "median-cv":
        winners = [{name: _median(name, winners, entry) for name in entry.grid}]
    rounds = range(max(len(winners), len(entry.chosen)))
    chosen = [entry.chosen[r % len(entry.chosen)] | winners[r % len(winners)] for r in rounds]
    assert case.paper
    printed = case.paper.dataset(case.data.info.name).row(entry.method.name).params
    moved = any(printed.get(key, value) != value for w in winners for key, value in w.items())
    return replace(entry, chosen=tuple(chosen), changed=entry.changed or moved)


def _best(case: Case, trials: list[list[Trial]], store: Store) -> int | None:
    tests = [store.tested(trial.key) for folds in trials for trial in folds]
    for metric in case.criteria:
        scores = held_out_scores(tests, metric).reshape(len(trials), -1)
        if (best := best_setting(scores, metric.sign)) is not None:
            return best
    return None


def _median(name: str, winners: list[Params], entry: Entry) -> object:
    values = [params[name] for params in winners]
    numeric = all(isinstance(value, int | float) for value in values)
    return sorted(values, key=None if numeric else entry.grid[name].index)[len(values) // 2]
