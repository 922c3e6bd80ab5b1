"""Whether a printed score holds. docs/verdicts.md states the rules."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmark.analysis import intervals
from benchmark.analysis.intervals import Interval, Scale
from benchmark.data.dataset import Array
from benchmark.metrics import METRICS, Metric
from benchmark.papers.schema import Judging, Printed
from benchmark.study.record import CaseRecord, EntryRecord
from benchmark.study.scoring import INTERRUPTED, Sample, ScoredCase

REPRODUCED, BETTER, WORSE = "reproduced", "ours better", "ours worse"
INCONCLUSIVE, NO_VERDICT, NOT_RUN = "inconclusive", "no verdict", "not run"
VERDICTS = (REPRODUCED, WORSE, BETTER, INCONCLUSIVE, NO_VERDICT, NOT_RUN)

MISSES = (WORSE, BETTER)
JUDGED = (REPRODUCED, *MISSES, INCONCLUSIVE)

MOST_FAILURES = 0.1
FEWEST_SEEDS = 5
WILD_SHRINKAGE = 2 / 3


class Judgement(NamedTuple):
    verdict: str
    interval: Interval | None = None
    reason: str = ""


class Check(NamedTuple):
    """A printed training score or model size beside ours. It is evidence, and no verdict."""

    printed: float
    ours: float
    agrees: bool


def judge(
    rules: Judging, case: ScoredCase, entry: EntryRecord, sample: Sample | None, printed: Printed
) -> Judgement:
    """`sample` holds the entry's trials on the paired splits."""
    record, metric = case.record, METRICS[printed.metric]
    if reason := record.missing or entry.skipped:
        return Judgement(NOT_RUN, reason=reason)
    if entry.obstacle or not sample:
        return Judgement(NO_VERDICT, reason=entry.obstacle or "it did not run on the paired splits")
    trials = sample.on(metric)
    if (trials["status"] == "skipped").any():
        return Judgement(NO_VERDICT, reason=INTERRUPTED)
    if record.is_judged_on_rows:
        judgement = _judge_on_rows(rules, record, entry, sample, printed)
    else:
        rounds = record.printed_rounds or 1
        judgement = judge_rounds(rules, printed, rounds, record.printed_over_seeds, trials)
    if judgement.interval and not (
        entry.variant or judgement.verdict == REPRODUCED or judgement.interval.covers(printed.test)
    ):
        trivial = case.trivial.get(metric.name, math.nan)
        if question := _question(metric, printed.test, judgement.interval.centre, trivial):
            return Judgement(NO_VERDICT, reason=question)
    return judgement


def judge_rounds(
    rules: Judging, printed: Printed, rounds: int, over_seeds: bool, trials: pd.DataFrame
) -> Judgement:
    """From one method's trials on splits that differ, for a score printed from `rounds` runs."""
    if len(splits := _splits(trials, "test")) < 2:
        return Judgement(NO_VERDICT, reason=_lost(trials) or "too few splits")
    sd = printed.sd if printed.se is None else printed.se * math.sqrt(rounds)
    interval_from = partial(
        _interval, rounds, over_seeds, sd, Scale(*METRICS[printed.metric].bounds)
    )
    judgement = conclude(rules, printed, interval_from(splits), trials)
    if judgement.verdict == REPRODUCED and _rests_on_one(splits, printed, interval_from):
        reason = "it would pass only through one wild split"
        return Judgement(INCONCLUSIVE, judgement.interval, reason)
    return judgement


def check_fit(case: CaseRecord, sample: Sample, printed: Printed) -> dict[str, Check]:
    """The printed training score and model size, by the test score's kind of interval."""
    metric, checks = METRICS[printed.metric], {}
    for name, column, value, sd, scale in (
        ("train", "train", printed.train, None, Scale(*metric.bounds)),
        ("size", "model_size", printed.size, printed.size_sd, Scale()),
    ):
        splits = [] if value is None else _splits(sample.on(metric), column)
        if value is not None and len(splits) > 1 and case.paired.pairing != "rows":
            found = _interval(case.printed_rounds or 1, case.printed_over_seeds, sd, scale, splits)
            rounding = 0.5 * 10.0 ** -(1 if name == "size" else metric.decimals or 9)
            agrees = found.low - rounding <= value <= found.high + rounding
            checks[name] = Check(value, found.centre, agrees)
    return checks


def _judge_on_rows(
    rules: Judging, case: CaseRecord, entry: EntryRecord, sample: Sample, printed: Printed
) -> Judgement:
    """A miss stands only if neither another split nor another seed could explain it."""
    metric, same_rows = METRICS[printed.metric], case.design.known_rows
    trials = sample.on(metric) if case.design.pairing == "rows" else sample.on(metric)[:1]
    if not len(scores := trials["test"].dropna().to_numpy()):
        return Judgement(NO_VERDICT, reason=_lost(trials))
    deviations, scale = sample.deviations[metric.name], Scale(*metric.bounds)
    found = intervals.for_one_split(scores, deviations, case.printed_rounds or 1, same_rows, scale)
    judgement = conclude(rules, printed, found, trials)
    unknown = "" if entry.repeatable or len(scores) >= FEWEST_SEEDS else "seed"
    if judgement.verdict in MISSES and (unknown := unknown if same_rows else "split"):
        side = judgement.verdict.removeprefix("ours ")
        return Judgement(
            INCONCLUSIVE, found, f"ours is {side}, which another {unknown} could explain"
        )
    return judgement


def _splits(trials: pd.DataFrame, column: str) -> list[Array]:
    scored = trials.dropna(subset=column).sort_values("round", kind="stable")
    starts = np.flatnonzero(np.diff(scored["round"])) + 1
    return np.split(scored[column].to_numpy(), starts) if len(scored) else []


def _interval(
    rounds: int, over_seeds: bool, sd: float | None, scale: Scale, splits: list[Array]
) -> Interval:
    if over_seeds:
        return intervals.for_mean_over_seeds(splits, rounds, scale)
    return intervals.for_mean_over_splits(np.concatenate(splits), rounds, sd, scale)


def too_many_lost(trials: pd.DataFrame) -> str:
    """How many trials gave no score, if they are too many for the rest to speak for them."""
    return _lost(trials) if trials["test"].isna().mean() > MOST_FAILURES else ""


def _lost(trials: pd.DataFrame) -> str:
    if not (lost := trials["test"].isna().sum()):
        return ""
    blank = next(filter(None, [*trials["blank"], *trials.get("error", ())]), "")
    return f"{lost} of {len(trials)} trials gave no score" + (f": {blank}" if blank else "")


def conclude(
    rules: Judging, printed: Printed, interval: Interval, trials: pd.DataFrame
) -> Judgement:
    metric, lost = METRICS[printed.metric], _lost(trials)
    if too_many_lost(trials):
        return Judgement(INCONCLUSIVE, interval, lost)
    if not interval.covers(_nearest(printed, interval)):
        better = metric.sign * (interval.centre - printed.test) > 0
        return Judgement(BETTER if better else WORSE, interval, lost)
    widest = rules.widest_interval or metric.widest * (1 if metric.decimals else abs(printed.test))
    if interval.half_width > widest:
        return Judgement(INCONCLUSIVE, interval, f"the interval is wider than ±{widest:.3g}")
    return Judgement(REPRODUCED, interval, lost)


def _nearest(printed: Printed, interval: Interval) -> float:
    """To ours, of the scores that round to the printed one. A round 0.9 or 25 is taken as it is."""
    reach = printed.rounding if (printed.decimals or 0) > 1 else 0
    return min(max(interval.centre, printed.test - reach), printed.test + reach)


def _question(metric: Metric, printed: float, ours: float, trivial: float) -> str:
    """A printed score that misses is questioned if it reads like another metric or unit."""
    gap, asked = abs(printed - ours), f"is {printed:g} really the {metric.label}?"
    if metric.bounds == (0, 100):
        if printed <= 1 and ours > 2 and abs(100 * printed - ours) < gap / 2:
            return f"{asked} It reads like a fraction, and the metric is in percent"
        if gap > 20 and abs(100 - printed - ours) < gap / 4:
            return f"{asked} 100 minus it is near ours, as if error and accuracy were swapped"
    beyond_trivial = metric.sign * (printed - trivial) < 0 < metric.sign * (ours - trivial)
    if beyond_trivial and abs(ours - metric.best) < 0.5 * abs(printed - metric.best):
        return f"{asked} A constant prediction does better, with {trivial:.3g}"
    return ""


def _rests_on_one(
    splits: list[Array], printed: Printed, interval_from: Callable[[list[Array]], Interval]
) -> bool:
    """Whether, without its most extreme split, the interval is much narrower and misses."""
    if len(splits) < 4:
        return False
    means = np.array([scores.mean() for scores in splits])
    wildest = np.abs(means - np.median(means)).argmax()
    rest = interval_from([scores for i, scores in enumerate(splits) if i != wildest])
    narrower = rest.half_width < WILD_SHRINKAGE * interval_from(splits).half_width
    return narrower and not rest.covers(printed.test)
