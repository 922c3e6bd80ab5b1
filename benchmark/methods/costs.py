"""Rough seconds and bytes for one fit of n rows and d features, on one current x86 core.

They order the work, guard memory and warn of long runs. Expect times within a factor of three.
"""

from math import log2
from typing import Any, NamedTuple

from benchmark.methods.code import Params

FLOP = 1 / 35e9
EXP = 3e-9
MEGABYTE = 1 << 20
WORKER_BYTES = 400 * MEGABYTE


class Cost(NamedTuple):
    seconds: float
    bytes: float = 0


def _descent(n: int, d: int, units: int, epochs: int) -> Cost:
    return Cost(n * epochs * (30e-9 + units * (0.4e-9 + d * 0.045e-9)))


def lpbn(n: int, d: int, p: Params) -> Cost:
    basis = p.get("n_basis", 8)
    return _descent(n, d, basis * (basis - 1), p.get("epochs", 200))


def sigmoid_net(n: int, d: int, p: Params) -> Cost:
    return _descent(n, d, p.get("n_hidden", 32), p.get("epochs", 200))


def lpbn_plus(n: int, d: int, p: Params) -> Cost:
    return Cost((min(1, n / 200) + n * 2e-4) * (1 + d / 50), 40 * (d + 30) * max(3 * n, 20_000))


def netlab_rbf(n: int, d: int, p: Params) -> Cost:
    cells = n * p.get("n_centres", 30)
    return Cost(100 * cells * (2.4e-9 + d * 1e-10), 8 * (n * d + 3 * cells))


def forest(n: int, d: int, p: Params) -> Cost:
    trees, draws = p.get("n_estimators", 100), n * p.get("max_samples", 1.0) + 1
    tried = p.get("max_features", 0.6)
    tried *= d if isinstance(tried, float) else 1
    seconds = trees * draws * log2(draws) * (1.5 * tried + d) * 1e-9
    return Cost(seconds, 8 * d * (n + 2 * draws) + 15 * trees * draws)


def support_vectors(n: int, d: int, p: Params) -> Cost:
    return Cost(n * n * (4e-8 + d * 2e-9), p.get("cache_size", 200) * MEGABYTE)


def kernel_cache(n: int, memory: float) -> dict[str, Any]:
    """LIBSVM's cache: the whole kernel matrix if half of `memory` holds it, up to 5 GB."""
    return {"cache_size": max(50, int(min(4 * n * n, memory / 2, 5e9) / MEGABYTE) + 1)}


def elm(n: int, d: int, p: Params) -> Cost:
    units = p.get("n_basis") or n
    gram = n * units**2 if p.get("n_basis") else 0
    flops = gram + units**3 / 3 + 6 * n * units * d
    return Cost(flops * FLOP + 3 * n * units * EXP, 8 * units**2 + (gram > 0) * 400 * MEGABYTE)


def boosted_trees(n: int, d: int, p: Params) -> Cost:
    leaves = p.get("max_leaf_nodes") or 31
    return Cost(p.get("max_iter", 100) * (leaves * 6e-5 + n * d * 1e-8))


def gaussian_process(n: int, d: int, p: Params) -> Cost:
    rows, few = min(n, p.get("max_rows", 2000)), min(n, p.get("tuning_rows", 500))
    return Cost(few**2 * 7e-7 + rows**3 * FLOP + n * rows * 4e-8, 8 * (6 * rows**2 + 8 * few**2))


def linear(n: int, d: int, p: Params) -> Cost:
    return Cost(n * d * (1e-8 + d * FLOP))


def rbf_network(n: int, d: int, p: Params) -> Cost:
    return Cost(n * p.get("n_centres", 10) * (5e-8 + d * 4e-9), 32 * n * p.get("n_centres", 10))


def boosted_networks(n: int, d: int, p: Params) -> Cost:
    rounds, (seconds, memory) = p.get("n_rounds", 200), rbf_network(n, d, p)
    return Cost(rounds * (seconds + 1e-4), memory + 100 * n * rounds)


def kernel_fisher(n: int, d: int, p: Params) -> Cost:
    return Cost((2 * n**3 + 4 * n * n * d) * FLOP + 2 * n * n * EXP, 24 * n * n)


def tunable_rbf(n: int, d: int, p: Params) -> Cost:
    return Cost(n * (6e-5 + d * 8e-6))


def tunable_rbf_plus(n: int, d: int, p: Params) -> Cost:
    return Cost(0.12 + n * (4e-5 + d * 4e-6))


def unknown(n: int, d: int, p: Params) -> Cost:
    return Cost(0.02 + n * d * 1e-6)
