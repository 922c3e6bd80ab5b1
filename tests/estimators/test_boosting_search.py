import numpy as np
import pytest
from numba import njit

import plain_classifiers as plain
from benchmark.estimators._numerics.boosting_search import boosting_search

SPHERE, ROSENBROCK, RASTRIGIN, GOLDSTEIN_PRICE, FLAT = range(5)


@njit
def standard_function(point, which):
    x, y = point[0], point[1]
    if which == SPHERE:
        return (x - 1) ** 2 + (y + 0.5) ** 2
    if which == ROSENBROCK:
        return 100 * (y - x * x) ** 2 + (1 - x) ** 2
    if which == RASTRIGIN:
        return 20 + x * x + y * y - 10 * np.cos(2 * np.pi * x) - 10 * np.cos(2 * np.pi * y)
    if which == GOLDSTEIN_PRICE:
        first = 19 - 14 * x + 3 * x * x - 14 * y + 6 * x * y + 3 * y * y
        second = 18 - 32 * x + 12 * x * x + 48 * y - 36 * x * y + 27 * y * y
        return (1 + (x + y + 1) ** 2 * first) * (30 + (2 * x - 3 * y) ** 2 * second)
    return 0.0


@njit
def search(which, starts, low, high, iterations, tolerance):
    return boosting_search(standard_function, which, starts, low, high, iterations, tolerance)


def box(half_side, generations, seed):
    starts = np.random.default_rng(seed).uniform(-half_side, half_side, (generations, 7, 2))
    return starts, np.full(2, -half_side), np.full(2, half_side)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("which", "half_side", "minimum"),
    [
        (SPHERE, 5.0, [1, -0.5]),
        (ROSENBROCK, 2.048, [1, 1]),
        (RASTRIGIN, 5.12, [0, 0]),
        (GOLDSTEIN_PRICE, 2.0, [0, -1]),
    ],
)
def test_finds_the_global_minimum(which, half_side, minimum, seed):
    point, cost = search(which, *box(half_side, 300, seed), 200, 1e-6)
    assert point == pytest.approx(minimum, abs=0.01)
    assert cost == standard_function(point, which)


def test_takes_the_same_steps_as_plain_numpy():
    arguments = *box(2.0, 4, seed=0), 15, 1e-3
    expected, _ = plain.boosting_search(lambda u: standard_function(u, ROSENBROCK), *arguments)
    assert search(ROSENBROCK, *arguments)[0] == pytest.approx(expected)


def test_stops_at_the_bound_when_the_minimum_lies_outside():
    point, _ = search(SPHERE, *box(0.75, 50, seed=0), 200, 1e-6)
    assert point == pytest.approx([0.75, -0.5], abs=0.01)
    assert point[0] <= 0.75 + 1e-12


def test_survives_a_cost_of_zero_everywhere():
    point, cost = search(FLAT, *box(1.0, 3, seed=0), 50, 1e-6)
    assert np.isfinite(point).all()
    assert cost == 0
