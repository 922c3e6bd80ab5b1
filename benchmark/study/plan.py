"""The plan: which trials stand behind each table row, verdict, claim and figure. It runs none."""

from collections.abc import Iterator, Sequence
from copy import replace
from typing import Any, NamedTuple

from benchmark.engine.trial import Extra, Trial
from benchmark.papers.schema import Paper, Variant
from benchmark.study.case import LONGEST_DEFAULT_SECONDS, Case, Unavailable
from benchmark.study.entry import Entry
from benchmark.study.record import (
    CHANGED,
    CaseRecord,
    EntryRecord,
    ForClaim,
    ForFigure,
    ForTable,
    ForVerdict,
    Purpose,
    Run,
    Series,
)
from benchmark.study.resampling import Resampling
from benchmark.study.tuning import NO_CANDIDATE

SEEDS_ON_A_KNOWN_SPLIT = 10
SEEDS_OF_A_VARIANT = 2


class Plan(NamedTuple):
    run: Run
    trials: list[Trial]


class _Wanted(NamedTuple):
    """Rounds of an entry, each with some seeds."""

    purpose: Purpose
    entry: Entry
    resampling: Resampling
    rounds: int
    repeats: range = range(1)
    extra: Extra = ""


def make_plan(cases: Sequence[Case | Unavailable], manifest: dict[str, Any]) -> Plan:
    records, trials = [], []
    for case in cases:
        record, planned = (case.record, []) if isinstance(case, Unavailable) else _plan_case(case)
        records.append(record)
        trials += planned
    papers = {case.paper.name: case.paper for case in cases if case.paper}
    return Plan(Run(papers=tuple(papers.values()), cases=tuple(records), manifest=manifest), trials)


def obstacle_to_verdicts(paper: Paper, case: CaseRecord, changed: bool, tuned: bool) -> str:
    """Why a row says nothing about its paper, if it does not. Nothing else decides this."""
    if case.data.generated:
        return "the data are generated"
    if not (case.data.verified or paper.verdicts.judge_unverified):
        return "the data could not be verified"
    if changed:
        return "not the paper's setting"
    if case.is_judged_on_rows:
        return ""
    if case.design.rounds < (least := min(paper.verdicts.splits, case.printed_rounds or 1)):
        return f"needs at least {least} rounds"
    if case.paired.pairing == "rows":
        return "one split; needs --splits fresh"
    if case.evidence and tuned:  # its tuning has seen the test rows of the fresh splits
        return "tuned on its one split; its values must be in the paper file"
    return ""


def _plan_case(case: Case) -> tuple[CaseRecord, list[Trial]]:
    paper, name = case.paper, case.data.info.name
    record = CaseRecord(
        data=case.data.info,
        design=case.resampling.describe(),
        metrics=tuple(metric.name for metric in case.metrics),
        entries=(),
        paper=paper.name if paper else "",
        evidence=case.evidence.describe() if case.evidence else None,
        printed_rounds=case.printed_rounds,
        printed_over_seeds=_printed_over_seeds(case),
        target_scaling=paper.protocol.target_scaling if paper else "none",
        in_tables=case.in_tables,
        notes=case.notes,
    )
    entries, trials = [], []
    for entry, variant in _rows(case):
        obstacle, declared = "", paper and paper.method(entry.method.name)
        if paper:
            changed = entry.changed or case.departs
            obstacle = obstacle_to_verdicts(paper, record, changed, entry.is_tuned_by_paper)
        series = []
        for wanted in () if entry.skipped else _wanted(case, entry, variant, record, obstacle):
            planned, one = _series(case, wanted)
            trials += planned
            series.append(one)
        entries.append(
            EntryRecord(
                method=entry.method.name,
                label=entry.method.label,
                variant=entry.variant,
                setting=entry.setting,
                untuned=bool(entry.method.own_code and not (entry.grid or declared)),
                searches=tuple(entry.grid) if entry.searches else (),
                version=entry.version,
                repeatable=entry.train_share == 1 and not case.is_random(entry, entry.params_in(0)),
                params=entry.describe_params(paper, name),
                printed=paper.printed(name, entry.method.name) if paper else (),
                obstacle=obstacle,
                skipped=entry.skipped,
                failed=entry.skipped == NO_CANDIDATE,
                notes=_notes(case, entry),
                series=tuple(series),
            )
        )
    quoted = quoted_rows(paper, name) if paper else ()
    return replace(record, entries=(*entries, *quoted)), trials


def quoted_rows(paper: Paper, dataset: str) -> Iterator[EntryRecord]:
    for method in paper.methods:
        if method.quoted and (printed := paper.printed(dataset, method.name)):
            label = method.label or method.name
            yield EntryRecord(method=method.name, label=label, printed=printed, quoted=True)


def _printed_over_seeds(case: Case) -> bool:
    stated = case.paper.verdicts.printed_as if case.paper else None
    return stated == "mean-over-seeds" if stated else case.printed_on_one_split


def _rows(case: Case) -> Iterator[tuple[Entry, Variant | None]]:
    paper, name = case.paper, case.data.info.name
    for entry in case.entries:
        yield entry, None
        if paper and (declared := paper.method(entry.method.name)):
            row = paper.dataset(name).row(declared.name)
            grid = declared.grid if row.grid is None else row.grid
            for variant in paper.variants_of(name, declared.name):
                if variant.realisations and not case.resampling.describe().redrawn:
                    continue  # there is nothing to tell apart
                yield from ((varied, variant) for varied in entry.under(variant, grid))


def _wanted(
    case: Case, entry: Entry, variant: Variant | None, record: CaseRecord, obstacle: str
) -> Iterator[_Wanted]:
    """Rounds for the table, then for its verdict and claims if it may have any, then figures."""
    table, paired = case.resampling, case.evidence or case.resampling
    if variant and variant.by_group:
        table, paired = (replace(r, groups=case.data.arrays["groups"]) for r in (table, paired))
    most = (variant and variant.rounds) or max(table.rounds, paired.rounds)
    judged = case.paper and case.in_tables and not obstacle
    # A variant has no place in the paper's own table, so the splits of its verdict are enough.
    if case.in_tables and not (variant and case.evidence and judged):
        yield _Wanted(ForTable(), entry, table, min(table.rounds, most), extra="training rows")
    if not (paper := case.paper):
        return
    name, method = case.data.info.name, entry.method.name
    if judged:
        rounds = min(paired.rounds, most)
        first = 0 if case.evidence else 1
        if repeats := range(first, _seeds(case, entry, variant, record)):
            extra: Extra = "" if variant else "training rows"
            rounds = 1 if record.is_judged_on_rows and not (variant and variant.best_of) else rounds
            yield _Wanted(ForVerdict(), entry, paired, rounds, repeats, extra)
        for number, claim in enumerate(paper.claims):
            named = method in (claim.method, *paper.claim_rivals(claim)) and not entry.setting
            if claim.params and named and name in paper.claim_datasets(claim):
                varied = entry.but(claim.params.get(method, {}))
                repeats = range((variant and variant.best_of) or 1)
                yield _Wanted(ForClaim(number), varied, paired, min(paired.rounds, most), repeats)
    elif case.evidence and case.in_tables and not (variant or entry.is_tuned_by_paper):
        # It gets no verdict, but the paired tests are on these splits too.
        yield _Wanted(ForVerdict(), entry, paired, paired.rounds, extra="training rows")
    for figure in (figure for figure in paper.figures if name in figure.datasets):
        for number, panel in enumerate(figure.panels):
            if (panel.method, panel.variant) == (method, entry.variant):
                purpose, varied = ForFigure(figure.name, number), entry.but(panel.params)
                if figure.kind == "fit":
                    yield _Wanted(purpose, varied, table, 1, extra="surface")
                else:
                    yield _Wanted(purpose, varied, table, min(table.rounds, panel.rounds or most))


def _seeds(case: Case, entry: Entry, variant: Variant | None, record: CaseRecord) -> int:
    """How many a verdict needs in each split."""
    assert case.paper
    if variant and variant.best_of:
        return variant.best_of
    declared = case.paper.method(entry.method.name)
    if not (declared and case.paper.printed(record.data.name, declared.name)):
        return 1
    if record.is_judged_on_rows:
        cheap = case.seconds_a_round * SEEDS_ON_A_KNOWN_SPLIT < LONGEST_DEFAULT_SECONDS
        lacking = SEEDS_ON_A_KNOWN_SPLIT - record.design.rounds  # the table's rounds are seeds too
        return 1 + lacking if cheap and record.design.known_rows else 1
    if not record.printed_over_seeds or record.printed_rounds == 1:
        return 1
    return SEEDS_OF_A_VARIANT if variant else declared.seeds


def _series(case: Case, wanted: _Wanted) -> tuple[list[Trial], Series]:
    """Its trials, less those that would repeat a deterministic fit."""
    purpose, entry, resampling, rounds, repeats, extra = wanted
    if not case.is_random(entry, entry.params_in(0)):
        rounds, repeats = 1 if resampling.is_one_split else rounds, range(repeats.start, 1)
    places = [(round_, repeat) for round_ in range(rounds) for repeat in repeats]
    trials = [case.trial(entry, resampling, r, k, "" if k else extra) for r, k in places]
    numbers = [round_ for round_, _ in places], [repeat for _, repeat in places]
    return trials, Series(purpose, [t.key for t in trials], *numbers, [t.seed for t in trials])


def _notes(case: Case, entry: Entry) -> tuple[str, ...]:
    notes = [entry.method.note(case.train_rows(entry), entry.params_in(0))]
    if len(entry.chosen) > 1:
        notes.append("tuned anew in each split; the first split's values are shown")
    if entry.grid and entry.tuning == "median-cv" and not case.resampling.is_one_split:
        notes.append("tuned on the first training sets, which hold other rounds' test rows")
    if entry.train_share < 1:
        notes.append(f"trains on {entry.train_share:.0%} of the training rows")
    if entry.wish.raw:
        notes.append("gets the table as it is, with no preparation")
    if entry.changed:
        notes.append(CHANGED)
    return tuple(filter(None, notes))
