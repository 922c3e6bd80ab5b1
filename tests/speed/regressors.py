"""Race the other regressors against scikit-learn, and shared searches against plain ones.

    python tests/speed/regressors.py [--seed S] [--random N]

Prints Markdown tables of CPU times on one core.
"""

import racing  # isort: skip

import warnings

import numpy as np
from scipy.optimize import minimize
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import ParameterGrid

from benchmark import estimators
from benchmark.estimators._sharing import fit_each

# Rows, features and centres.
SHAPES = [(500, 8, 30), (4000, 20, 30)]
GP_ROWS = 500
SEARCHES = [
    (estimators.LPBNRegressor(), "epochs", [100, 200, 300]),
    (estimators.SigmoidNetRegressor(), "epochs", [100, 200, 300]),
    (estimators.ResampledForestRegressor(), "n_estimators", [100, 200, 400]),
    (HistGradientBoostingRegressor(max_leaf_nodes=12), "max_iter", [50, 250]),
    (estimators.ELMRegressor(), "C", [1, 10, 100, 3000]),
    (estimators.KernelFisherClassifier(), "mu", [10, 1, 0.01]),
    (estimators.LPAdaBoostClassifier(), "nu", [0.6, 0.5, 0.4, 0.3, 0.2, 0.1]),
    (estimators.QPAdaBoostClassifier(), "kappa", [0.03, 0.1, 0.3, 1, 3, 10, 30]),
]


def like_our_process(n_features):
    """scikit-learn's process with our kernel, start and stopping rule."""

    def optimise(loss, start, bounds):
        options = {"maxfun": 40, "ftol": 1e-4}
        result = minimize(loss, start, jac=True, bounds=bounds, options=options)
        return result.x, result.fun

    lengths = np.full(n_features if n_features <= 30 else 1, np.sqrt(n_features)).squeeze()
    kernel = ConstantKernel(1, (1e-2, 1e4)) * Matern(lengths, (1e-2, 1e4), nu=2.5)
    noise = WhiteKernel(0.1, (1e-6, 10))
    return GaussianProcessRegressor(kernel + noise, optimizer=optimise, normalize_y=True)


def peer_rows(n_rows, n_features, n_centres, rng):
    X, y = racing.draw_data(n_rows, n_features, rng)
    rbf = estimators.RBFNetworkRegressor(n_centres, random_state=0).fit(X, y)
    mixture = GaussianMixture(
        n_centres,
        covariance_type="spherical",
        tol=0,
        max_iter=rbf.n_iter_,
        init_params="random_from_data",
    )
    process = estimators.CappedGPRegressor(random_state=0, scale_inputs=False)
    for name, rows, peer, ours in [
        (f"Netlab's RBF, {n_centres} centres", n_rows, mixture, rbf),
        ("Kernel ELM", n_rows, KernelRidge(alpha=0.1, kernel="rbf"), estimators.ELMRegressor()),
        ("GP", min(n_rows, GP_ROWS), like_our_process(n_features), process),
    ]:
        fits = (lambda m=model, n=rows: m.fit(X[:n], y[:n]) for model in (peer, ours))
        yield name, f"{rows:,} × {n_features}", type(peer).__name__, *racing.against(*fits)


def search_row(estimator, name, values, X, y):
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    y, settings = y > 0 if is_classifier(estimator) else y, list(ParameterGrid({name: values}))
    times = racing.against(
        lambda: [clone(estimator).set_params(**setting).fit(X, y) for setting in settings],
        lambda: list(fit_each(estimator, X, y, settings)),
    )
    return type(estimator).__name__, f"{name}: {', '.join(map(str, values))}", *times


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers do not converge within our limits
    rng, n_random = racing.options(__doc__, random=2)
    limits = (200, 4000), (2, 100), (5, 100)
    drawn = [[racing.log_uniform(*limit, rng) for limit in limits] for _ in range(n_random)]
    rows = [row for shape in SHAPES + drawn for row in peer_rows(*shape, rng)]
    headers = ["Fit", "Rows × features", "Peer", "Peer, ms", "Ours, ms", "Ratio"]
    racing.print_table(headers, sorted(rows, key=lambda row: row[2]), labels=3)
    X, y = racing.draw_data(500, 9, rng)
    rows = [search_row(*search, X, y) for search in SEARCHES]
    racing.print_table(["Estimator", "Values", "Apart, ms", "Shared, ms", "Ratio"], rows, labels=2)
