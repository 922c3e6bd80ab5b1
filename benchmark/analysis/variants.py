"""Verdicts under a paper's variants, and what they say about each miss."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmark.analysis.intervals import LEVEL, Interval
from benchmark.analysis.summary import by_split
from benchmark.analysis.verdicts import MISSES, REPRODUCED, Judgement, conclude, judge
from benchmark.data.dataset import Array
from benchmark.metrics import METRICS, Metric
from benchmark.papers.schema import Paper, Printed, Variant
from benchmark.study.record import EntryRecord
from benchmark.study.scoring import Sample, ScoredCase, ScoredEntry

# A variant must move our score at least this share of the way, not merely widen its interval.
LEAST_CLOSED = 0.5
NEAR = 0.1


class Varied(NamedTuple):
    """A printed score under one variant.

    With several settings, `judgement` is that of the one nearest the printed score, which `setting`
    names, and `low` and `high` span all their intervals.
    """

    variant: Variant
    judgement: Judgement
    splits: Array
    setting: str = ""
    low: float = np.nan
    high: float = np.nan


class Explanation(NamedTuple):
    """`met` are the variants under which a miss is met, and `tried` all that were judged.
    Those `near` leave under a tenth of the gap, and still miss.

    It is `by_chance` if it is no rarer than one in twenty among this many `tested` scores.
    """

    met: list[Variant]
    tried: list[Variant]
    by_chance: bool
    tested: int
    near: list[Variant]


def judge_variants(
    paper: Paper, case: ScoredCase, entry: ScoredEntry, printed: Printed, stated: Interval
) -> list[Varied]:
    """`stated` is the interval under the paper's own protocol."""
    found = []
    for variant in paper.variants_of(case.record.data.name, entry.record.method):
        place = entry.record.method, variant.name
        settings = [
            _judge_setting(paper, case, entry, other, variant, printed, stated)
            for other in case.entries
            if (other.record.method, other.record.variant) == place
        ]
        judged = [(one, one.judgement.interval) for one in settings if one.judgement.interval]
        if judged:
            nearest = min(judged, key=lambda pair: abs(pair[1].centre - printed.test))[0]
            ends = [end for _, interval in judged for end in (interval.low, interval.high)]
            settings = [nearest._replace(low=min(ends), high=max(ends))]
        found += settings[:1]
    return found


def explain(
    printed: Printed, judgement: Judgement, variants: list[Varied], tested: int
) -> Explanation | None:
    if judgement.verdict not in MISSES or not (stated := judgement.interval):
        return None
    met, tried, near = [], [], []
    for variant, (verdict, interval, _), *_ in variants:
        if interval:
            tried.append(variant)
            closed = (interval.centre - stated.centre) / (printed.test - stated.centre or 1)
            met += [variant] if verdict == REPRODUCED and closed >= LEAST_CLOSED else []
            near += [variant] if verdict != REPRODUCED and abs(1 - closed) < NEAR else []
    return Explanation(met, tried, stated.p(printed.test) * tested >= 1 - LEVEL, tested, near)


def as_varied(
    paper: Paper, case: ScoredCase, entry: EntryRecord, sample: Sample, metric: Metric
) -> Sample:
    """The trials that count, for a variant that selects among rounds or seeds."""
    for variant in paper.variants_of(case.record.data.name, entry.method):
        if variant.name == entry.variant and variant.realisations:
            original = sample.trials["round"] < (case.record.paired.originals or 0)
            sample = sample.only(original == (variant.realisations == "original"))
        if variant.name == entry.variant and variant.best_of:
            gains = (metric.sign * sample.scores[metric.name]["test"]).fillna(-np.inf)
            sample = sample.only(pd.Index(gains.groupby(sample.trials["round"]).idxmax()))
    return sample


def split_means(case: ScoredCase, sample: Sample, printed: Printed) -> pd.Series:
    scores = sample.scores[printed.metric]["test"]
    return by_split(scores, sample, case.record.paired.pairing == "rows")


def _judge_setting(
    paper: Paper,
    case: ScoredCase,
    stated_entry: ScoredEntry,
    entry: ScoredEntry,
    variant: Variant,
    printed: Printed,
    stated: Interval,
) -> Varied:
    metric, sample, own = METRICS[printed.metric], case.paired(entry), case.paired(stated_entry)
    sample = sample and as_varied(paper, case, entry.record, sample, metric)
    judgement = judge(paper.verdicts, case, entry.record, sample, printed)
    if not (sample and own and judgement.interval):
        return Varied(variant, judgement, np.empty(0))
    splits, stated_splits = (split_means(case, one, printed) for one in (sample, own))
    differences = (splits - stated_splits).dropna().to_numpy()
    on_fewer = variant.rounds and 1 < len(differences) < len(stated_splits)
    if on_fewer and not (variant.by_group or variant.realisations):
        # Its own mean would be over other splits than the stated protocol's.
        judgement = conclude(paper.verdicts, printed, stated.moved(differences), sample.on(metric))
    return Varied(variant, judgement, splits.to_numpy(), entry.record.setting)
