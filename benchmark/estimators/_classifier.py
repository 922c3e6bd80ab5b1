"""What the classifiers share: input checks, labels, scaling and one-against-rest."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets

from benchmark.estimators._base import checked_data, checked_rows, in_blocks
from benchmark.estimators._constraints import Constraints
from benchmark.estimators._scaling import Array, Scaling
from benchmark.estimators._sharing import SharingEstimator


def class_probabilities(logits: Array) -> Array:
    """Shape (n_samples, n_classes). A lone column is the log odds of the second of two classes."""
    return expit(logits * [-1, 1]) if logits.shape[1] == 1 else softmax(logits, axis=1)


def as_outputs(probabilities: Array) -> Array:
    """The columns that have an output: of two classes, only the second."""
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


class Scorer(Protocol):
    """A fitted two-class model, which maps rows to scores."""

    def __call__(self, X: Array) -> Array: ...


class ScaledClassifier(ClassifierMixin, SharingEstimator):
    """A classifier that checks and standardises its inputs, and predicts in blocks of rows.

    A subclass stores `scale_inputs`, and works on scaled inputs and class indices alone.
    """

    _parameter_constraints: ClassVar[Constraints] = {"scale_inputs": ["boolean"]}
    scale_inputs: bool

    def _prepare(self, X: Any, y: Any) -> tuple[Array, Array]:
        X, labels = self._encode(X, y)
        self.input_scaling_ = Scaling.zscore(X, self.scale_inputs)
        return self.input_scaling_.apply(X), labels

    def _encode(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The checked X, and each row's position in `classes_`."""
        X, y = checked_data(self, X, y)
        if y.dtype.kind != "i":  # whole numbers are always labels
            check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y holds one class only ({classes[0]}); at least two are needed.")
        self.classes_ = classes
        return X, labels

    def decision_function(self, X: Any) -> Array:
        """Scores of shape (n_samples, n_classes).

        With two classes the shape is (n_samples,), and a positive score means `classes_[1]`.
        """
        X = checked_rows(self, X)
        width = max(self._row_width(), X.shape[1], len(self.classes_))
        scores = in_blocks(lambda block: self._scores(self.input_scaling_.apply(block)), X, width)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """Labels of shape (n_samples,)."""
        scores = self.decision_function(X)
        chosen = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[chosen]

    def _scores(self, X: Array) -> Array:
        """Shape (n_samples, n_classes), or (n_samples, 1) for two classes."""
        raise NotImplementedError

    def _row_width(self) -> int:
        """How many numbers the prediction of one row needs."""
        raise NotImplementedError


class ProbabilisticClassifier(ScaledClassifier):
    """A classifier whose scores are logits."""

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        logits = self.decision_function(X)
        return class_probabilities(logits.reshape(len(logits), -1))


class OneAgainstRestClassifier(ScaledClassifier):
    """A two-class method. With more classes, `models_` holds one model a class."""

    def _fit(self, X: Array, labels: Array) -> Iterable[Any]:
        rng = check_random_state(getattr(self, "random_state", 0))
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        signs = (np.where(labels == positive, 1.0, -1.0) for positive in positives)
        return (self._fit_signs(X, y, rng) for y in signs)  # a lone fit holds one at a time

    def _finish(self, work: Iterable[Any]) -> None:
        self.models_: list[Any] = list(map(self._finish_signs, work))
        self._describe()

    def _reuse(self, work: Iterable[Any]) -> Iterator[Any]:
        return repeat(list(work))

    def _scores(self, X: Array) -> Array:
        return np.column_stack([model(X) for model in self.models_])

    def _fit_signs(self, X: Array, y: Array, rng: np.random.RandomState) -> Any:
        """Fit y in {-1, +1}, as far as `_shared_over` does not matter."""
        raise NotImplementedError

    def _finish_signs(self, work: Any) -> Scorer:
        """Make what `_fit_signs` returned into a model that can be pickled."""
        return work

    def _describe(self) -> None:
        """Set `model_size_` and the other public attributes from `models_`."""
        raise NotImplementedError
