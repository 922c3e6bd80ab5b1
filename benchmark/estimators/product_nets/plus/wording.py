"""A rule in words, in the units of the user's features."""

from collections.abc import Sequence

import numpy as np

from benchmark.estimators._scaling import Array, Scaling
from benchmark.estimators.product_nets.plus.levels import STEEPNESS


def rule_text(weights: Array, biases: Array, units: Scaling, names: Sequence[str]) -> str:
    """For a product of steep sigmoids. `units` maps the features to their inputs."""
    factors = zip(weights, biases, strict=True)
    return " and ".join(_condition(w, b, units, names) for w, b in factors if w.any())


def _condition(weights: Array, bias: float, units: Scaling, names: Sequence[str]) -> str:
    first, *others = columns = np.flatnonzero(weights).tolist()
    if others:
        labels = ", ".join(names[column] for column in columns)
        return f"{'any' if weights[first] > 0 else 'none'} of ({labels})"
    cut = units.offset[first] - units.scale[first] * bias / weights[first]
    # Enough digits to stay between the training values on either side.
    half_gap = units.scale[first] * STEEPNESS / abs(weights[first])
    cut = round(cut, 1 - int(np.floor(np.log10(half_gap))))
    return f"{names[first]} {'>' if weights[first] > 0 else '<'} {cut:.15g}"
