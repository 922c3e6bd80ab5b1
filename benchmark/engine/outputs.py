"""Taking from a fitted estimator what it can give: predictions, its size and its surface."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from benchmark.data.dataset import Array, Dataset
from benchmark.engine.preparation import Prepared
from benchmark.methods.code import Params, get_parameters
from benchmark.prediction import Output, Prediction

SURFACE_POINTS = 200


def predict(
    model: Any,
    X: Any,
    data: Dataset,
    prepared: Prepared,
    wanted: Collection[Output] = get_args(Output),
) -> Prediction:
    """In the target's own units. Bad values raise; any other output that is bad is left out."""
    if not data.info.classes:
        if "spread" in wanted and _offers_spread(model):
            with suppress(Exception):
                mean, sd = (_finite_column(v, len(X)) for v in model.predict(X, return_std=True))
                return Prediction(prepared.target.undo(mean), spread=sd * prepared.target.scale)
        return Prediction(prepared.target.undo(_finite_column(model.predict(X), len(X))))
    labels = _finite_column(model.predict(X), len(X))
    if (foreign := ~np.isin(labels, data.classes)).any():
        raise ValueError(
            f"predict gave {labels[foreign][0]:.4g}, which is no class label; is it a regressor?"
        )
    prediction = Prediction(np.searchsorted(data.classes, labels))
    if "scores" in wanted or "probabilities" in wanted:
        seen = np.searchsorted(data.classes, np.unique(prepared.y_train))
        with suppress(Exception):
            shares = _by_class(model.predict_proba(X), len(X), seen, len(data.classes), 0)
            if shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=1e-4):
                return prediction._replace(probabilities=np.minimum(shares, 1))
        with suppress(Exception):
            scores = np.asarray(model.decision_function(X), float).reshape(len(X), -1)
            if scores.shape[1] == 1 and len(data.classes) == 2:
                return prediction._replace(scores=_finite_column(scores, len(X))[:, None])
            scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
            scores = _by_class(scores, len(X), seen, len(data.classes), scores.min())
            return prediction._replace(scores=scores)
    return prediction


def _finite_column(given: Any, rows: int) -> Array:
    values = np.asarray(given, dtype=float).ravel()
    if len(values) != rows:
        raise ValueError(f"predict gave {len(values)} values for {rows} rows")
    if not np.isfinite(values).all():
        raise ArithmeticError("the predictions are not finite; the fit may have diverged")
    return values


def _by_class(given: Any, rows: int, seen: Array, classes: int, filler: float) -> Array:
    """From a column for each class that was `seen` in training, to one for every class."""
    columns = np.full((rows, classes), float(filler))
    columns[:, seen] = _finite_column(given, rows * len(seen)).reshape(rows, len(seen))
    return columns


def _offers_spread(model: Any) -> bool:
    with suppress(AttributeError, TypeError, ValueError):  # compiled code may have no signature
        return "return_std" in get_parameters(type(_innermost(model)).predict)
    return False


def own_choice(model: Any) -> Params:
    """What a search object of the user's chose, alone or at the end of a pipeline."""
    chosen = getattr(_innermost(model), "best_params_", {})
    plain = ((k, v.item() if isinstance(v, np.generic) else v) for k, v in chosen.items())
    return {k: v if isinstance(v, int | float | str | None) else str(v) for k, v in plain}


def _innermost(model: Any) -> Any:
    """The estimator at the end of pipelines and transformations of the target."""
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "Pipeline" in kinds and hasattr(model, "named_steps"):
        return _innermost(model.steps[-1][1])
    return _innermost(model.regressor_) if "TransformedTargetRegressor" in kinds else model


def model_size(model: Any, data: Dataset) -> float | None:
    model = _innermost(getattr(model, "best_estimator_", model))
    if hasattr(model, "model_size_"):
        return float(model.model_size_)
    if hasattr(model, "support_vectors_"):
        vectors, features = model.support_vectors_.shape
        return vectors if data.info.classes else vectors * (features + 1) + 1
    return np.size(model.coef_) + 1 if hasattr(model, "coef_") else None


def surface(model: Any, prepared: Prepared) -> dict[str, Array]:
    """The model on a grid over one or two features, in the data's own units."""
    X, _, y, inputs, target = prepared
    axes = np.linspace(X.min(axis=0), X.max(axis=0), SURFACE_POINTS)
    grid = np.stack(np.meshgrid(*axes.T), axis=-1).reshape(-1, X.shape[1])
    output = getattr(model, "decision_function", model.predict)(grid)
    arrays = {"X": inputs.undo(X), "y": target.undo(y), "axes": inputs.undo(axes)}
    arrays["output"] = target.undo(output)
    if X.shape[1] == 1 and hasattr(model, "basis_functions"):
        arrays["basis"] = model.basis_functions(grid)
    if hasattr(model, "variances_"):
        arrays["centres"] = inputs.undo(model.centres_)
        arrays["radii"] = np.sqrt(model.variances_) * inputs.scale
    return arrays
