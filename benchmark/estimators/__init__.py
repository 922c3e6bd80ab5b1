"""The suite's methods as scikit-learn estimators. Each module loads on first use."""

from importlib import import_module
from typing import Any

MODULES = {
    "AdaBoostRBFClassifier": "gaussian_units.boosting",
    "CappedGPClassifier": "baselines.gaussian_process",
    "CappedGPRegressor": "baselines.gaussian_process",
    "ELMRegressor": "gaussian_units.elm",
    "KernelFisherClassifier": "baselines.kernel_fisher",
    "LPAdaBoostClassifier": "gaussian_units.boosting",
    "LPBNPlusClassifier": "product_nets.lpbn_plus",
    "LPBNPlusRegressor": "product_nets.lpbn_plus",
    "LPBNRegressor": "product_nets.lpbn",
    "LogisticClassifier": "baselines.logistic",
    "QPAdaBoostClassifier": "gaussian_units.boosting",
    "RBFNetworkClassifier": "gaussian_units.rbf_classifier",
    "RBFNetworkRegressor": "gaussian_units.netlab_rbf",
    "ResampledForestRegressor": "baselines.forest",
    "SigmoidNetRegressor": "product_nets.sigmoid_net",
    "TunableRBFClassifier": "gaussian_units.tunable_rbf",
    "TunableRBFPlusClassifier": "gaussian_units.tunable_rbf_plus",
}
__all__ = list(MODULES)


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
