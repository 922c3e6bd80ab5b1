"""The registry of built-in methods."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from benchmark import estimators
from benchmark.data.dataset import Task
from benchmark.estimators._numerics.source import source_digest
from benchmark.methods import costs
from benchmark.methods.code import MOST_LABELS, Code, Grid, Params


@dataclass(frozen=True)
class Method:
    """A method, and how it runs where no paper gives its parameters.

    `search` maps the prepared inputs' total variance and the rows to a small grid. `scale_target`
    is for regressors that cannot scale it themselves. `resources` maps the rows and the memory at
    hand to parameters that affect speed alone. `note` is said beside its results on n rows.
    `most_labels` is how many one-hot columns a label column may become.
    """

    name: str
    label: str
    reference: str
    cost: Callable[[int, int, Params], costs.Cost] = costs.unknown
    search: Callable[[float, int], Grid] = lambda variance, rows: {}
    params: Params = field(default_factory=dict)
    is_random: Callable[[Params], bool] = lambda params: True
    scale_target: bool = False
    most_labels: int = MOST_LABELS
    resources: Callable[[int, float], dict[str, Any]] = lambda rows, memory: {}
    note: Callable[[int, Params], str] = lambda rows, params: ""
    warm_up: Params = field(default_factory=dict)
    own_code: Code | None = None

    @cached_property
    def code(self) -> Code:
        if self.own_code:
            return self.own_code
        return Code(_digest(self.reference), self.reference, warm_up=dict(self.warm_up))


@cache
def _digest(reference: str) -> str:
    """scikit-learn's code is covered by its version, which is in every key."""
    if not reference.startswith(_OWN):
        return reference
    module = estimators.MODULES[reference.removeprefix(_OWN)].replace(".", "/")
    return reference + source_digest(Path(estimators.__file__).parent / f"{module}.py")


def _grid(**values: list[Any]) -> Callable[[float, int], Grid]:
    return lambda variance, rows: values


def _gammas(variance: float) -> list[float]:
    return [float(f"{factor / variance:.2g}") for factor in (0.1, 0.3, 1, 3)]


def _widths(variance: float) -> list[float]:
    return [round(factor * variance, 2) for factor in (30, 10, 3, 1)]


def _trees(variance: float, rows: int) -> Grid:
    """Large trees cost most of the search, and gain only with many rows."""
    if rows <= 2000:
        return {"max_leaf_nodes": [4, 12], "max_iter": [40, 160]}
    return {"max_leaf_nodes": [4, 12, 31], "max_iter": [40, 250]}


def _never(params: Params) -> bool:
    return False


def _capped(rows: int, params: Params) -> str:
    cap = params.get("max_rows", 2000)
    return f"fitted on {cap:,} of the {rows:,} training rows" if rows > cap else ""


_OWN = "benchmark.estimators:"
_LIBSVM: dict[str, Any] = {
    "cost": costs.support_vectors,
    "search": lambda d, n: {"C": [1, 10, 100], "gamma": _gammas(d)},
    "is_random": _never,
    "resources": costs.kernel_cache,
}
_GBDT: dict[str, Any] = {
    "cost": costs.boosted_trees,
    "search": _trees,
    "params": {"min_samples_leaf": 10, "max_features": 0.5, "learning_rate": 0.125},
    "warm_up": {"max_iter": 1},
}
_LPBN_PLUS: dict[str, Any] = {
    "cost": costs.lpbn_plus,
    "most_labels": 250,
    "warm_up": {"effort": 0.05},
}
_GP: dict[str, Any] = {"cost": costs.gaussian_process, "note": _capped}
_BOOSTED: dict[str, Any] = {"cost": costs.boosted_networks, "warm_up": {"n_rounds": 3}}

# fmt: off
_REGRESSION = [
    Method("lpbn", "LPBN", _OWN + "LPBNRegressor", costs.lpbn,
           _grid(n_basis=[4, 8], learning_rate=[0.02, 0.06], epochs=[30, 200]),
           warm_up={"epochs": 1}),
    Method("rbf", "RBF", _OWN + "RBFNetworkRegressor", costs.netlab_rbf,
           _grid(n_centres=[5, 12, 25, 50]), warm_up={"max_iter": 1}),
    Method("rf", "RF", _OWN + "ResampledForestRegressor", costs.forest,
           _grid(max_features=[0.4, 0.9]), warm_up={"n_estimators": 1}),
    Method("svr", "ε-SVR", "sklearn.svm:SVR", scale_target=True, **_LIBSVM),
    Method("nn", "NN", _OWN + "SigmoidNetRegressor", costs.sigmoid_net,
           _grid(n_hidden=[8, 32], learning_rate=[0.003, 0.01, 0.03], epochs=[30, 200]),
           warm_up={"epochs": 1}),
    Method("elm", "ELM", _OWN + "ELMRegressor", costs.elm,
           lambda d, n: {"C": [1, 10, 100, 3000], "gamma": _widths(d)},
           is_random=lambda params: params.get("n_basis") is not None),
    Method("lpbn-plus", "LPBN-plus", _OWN + "LPBNPlusRegressor", **_LPBN_PLUS),
    Method("gbdt", "GBDT", "sklearn.ensemble:HistGradientBoostingRegressor", **_GBDT),
    Method("gp", "GP", _OWN + "CappedGPRegressor", **_GP),
    Method("linear", "Linear", "sklearn.linear_model:Ridge", costs.linear,
           _grid(alpha=[0.01, 1, 10, 100]), is_random=_never),
]
_CLASSIFICATION = [
    Method("rbf-net", "RBF network", _OWN + "RBFNetworkClassifier",
           costs.rbf_network, _grid(n_centres=[4, 8, 15, 30])),
    Method("adaboost", "AdaBoost", _OWN + "AdaBoostRBFClassifier", **_BOOSTED),
    Method("lp-adaboost", "LP-Reg-AdaBoost", _OWN + "LPAdaBoostClassifier",
           search=_grid(nu=[0.5, 0.2]), **_BOOSTED),
    Method("qp-adaboost", "QP-Reg-AdaBoost", _OWN + "QPAdaBoostClassifier",
           search=_grid(kappa=[0.1, 3]), **_BOOSTED),
    Method("adaboost-reg", "AdaBoost-Reg", _OWN + "AdaBoostRBFClassifier",
           search=_grid(kappa=[1, 0.01]), params={"kappa": 0.1}, **_BOOSTED),
    Method("svm", "SVM", "sklearn.svm:SVC", **_LIBSVM),
    Method("kfd", "Kernel Fisher", _OWN + "KernelFisherClassifier",
           costs.kernel_fisher, lambda d, n: {"mu": [10, 1, 0.01], "gamma": _gammas(d)},
           is_random=_never),
    Method("ofs", "OFS", _OWN + "TunableRBFClassifier", costs.tunable_rbf),
    Method("ofs-plus", "OFS-plus", _OWN + "TunableRBFPlusClassifier",
           costs.tunable_rbf_plus),
    Method("lpbn-plus", "LPBN-plus", _OWN + "LPBNPlusClassifier", **_LPBN_PLUS),
    Method("gbdt", "GBDT", "sklearn.ensemble:HistGradientBoostingClassifier", **_GBDT),
    Method("gp", "GP", _OWN + "CappedGPClassifier", **_GP),
    Method("linear", "Linear", _OWN + "LogisticClassifier", costs.linear,
           _grid(C=[0.03, 1, 30]), params={"max_iter": 1000}, is_random=_never),
]
# fmt: on

BUILT_IN: dict[Task, dict[str, Method]] = {
    "regression": {method.name: method for method in _REGRESSION},
    "classification": {method.name: method for method in _CLASSIFICATION},
}
