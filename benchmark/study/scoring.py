"""From a run's stored predictions to its scores. The store remembers what was worked out."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array
from benchmark.engine.preparation import SCALINGS
from benchmark.engine.store import Store, Tested
from benchmark.engine.trial import library_versions
from benchmark.metrics import METRICS, Metric, default_metric
from benchmark.prediction import Prediction
from benchmark.study.record import (
    CaseRecord,
    EntryRecord,
    ForFigure,
    ForTable,
    ForVerdict,
    Purpose,
    Run,
    Series,
)

BOOTSTRAP_DRAWS = 400
SEEN_ROWS = 2000
BATCH_CELLS = 1 << 20
INTERRUPTED = "the run was interrupted"
_LACKS = {"scores": "scores for the classes", "probabilities": "probabilities", "spread": "spread"}
# Why a trial that succeeded has no score, by the code that `_scores` gives it.
_BLANKS = (
    "",
    "it is undefined on these test rows",
    "the method gives no {}",
    "the release that stored these trials kept no predictions; run the command again",
)


@dataclass(frozen=True)
class Sample:
    """An entry's trials for one purpose, a row each.

    `scores` has the columns `train`, `test` and `blank`, by metric; `blank` says why there is no
    score. `deviations`, by metric, are a bootstrap of one split's test rows, less the plain score.
    """

    trials: pd.DataFrame
    scores: dict[str, pd.DataFrame]
    deviations: dict[str, Array]
    surface: dict[str, Array]

    def on(self, metric: Metric) -> pd.DataFrame:
        return pd.concat([self.trials, self.scores[metric.name]], axis="columns")

    def joined(self, other: Sample) -> Sample:
        def both(one: pd.DataFrame, two: pd.DataFrame) -> pd.DataFrame:
            return pd.concat([one, two], ignore_index=True)

        scores = {name: both(found, other.scores[name]) for name, found in self.scores.items()}
        return replace(self, trials=both(self.trials, other.trials), scores=scores)

    def only(self, rows: pd.Series | pd.Index) -> Sample:
        scores = {name: found.loc[rows] for name, found in self.scores.items()}
        return replace(self, trials=self.trials.loc[rows], scores=scores)


@dataclass(frozen=True)
class ScoredEntry:
    """`seen` are the predictions of its first rounds, where a figure of the errors needs them."""

    record: EntryRecord
    samples: dict[Purpose, Sample]
    seen: tuple[Tested, ...] = ()

    @property
    def table(self) -> Sample | None:
        return self.samples.get(ForTable())


@dataclass(frozen=True)
class ScoredCase:
    """`trivial`, by metric, is the mean score of always predicting the mean or commonest class."""

    record: CaseRecord
    metrics: tuple[Metric, ...]
    entries: tuple[ScoredEntry, ...]
    trivial: dict[str, float]

    def paired(self, entry: ScoredEntry) -> Sample | None:
        """The entry's trials on the splits on which methods are judged and compared."""
        further = entry.samples.get(ForVerdict())
        if self.record.evidence or not (entry.table and further):
            return further if self.record.evidence else entry.table
        return entry.table.joined(further)


def score_run(
    run: Run, outcomes: pd.DataFrame, store: Store, asked: Sequence[Metric] = ()
) -> list[ScoredCase]:
    """Metrics `asked` for replace those of each case of their task."""
    return [_score_case(run, case, outcomes, store, asked) for case in run.cases]


def held_out_scores(tests: Sequence[Tested | None], metric: Metric) -> Array:
    return _on_side(metric, [test and (test.test_truth, test.test) for test in tests])


def _score_case(
    run: Run, case: CaseRecord, outcomes: pd.DataFrame, store: Store, asked: Sequence[Metric]
) -> ScoredCase:
    shown = [m for m in asked if m.task == case.data.task] or [METRICS[n] for n in case.metrics]
    needed = [METRICS[printed.metric] for entry in case.entries for printed in entry.printed]
    if paper := run.paper(case.paper):
        needed += [paper.metric(), *(paper.metric(claim.metric) for claim in paper.claims)]
    scorer = _Scorer(case, list(dict.fromkeys([*shown, *needed])), outcomes, store)
    # A plain reproduction is about the printed scores, and a comparison about the methods.
    compares = not (paper and all(paper.method(entry.method) for entry in case.entries))
    entries = tuple(
        ScoredEntry(
            entry,
            {series.purpose: scorer.sample(series) for series in entry.series},
            tuple(_first_rounds(case, entry, store)) if compares else (),
        )
        for entry in case.entries
    )
    tables = [entry.table.trials for entry in entries if entry.table and not entry.record.variant]
    return ScoredCase(case, tuple(shown), entries, scorer.trivial(tables))


def _first_rounds(case: CaseRecord, entry: EntryRecord, store: Store) -> Iterator[Tested]:
    rounds = 1 if case.design.pairing == "rows" else 1 + SEEN_ROWS // max(case.design.test_rows, 1)
    keys = (key for one in entry.series if one.purpose == ForTable() for key in one.keys[:rounds])
    return filter(None, map(store.tested, keys))


@dataclass(frozen=True)
class _Scorer:
    case: CaseRecord
    metrics: list[Metric]
    outcomes: pd.DataFrame
    store: Store

    def sample(self, series: Series) -> Sample:
        unrun = {
            "status": "skipped",
            "error": INTERRUPTED,
            "params": "",
            "finished": "",
            "remark": "",
            "chosen": "",
        }
        trials = self.outcomes.reindex(series.keys).fillna(unrun).reset_index(names="key")
        trials = trials.assign(round=series.rounds, repeat=series.repeats, seed=series.seeds)
        scores = {metric.name: self._scores(trials, metric) for metric in self.metrics}
        deviations, surface, good = {}, {}, trials[trials["status"] == "ok"]
        if isinstance(series.purpose, ForFigure):
            surface = self.store.surface(series.keys[0])
        elif self.case.paired.pairing == "rows" or self.case.is_judged_on_rows:
            good = good if self.case.design.pairing == "rows" else good[good["round"] == 0]
            deviations = {m.name: self._remembered(_bootstrap, good, m) for m in self.metrics}
        return Sample(
            trials.drop(columns=["train_score", "test_score"]), scores, deviations, surface
        )

    def trivial(self, tables: list[pd.DataFrame]) -> dict[str, float]:
        """On a user's data over every split. A paper needs it only roughly, so from one."""
        if not tables:
            return {}
        fullest = max((table[table["status"] == "ok"] for table in tables), key=len)
        trials = fullest[:1] if self.case.paper or self.case.design.pairing == "rows" else fullest
        scores = {m.name: self._remembered(self._constant, trials, m) for m in self.metrics}
        return {name: pd.Series(values).mean() for name, values in scores.items()}

    def _scores(self, trials: pd.DataFrame, metric: Metric) -> pd.DataFrame:
        ok = (trials["status"] == "ok").to_numpy()
        values = np.full((len(trials), 3), (np.nan, np.nan, 0))
        values[ok] = self._remembered(_scores, trials[ok], metric).reshape(-1, 3)
        if metric is default_metric(metric.task):  # the one score that format 1 kept
            kept = trials["test_score"].notna().to_numpy()
            values[kept] = trials[["train_score", "test_score"]].assign(blank=0)[kept]
        reasons = np.array([text.format(_LACKS.get(metric.needs)) for text in _BLANKS], object)
        blank = reasons[values[:, 2].astype(int)]
        return pd.DataFrame({"train": values[:, 0], "test": values[:, 1], "blank": blank})

    def _constant(self, tests: Iterator[Tested | None], metric: Metric) -> Array:
        def guess(test: Tested) -> Tested:
            rows, classes = len(test.test_truth), self.case.data.classes
            return test._replace(test=Prediction.constant(test.train_truth, rows, classes))

        guesses = (guess(test) for test in tests if test and len(test.train_truth))
        return np.concatenate(
            [[], *(held_out_scores(batch, metric) for batch in _batches(guesses))]
        )

    def _remembered(
        self,
        compute: Callable[[Iterator[Tested | None], Metric], Array],
        trials: pd.DataFrame,
        metric: Metric,
    ) -> Array:
        keys, scaling = trials["key"].tolist(), self.case.target_scaling
        # A trial that ran again has the same key, and another time.
        inputs = f"{compute.__name__} {metric.digest} {_own_digest()} {scaling} {''.join(keys)}"
        digest = hashlib.sha256(inputs.encode() + trials["fit_seconds"].to_numpy().tobytes())
        tests = (_in_scale(self.store.tested(key), scaling) for key in keys)
        return self.store.remember(digest.hexdigest()[:32], lambda: compute(tests, metric))


def _scores(tests: Iterator[Tested | None], metric: Metric) -> Array:
    """For each trial: its training score, its test score, and a position in _BLANKS."""
    found = [np.empty((0, 3))]
    for batch in _batches(tests):
        train = _on_side(metric, [t and t.train and (t.train_truth, t.train) for t in batch])
        test = held_out_scores(batch, metric)
        lacks = [3 if t is None else 2 if t.test.get(metric.needs) is None else 1 for t in batch]
        found.append(np.column_stack([train, test, np.isnan(test) * lacks]))
    return np.concatenate(found)


def _bootstrap(tests: Iterator[Tested | None], metric: Metric) -> Array:
    """Every entry gets the same draws of rows, or of groups. The draws take the seeds in turn."""
    usable = (test for test in tests if test and test.test.get(metric.needs) is not None)
    if not (seeds := [test for test, _ in zip(usable, range(BOOTSTRAP_DRAWS), strict=False)]):
        return np.empty(0)
    random, groups = np.random.default_rng(0), seeds[0].groups
    member = np.arange(len(seeds[0].test_truth))
    if groups is not None and np.ptp(groups):
        member = np.unique(groups, return_inverse=True)[1]

    def draw(test: Tested) -> Tested:
        count = int(member.max()) + 1
        times = np.bincount(random.integers(count, size=count), minlength=count)
        rows = np.repeat(np.arange(len(member)), times[member])
        return test._replace(test_truth=test.test_truth[rows], test=test.test.take(rows))

    draws = (draw(seeds[i % len(seeds)]) for i in range(BOOTSTRAP_DRAWS))
    drawn = np.concatenate([held_out_scores(batch, metric) for batch in _batches(draws)])
    return drawn - np.resize(held_out_scores(seeds, metric), BOOTSTRAP_DRAWS)


def _on_side(metric: Metric, sides: Sequence[tuple[Array, Prediction] | None]) -> Array:
    scores = np.full(len(sides), np.nan)
    scores[[side is not None for side in sides]] = metric.scores([side for side in sides if side])
    return scores


def _batches(tests: Iterator[Tested | None]) -> Iterator[list[Tested | None]]:
    batch, cells = [], 0
    for test in tests:
        batch.append(test)
        cells += len(test.train_truth) + len(test.test_truth) if test else 0
        if cells > BATCH_CELLS:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


def _in_scale(test: Tested | None, scaling: str) -> Tested | None:
    """For a paper that scores a scaled target. The training rows set the scale."""
    if test is None or scaling == "none":
        return test
    scale = SCALINGS[scaling](test.train_truth)

    def scaled(found: Prediction) -> Prediction:
        spread = None if found.spread is None else found.spread / scale.scale
        return Prediction(scale.apply(found.values), spread=spread)

    return test._replace(
        train_truth=scale.apply(test.train_truth),
        test_truth=scale.apply(test.test_truth),
        train=test.train and scaled(test.train),
        test=scaled(test.test),
    )


@cache
def _own_digest() -> str:
    files = Path(__file__), Path(__file__).parents[1] / "metrics.py"
    source = b"".join(file.read_bytes() for file in files)
    return hashlib.sha256(source + repr(library_versions()).encode()).hexdigest()
