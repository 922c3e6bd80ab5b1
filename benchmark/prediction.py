"""What a fitted model says about some rows."""

from typing import Literal, NamedTuple, Self

import numpy as np

from benchmark.data.dataset import Array

Output = Literal["values", "scores", "probabilities", "spread"]


class Prediction(NamedTuple):
    """`values` are amounts, or positions among the classes. What a model cannot give is None.

    `scores` and `probabilities` have a column for each class; with two classes `scores` may have
    the second's alone. `spread` is the standard deviation of a new observation.
    """

    values: Array
    scores: Array | None = None
    probabilities: Array | None = None
    spread: Array | None = None

    def get(self, output: Output) -> Array | None:
        """Probabilities serve as scores too."""
        if output == "scores" and self.probabilities is not None:
            return self.probabilities
        return getattr(self, output)

    def given(self) -> dict[str, Array]:
        return {name: part for name, part in self._asdict().items() if part is not None}

    def take(self, rows: Array) -> Self:
        return self._replace(**{name: part[rows] for name, part in self.given().items()})

    @classmethod
    def constant(cls, seen: Array, rows: int, classes: int) -> Self:
        """The mean of the targets `seen`, or their commonest class, for each of `rows`."""
        if not classes:
            return cls(np.full(rows, seen.mean()), spread=np.full(rows, seen.std()))
        shares = np.bincount(seen, minlength=classes) / len(seen)
        return cls(np.full(rows, shares.argmax()), probabilities=np.tile(shares, (rows, 1)))
