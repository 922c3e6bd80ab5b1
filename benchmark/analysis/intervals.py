"""95 % intervals for where a printed score should lie, given ours. See docs/verdicts.md."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmark.data.dataset import Array

LEVEL = 0.95
FEWEST_DEGREES = 4
_SMALLEST_LOSS = 1e-15


class Scale(NamedTuple):
    """One on which scores between `low` and `high` are nearer to normal, and cannot pass an end.

    It is the logarithm of the distance from a single end, or the arcsine root between two.
    """

    low: float = -math.inf
    high: float = math.inf

    def to(self, scores: Any) -> Any:
        low, high = self
        if math.isfinite(high - low):
            return np.arcsin(np.sqrt(np.clip((scores - low) / (high - low), 0, 1)))
        if math.isfinite(low) or math.isfinite(high):
            loss = np.maximum(np.minimum(scores - low, high - scores), _SMALLEST_LOSS)
            return np.log(loss) if math.isfinite(low) else -np.log(loss)
        return scores

    def back(self, value: float) -> float:
        low, high = self
        if math.isfinite(high - low):
            return low + (high - low) * math.sin(min(max(value, 0), math.pi / 2)) ** 2
        if math.isfinite(low):
            return low + math.exp(min(value, 700))
        return high - math.exp(min(-value, 700)) if math.isfinite(high) else value

    def slope(self, scores: Any) -> Any:
        """Of `to`; it turns a small spread of scores into one on this scale."""
        low, high = self
        if math.isfinite(high - low):
            return 0.5 / np.sqrt(np.maximum((scores - low) * (high - scores), _SMALLEST_LOSS))
        if math.isfinite(low) or math.isfinite(high):
            return 1 / np.maximum(np.minimum(scores - low, high - scores), _SMALLEST_LOSS)
        return 1


class Interval(NamedTuple):
    """`centre` is our mean. On `scale`, a true score is `middle` plus `error` times a t variate."""

    centre: float
    scale: Scale
    middle: float
    error: float
    degrees: float
    split_sd: float = math.nan
    seed_sd: float = math.nan

    @property
    def low(self) -> float:
        return self.scale.back(self.middle - t_quantile(self.degrees) * self.error)

    @property
    def high(self) -> float:
        return self.scale.back(self.middle + t_quantile(self.degrees) * self.error)

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def p(self, value: float) -> float:
        """How often a true score would lie as far out as `value`."""
        return p_value(
            round(float(self.scale.to(value) - self.middle), 12), self.error, self.degrees
        )

    def covers(self, value: float) -> bool:
        return self.p(value) >= 1 - LEVEL

    def moved(self, differences: Array) -> Interval:
        """For a change whose paired `differences` are known on only some of the splits."""
        centre = self.centre + differences.mean()
        added = self.scale.slope(centre) ** 2 * differences.var(ddof=1) / len(differences)
        own = (self.error * self.scale.slope(centre) / self.scale.slope(self.centre)) ** 2
        degrees = _satterthwaite(own + added, (own, self.degrees), (added, len(differences) - 1))
        middle = self.middle + self.scale.to(centre) - self.scale.to(self.centre)
        return Interval(centre, self.scale, middle, math.sqrt(own + added), degrees)


def for_mean_over_seeds(splits: Sequence[Array], printed_seeds: int, scale: Scale) -> Interval:
    """For a mean over `printed_seeds` seeds on one new split. `splits` has each split's scores."""
    means = np.array([scores.mean() for scores in splits])
    seeds = np.array([len(scores) for scores in splits])
    squares = np.array([len(scores) * scores.var() for scores in splits])
    count, within_degrees = len(splits), max((seeds - 1).sum(), 1)
    between = scale.to(means).var(ddof=1)
    within = sum(_seed_squares(scores, scale) for scores in splits) / within_degrees
    carried = within * np.mean(1 / seeds)  # the seed noise left in a split's mean
    variance = max(between - carried, 0) + within / printed_seeds + between / count
    degrees = _satterthwaite(
        variance,
        (between * (1 + 1 / count), count - 1),
        (carried - within / printed_seeds, within_degrees),
    )
    degrees = max(degrees, min(FEWEST_DEGREES, count - 1))
    # Means of few seeds lie to one side on a curved scale, by as much of this as is seed noise.
    bias = (scale.to(means.mean()) - scale.to(means).mean()) / (between or 1)
    middle = scale.to(means).mean() + bias * min(max(carried - within / printed_seeds, 0), between)
    seed_variance = squares.sum() / within_degrees
    split_variance = max(means.var(ddof=1) - seed_variance * np.mean(1 / seeds), 0)
    spreads = math.sqrt(split_variance), math.sqrt(seed_variance)
    return Interval(means.mean(), scale, middle, math.sqrt(variance), degrees, *spreads)


def for_mean_over_splits(
    scores: Array, printed_splits: int, printed_sd: float | None, scale: Scale
) -> Interval:
    """For a mean over `printed_splits` other splits, by Welch. Our sd stands in for none."""
    if printed_splits == 1:
        return for_mean_over_seeds(list(scores[:, None]), 1, scale)
    sd = scores.std(ddof=1)
    ours = sd**2 / len(scores)
    theirs = (sd if printed_sd is None else printed_sd) ** 2 / printed_splits
    degrees: float = len(scores) - 1
    if printed_sd is not None:
        degrees = _satterthwaite(ours + theirs, (ours, degrees), (theirs, printed_splits - 1))
    return _around(scores.mean(), ours + theirs, degrees, scale)._replace(split_sd=sd)


def for_one_split(
    scores: Array, deviations: Array, printed_seeds: int, same_rows: bool, scale: Scale
) -> Interval:
    """From seeds' scores and a bootstrap of the test rows, which counts twice on other rows."""
    rows = np.nanvar(deviations, ddof=1) if np.isfinite(deviations).sum() > 1 else math.inf
    rows *= 1 if same_rows else 2
    seeds = scores.var(ddof=1) * (1 / printed_seeds + 1 / len(scores)) if len(scores) > 1 else 0
    degrees = _satterthwaite(rows + seeds, (seeds, max(len(scores) - 1, 1)))
    return _around(scores.mean(), rows + seeds, degrees, scale)


def _seed_squares(scores: Array, scale: Scale) -> float:
    """A sum of squares on `scale`, by the jackknife: a slope would understate a long tail."""
    if (count := len(scores)) < 2:
        return 0
    return scale.to((scores.sum() - scores) / (count - 1)).var() * count * (count - 1) ** 2


def _around(centre: float, variance: float, degrees: float, scale: Scale) -> Interval:
    error = math.sqrt(variance) * scale.slope(centre)
    return Interval(centre, scale, scale.to(centre), error, degrees)


def _satterthwaite(total: float, *parts: tuple[float, float]) -> float:
    spread = sum(variance**2 / degrees for variance, degrees in parts)
    return total**2 / spread if spread else math.inf


def t_quantile(degrees: float) -> float:
    from scipy.special import stdtrit  # a run without intervals is spared the import

    return float(stdtrit(degrees, (1 + LEVEL) / 2))


def p_value(distance: float, error: float, degrees: float) -> float:
    """Two-sided, by Student's t."""
    from scipy.special import stdtr

    return float(distance == 0 if error == 0 else 2 * stdtr(degrees, -abs(distance) / error))
