"""Forward selection of the columns that best fit some targets."""

import numpy as np

from benchmark.estimators._scaling import Array


def select_columns(
    gram: Array, moments: Array, most: int, ridge: float, least_gain: float = -1.0
) -> list[int]:
    """A Cholesky factorisation of `gram`, pivoted on the fall in squared error.

    `moments` (n_columns, n_outputs) are the columns' inner products with the targets. `gram` has
    `ridge` on its diagonal, so a column that is left with much less is lost to rounding.
    """
    factor, norms, left = np.zeros((most, len(gram))), gram.diagonal().copy(), moments.copy()
    chosen: list[int] = []
    for row in factor:
        gains = np.einsum("ij,ij->i", left, left) / np.maximum(norms, ridge)
        gains[chosen] = gains[norms < ridge / 2] = -np.inf
        if gains[best := int(gains.argmax())] <= least_gain:
            break
        chosen.append(best)
        row[:] = (gram[best] - factor[:, best] @ factor) / np.sqrt(norms[best])
        left -= row[:, None] * (left[best] / row[best])
        norms -= row**2
    return chosen
