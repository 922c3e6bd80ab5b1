"""Repeated weighted boosting search, a derivative-free minimiser over a box.

After Chen, Wang and Harris, IEEE Transactions on Systems, Man and Cybernetics B 35(4), 2005.
The steps are recalled, and have not been checked against that paper.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmark.estimators._numerics.gaussians import accumulate, copy_into, dot, exp_in_place
from benchmark.estimators._numerics.jit import internal, kernel
from benchmark.estimators._scaling import Array


# Inlined, because numba cannot cache a function that receives another as an argument.
@kernel(inline="always")
def boosting_search(
    cost: Callable[[Array, Any], float],
    problem: Any,
    starts: Array,
    low: Array,
    high: Array,
    iterations: int,
    tolerance: float,
) -> tuple[Array, float]:
    """Minimise the compiled, non-negative `cost(point, problem)`; return the point and its cost.

    `starts` has shape (generations, population, dimensions) and holds the random points, so the
    search itself is deterministic. From the second generation on, the best point so far takes the
    place of the first. A generation ends after `iterations` steps, or once the weighted mean and
    its mirror image differ by at most `tolerance` of the box's side in every dimension.
    """
    generations, population, dimensions = starts.shape
    points = np.empty((population, dimensions))
    costs, shares, scratch = np.empty(population), np.empty(population), np.empty(population)
    mean, mirror = np.empty(dimensions), np.empty(dimensions)
    best = 0
    for generation in range(generations):
        for member in range(population):
            keep = generation > 0 and member == 0
            copy_into(points[member], points[best] if keep else starts[generation, member])
            costs[member] = cost(points[member], problem)
            shares[member] = 1 / population
        best, worst = _extremes(costs)
        for _ in range(iterations):
            _boost(shares, costs, scratch)
            if _propose(points, shares, best, low, high, tolerance, mean, mirror):
                break
            mean_cost, mirror_cost = cost(mean, problem), cost(mirror, problem)
            copy_into(points[worst], mean if mean_cost <= mirror_cost else mirror)
            costs[worst] = mean_cost if mean_cost <= mirror_cost else mirror_cost
            best, worst = _extremes(costs)
    return points[best], costs[best]


@internal
def _extremes(costs: Array) -> tuple[int, int]:
    """The best member and the worst, which differ even when all costs are equal."""
    best = worst = 0
    for member in range(len(costs)):
        if costs[member] < costs[best]:
            best = member
        if costs[member] >= costs[worst]:
            worst = member
    return best, worst


@internal
def _boost(shares: Array, costs: Array, factors: Array) -> None:
    """Move the members' shares toward those of low cost."""
    total = 0.0
    for member in range(len(costs)):
        total += costs[member]
    expected = dot(shares, costs) / total
    if not 0 < expected < 1:
        return
    log_beta = math.log(expected / (1 - expected))
    for member in range(len(costs)):
        relative = costs[member] / total
        factors[member] = log_beta * (relative if log_beta <= 0 else 1 - relative)
    exp_in_place(factors)
    norm = dot(shares, factors)
    for member in range(len(costs)):
        shares[member] *= factors[member] / norm


@internal
def _propose(
    points: Array,
    shares: Array,
    best: int,
    low: Array,
    high: Array,
    tolerance: float,
    mean: Array,
    mirror: Array,
) -> bool:
    """Fill in the weighted mean and its mirror image in the best point; say whether they meet."""
    for j in range(len(mean)):
        mean[j] = 0.0
    for member in range(len(points)):
        accumulate(mean, shares[member], points[member])
    met = True
    for j in range(len(mean)):
        mirror[j] = min(max(2 * points[best, j] - mean[j], low[j]), high[j])
        # A side of no length would otherwise keep the two apart by rounding error.
        if high[j] > low[j] and abs(mirror[j] - mean[j]) > tolerance * (high[j] - low[j]):
            met = False
    return met
