"""Column scalings fitted on training rows. A constant column maps to a constant."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Scaling(NamedTuple):
    """The map `(values - offset) / scale`, for a matrix's columns or for a vector."""

    offset: Array
    scale: Array

    @classmethod
    def zscore(cls, values: Array, enabled: bool = True, weights: Array | None = None) -> Self:
        """Zero mean and unit variance, or the identity when not `enabled`."""
        if not enabled:
            return cls(np.zeros(values.shape[1:]), np.ones(values.shape[1:]))
        mean = np.average(values, axis=0, weights=weights)
        squares = values - mean
        squares *= squares
        return cls._guarded(mean, np.sqrt(np.average(squares, axis=0, weights=weights)))

    @classmethod
    def to_range(cls, values: Array, low: float, high: float) -> Self:
        """The smallest value maps to `low` and the largest to `high`."""
        offset, scale = cls._guarded(values.min(axis=0), np.ptp(values, axis=0) / (high - low))
        return cls(offset - low * scale, scale)

    @classmethod
    def _guarded(cls, offset: Array, scale: Array) -> Self:
        # A constant such as 0.1 leaves a spread of rounding error, which must not be magnified.
        return cls(offset, np.where(scale <= 1e-11 * np.abs(offset), 1.0, scale))

    def apply(self, values: Array) -> Array:
        scaled = values - self.offset
        scaled /= self.scale
        return scaled

    def undo(self, values: Array) -> Array:
        return values * self.scale + self.offset
