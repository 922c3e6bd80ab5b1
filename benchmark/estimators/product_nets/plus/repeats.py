"""How much evidence repeated and weighted rows are."""

import numpy as np

from benchmark.estimators._scaling import Array

# Repeats are observations of their own if they are at most FEW_REPEATS of the rows, or if more
# than DISAGREEING of the repeated inputs have several targets.
FEW_REPEATS, DISAGREEING = 0.25, 0.1
# Such a row is kept as at most this many, which is enough to reach every fold.
MOST_PARTS = 16
LARGEST_COUNT = 1e6


def weigh_evidence(X: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The rows that have weight, sorted, with weights in units of one observation.

    Many mere copies, as resampling makes, are merged: they would pass for an absence of noise.
    In a table of a few discrete features, though, repeats are all the evidence that there is.
    """
    used = weights > 0
    if not used.any():
        raise ValueError("sample_weight is zero for every row; at least one must be positive")
    rows, places = np.unique(np.column_stack([X, y])[used], axis=0, return_inverse=True)
    unit = max(weights[used].min(), 1e-100 * weights.max())
    counts = np.bincount(places.ravel(), weights[used] / unit)
    if _are_observations(rows[:, :-1], counts):
        parts = np.minimum(counts.round(), MOST_PARTS).astype(int)
        rows, weights = rows.repeat(parts, axis=0), (counts.round() / parts).repeat(parts)
    else:
        weights = counts * (counts.sum() / (counts @ counts))
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1], weights


def _are_observations(sorted_inputs: Array, counts: Array) -> bool:
    if counts.max() > LARGEST_COUNT or not np.allclose(counts, counts.round(), rtol=1e-9):
        return False
    if len(counts) >= (1 - FEW_REPEATS) * counts.sum():
        return True
    inputs = np.append(0, (sorted_inputs[1:] != sorted_inputs[:-1]).any(axis=1).cumsum())
    n_repeated = (np.bincount(inputs, counts) > 1.5).sum()
    return bool((np.bincount(inputs) > 1).sum() > DISAGREEING * n_repeated)
