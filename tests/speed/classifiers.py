"""Time the compiled classifiers beside the tests' plain numpy versions, on one thread.

    python tests/speed/classifiers.py [--seed S] [--random N]

Prints a Markdown table of CPU times.
"""

import racing  # isort: skip

import sys
from pathlib import Path

import numpy as np

from benchmark.estimators import AdaBoostRBFClassifier, RBFNetworkClassifier, TunableRBFClassifier

sys.path.insert(0, str(Path(__file__).parents[1]))
import plain_classifiers as plain

# Rows, features, centres and boosting rounds.
SIZES = [(200, 9, 5, 200), (4000, 20, 15, 20)]


def contenders(X, y, centres, rounds):
    """Each method's name, its estimator and its plain version, which do the same work."""
    uniform = np.full(len(y), 1 / len(y))
    yield "OFS", TunableRBFClassifier(), lambda: plain.forward_selection(X, y, seed=0)
    yield (
        f"RBF network, {centres} centres",
        RBFNetworkClassifier(centres),
        lambda: plain.network_outputs(
            X, y, uniform, centres, np.random.RandomState(0), np.unique(X, axis=0)
        ),
    )
    yield (
        f"AdaBoost-Reg, {centres} centres, {rounds} rounds",
        AdaBoostRBFClassifier(centres, rounds, kappa=0.01),
        lambda: plain.adaboost_reg(X, y, centres, rounds, kappa=0.01, seed=0),
    )


def table_rows(n_rows, n_features, centres, rounds):
    X, y = plain.two_classes(n_rows, n_features)
    for name, model, reference in contenders(X, y, centres, rounds):
        model.set_params(scale_inputs=False, random_state=0).fit(X[:50], y[:50])  # compiles
        times = racing.against(reference, lambda model=model: model.fit(X, y))
        yield name, f"{n_rows:,} × {n_features}", *times


if __name__ == "__main__":
    rng, n_random = racing.options(__doc__, random=2)
    limits = (100, 4000), (2, 60), (3, 30), (10, 50)
    drawn = [[racing.log_uniform(*limit, rng) for limit in limits] for _ in range(n_random)]
    rows = [row for size in SIZES + drawn for row in table_rows(*size)]
    racing.print_table(["Fit", "Rows × features", "numpy, ms", "Ours, ms", "Ratio"], rows, labels=2)
