"""Race the forest against scikit-learn's trees and scikit-learn-intelex's forest, on one core.

    python tests/speed/forest.py [--seed S] [--random N]

Prints a Markdown table of CPU times. Intelex is left out unless it is installed, and so is any of
Table I's datasets that can't be loaded.
"""

import racing  # isort: skip

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from benchmark.data.builtin import fetch
from benchmark.data.builtin.cards import find_card
from benchmark.data.download import Downloader
from benchmark.errors import BenchError
from benchmark.estimators import ResampledForestRegressor

try:
    from sklearnex.ensemble import RandomForestRegressor as Intelex
except ImportError:
    Intelex = None

# Trees, features tried and the share of rows drawn.
TABLE_I = {
    "concrete": (100, 5, 2 / 3),
    "energy-heating": (100, 6, 2 / 3),
    "energy-cooling": (100, 6, 2 / 3),
    "abalone": (400, 6, 0.2),
    "cpusmall": (200, 8, 2 / 3),
    "mg": (200, 3, 2 / 3),
    "space-ga": (200, 5, 0.75),
}


class PlainForest(ResampledForestRegressor):
    """The same forest from scikit-learn's trees, with none of their checks."""

    def fit(self, X, y):
        random, columns = np.random.RandomState(0), np.ascontiguousarray(X.T, np.float32)
        self.trees = []
        with config_context(skip_parameter_validation=True):
            for _ in range(self.n_estimators):
                rows = np.sort(random.randint(len(y), size=round(self.max_samples * len(y))))
                tree = DecisionTreeRegressor(
                    min_samples_split=6, max_features=self.max_features, random_state=random
                )
                self.trees.append(
                    tree.fit(columns.take(rows, axis=1).T, y[rows], check_input=False)
                )

    def predict(self, X):
        X = X.astype(np.float32)
        return sum(tree.tree_.predict(X) for tree in self.trees) / len(self.trees)


def problems(n_random, rng):
    for name, settings in TABLE_I.items():
        try:
            data = fetch.load(find_card(name), Downloader())
        except BenchError:
            continue
        yield name, data.X, data.y, settings
    for _ in range(n_random):
        n_rows, n_features = racing.log_uniform(200, 20_000, rng), racing.log_uniform(2, 400, rng)
        tried = max(1, round(n_features ** rng.uniform(0.5, 1)))
        trees = int(np.clip(2e6 // (n_rows * tried), 10, 100))
        X, y = racing.draw_data(2 * n_rows, n_features, rng)
        yield "random", X, y, (trees, tried, rng.uniform(0.2, 1))


def race(name, X, y, settings, rng):
    train, test = np.array_split(rng.permutation(len(y)), 2)
    X, y, X_test = X[train], y[train], X[test]
    models = [ResampledForestRegressor(*settings, random_state=0), PlainForest(*settings)]
    if Intelex:
        models.append(Intelex(**models[0].get_params(), min_samples_split=6, n_jobs=1))
    fits = racing.least_seconds(*(lambda model=model: model.fit(X, y) for model in models))
    calls = (lambda model=model: model.predict(X_test) for model in models)
    cells = [name, f"{len(X):,}, {X.shape[1]}, {settings[1]}, {settings[0]}"]
    for ours, *peers in (fits, racing.least_seconds(*calls, budget=0.2)):
        cells += [f"{1e3 * ours:,.1f}", *(f"{peer / ours:.1f}" for peer in peers)]
    return cells


if __name__ == "__main__":
    rng, n_random = racing.options(__doc__, random=4)
    rows = [race(*problem, rng) for problem in list(problems(n_random, rng))]
    peers = ["× trees", "× intelex"] if Intelex else ["× trees"]
    headers = ["Data", "Rows, features, tried, trees", "Fit, ms", *peers, "Predict, ms", *peers]
    racing.print_table(headers, rows, labels=2)
