"""New rows like the training rows, at which one model can imitate another."""

import numpy as np

from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.levels import feature_columns

# A partner is the nearest of this many random rows, so some are far and some very close.
PARTNER_CHOICES = (3, 10, 40, 400)
BLOCK = 256
# At most this share of a row's features come from its partner.
REACH = 0.8
# In one block of so many, continuous features lie between the two rows instead, give or take
# JITTER times their distance.
BETWEEN_PERIOD, JITTER = 3, 0.4
# A feature is continuous with more values than this, or than this share of the rows.
MANY_VALUES, MANY_SHARE = 40, 0.1


def crossed_rows(X: Array, count: int, rng: np.random.Generator) -> Array:
    """Random rows of X, each with some features from a similar row. A label moves as a whole."""
    groups = feature_columns(X)
    features = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    n_values = np.array([len(np.unique(column)) for column in X.T])
    continuous = n_values > max(2, min(MANY_VALUES, MANY_SHARE * len(X)))
    rough, low, high = X.astype(np.float32), X.min(axis=0), X.max(axis=0)
    half_norms, blocks = np.einsum("ij,ij->i", rough, rough) / 2, []
    for block in range(-(-count // BLOCK)):
        rows = rng.integers(len(X), size=BLOCK)
        others = rng.integers(len(X), size=PARTNER_CHOICES[block % len(PARTNER_CHOICES)])
        closeness = rough[rows] @ rough[others].T - half_norms[others]
        closeness[rows[:, None] == others] = -np.inf
        own, partners = X[rows], X[others[closeness.argmax(axis=1)]]
        shares = REACH * rng.random((BLOCK, 1))
        crossed = np.where((rng.random((BLOCK, len(groups))) < shares)[:, features], partners, own)
        if block % BETWEEN_PERIOD == 0:
            along = own + shares * (partners - own)
            along += JITTER * np.abs(partners - own) * rng.normal(size=own.shape)
            crossed = np.where(continuous, along.clip(low, high), crossed)
        blocks.append(crossed)
    return np.concatenate(blocks)[:count]
