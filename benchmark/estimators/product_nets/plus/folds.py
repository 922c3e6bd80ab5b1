"""Folds of the training rows. Each has a model that leaves it out."""

import numpy as np

from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.likelihood import Data

N_FOLDS = 4
# Checked scores have shape (2, n_rows, n_outputs): by a model that left each row out, and by one
# that did not.
HELD_OUT, TRAINED_ON = 0, 1


def deal_folds(data: Data, rng: np.random.Generator) -> Array:
    """Each row's fold. Rows are dealt in the order of their targets, so all folds are alike."""
    order = np.lexsort([rng.random(len(data.X)), *data.targets.T])
    n_folds = min(N_FOLDS, len(order))
    deals = rng.permuted(np.tile(np.arange(n_folds), (len(order) // n_folds + 1, 1)), axis=1)
    folds = np.empty(len(order), int)
    folds[order] = deals.ravel()[: len(order)]
    return folds


def checkers(folds: Array) -> Array:
    """Which fold's model gives each checked score; shape (2, n_rows)."""
    return np.array([folds, (folds + 1) % (folds.max() + 1)])
