"""Race lpbn-plus's boosting against scikit-learn's, and time its fits as the rows grow.

python tests/speed/lpbn_plus.py [--seed S] [--random N]
"""

import racing  # isort: skip

import time

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmark.estimators import LPBNPlusClassifier, LPBNPlusRegressor
from benchmark.estimators.product_nets.plus import boosting
from benchmark.estimators.product_nets.plus.levels import Levels
from benchmark.estimators.product_nets.plus.likelihood import Data

N_TREES = 100


def race_trees(X, y, rng):
    """Both cut the features into levels, and grow trees of the same depth, leaves and rate."""
    peer = HistGradientBoostingRegressor(
        learning_rate=boosting.RATE,
        max_iter=N_TREES,
        max_leaf_nodes=None,
        max_depth=boosting.DEPTH,
        min_samples_leaf=1,
        l2_regularization=boosting.RIDGE,
        max_features=boosting.AXIS_SHARE,
        max_bins=boosting.N_BINS,
        early_stopping=False,
    )

    def ours():
        data = Data(X, y[:, None], np.ones(len(y)))
        levels, rows = Levels.fit(data, X.shape[1], np.zeros(len(y), int))
        boosting.Booster(data, levels.table(rows), 0 * data.targets, rng).grow(N_TREES)

    return f"{len(X):,} × {X.shape[1]}", *racing.against(lambda: peer.fit(X, y), ours)


def time_fits(n_rows):
    """On a smooth function with steps in it, and on its thirds as classes."""
    X, y = make_friedman1(n_rows, 10, noise=1, random_state=0)
    y += 4 * (X[:, 5] > 0.6) * (X[:, 6] < 0.5) + np.floor(8 * X[:, 7]) % 2 * 2
    cells, thirds = [f"{n_rows:,}"], np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)
    for kind, target in (LPBNPlusRegressor, y), (LPBNPlusClassifier, thirds):
        start = time.process_time()
        model = kind(random_state=0).fit(X, target)
        fitted = time.process_time()
        model.predict(X)
        by_row = 1e6 * (time.process_time() - fitted) / n_rows
        cells += [f"{fitted - start:.1f}", f"{len(model.rules_):,}", f"{by_row:.1f}"]
    return cells


if __name__ == "__main__":
    rng, n_random = racing.options(__doc__, 2)
    shapes = [(500, 8), (4096, 12), (50_000, 30)]
    shapes += [
        (racing.log_uniform(300, 30_000, rng), racing.log_uniform(4, 100, rng))
        for _ in range(n_random)
    ]
    races = [race_trees(*racing.draw_data(*shape, rng), rng) for shape in shapes]
    racing.print_table(["Rows × features", "scikit-learn", "Ours", "Ratio"], races)
    time_fits(50)  # compiles
    columns = ["Fit, s", "Rules", "Predict, µs a row"]
    racing.print_table(["Rows", *columns, *columns], [time_fits(n) for n in (500, 5000, 50_000)])
