"""The blend of many models that `TunableRBFPlusClassifier` learns to imitate.

Models of one kind are stacked by their cross-validated likelihood: Yao, Vehtari, Simpson and
Gelman, Bayesian Analysis 13(3), 2018. Inputs should be centred, with variances near one.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr
from sklearn.svm import SVC

from benchmark.estimators._classifier import as_outputs, class_probabilities
from benchmark.estimators._numerics.gaussians import GaussianKernel, KernelExpansion
from benchmark.estimators._numerics.lifted import Lifted, weighted_kmeans
from benchmark.estimators._numerics.logistic_units import (
    Parts,
    fit_units,
)
from benchmark.estimators._scaling import Array
from benchmark.estimators.baselines.logistic import fit_logistic

_FOLDS = 5
_ENOUGH_HELD_OUT = 400
_KMEANS_STEPS = 5
_STACKING_STEPS = 200
_SMALLEST_SHARE = 0.01
_SVM_MOST_ROWS = 800  # their cost grows faster than the rows
_SVM_GAMMAS = (0.03, 0.25, 1.0, 4.0)  # divided by n_features; the first is nearly linear
_SVM_C = 3.0
_SIGMOID_C = 10.0

Folds = list[tuple[Array, Array]]


class UnitPrior(NamedTuple):
    """Where a model's parameters are expected, and how far they may stray."""

    width: float  # a unit's variance, in multiples of n_features
    spreads: Parts  # standard deviations
    anchor: float = 1.0  # centres are expected at this multiple of their starting points


# The spreads are of centres, deviations, unit levels, feature levels, weights and biases.
PRIORS = (
    UnitPrior(2.0, Parts(0.3, 0.3, 0.3, 0.1, 1.5, 10)),  # nearly linear, much noise
    UnitPrior(2.0, Parts(0.15, 0.2, 0.3, 0.2, 16, 10)),  # nearly linear, little noise
    UnitPrior(1.0, Parts(1.0, 0.3, 0.7, 0.3, 8, 10)),  # smooth
    UnitPrior(1.0, Parts(2.0, 0.3, 1.0, 0.5, 32, 10)),  # smooth, sharply separated
    UnitPrior(0.5, Parts(0.25, 0.1, 0.5, 0.3, 12, 10)),  # a cluster for each unit
    UnitPrior(0.5, Parts(2.0, 0.3, 1.0, 0.5, 8, 10)),  # curved
    UnitPrior(0.5, Parts(1.0, 0.5, 0.5, 1.5, 8, 10)),  # curved, with irrelevant features
    UnitPrior(0.25, Parts(1.0, 0.3, 0.3, 0.5, 1.5, 10)),  # local, much noise
    UnitPrior(0.25, Parts(2.0, 0.3, 1.0, 1.0, 16, 10)),  # local, little noise
    UnitPrior(0.1, Parts(0.7, 0.2, 1.0, 1.5, 6, 10), anchor=0.0),  # local in a few features
)


class Blend(NamedTuple):
    """Models that have `probabilities`, and their shares, which sum to one."""

    members: list[Any]
    shares: Array

    def probabilities(self, X: Array) -> Array:
        pairs = zip(self.shares, self.members, strict=True)
        return np.sum([share * member.probabilities(X) for share, member in pairs], axis=0)


class _CalibratedSVM(NamedTuple):
    log_odds: KernelExpansion

    def probabilities(self, X: Array) -> Array:
        return class_probabilities(self.log_odds(X)[:, None])


def fit_teacher(
    X: Array, classes: Array, n_units: int, iterations: int, rng: np.random.RandomState
) -> tuple[Blend, list[Parts]]:
    """The blend, and the models of Gaussian units in it.

    `classes` is one-hot, of shape (n_samples, n_classes). On small two-class problems SVMs join
    in, since the hinge loss often places a boundary better than the likelihood does. Their share
    is the chance that they err less, by McNemar's statistic.
    """
    folds = _folds(classes, rng)
    answers = np.vstack([classes[held_out] for _, held_out in folds])
    units, unit_errors = _stack(*_unit_models(X, classes, folds, n_units, iterations, rng), answers)
    fold_models = [model for blend in units.members for model in blend.members]
    if len(X) > _SVM_MOST_ROWS or classes.shape[1] > 2 or classes.sum(axis=0).min() < _FOLDS:
        return units, fold_models
    svms, svm_errors = _stack(*_svms(X, classes, folds), answers)
    lead = unit_errors.sum() - svm_errors.sum()
    share = ndtr(lead / np.sqrt(np.sum(unit_errors != svm_errors) + 1))
    return Blend([units, svms], np.array([1 - share, share])), fold_models


def _stack(models: list[Any], predictions: Array, answers: Array) -> tuple[Blend, Array]:
    """The best blend, and where it errs, from held-out probabilities (model, row, class)."""
    shares = stacking_shares((predictions * answers).sum(axis=2))
    errors = np.tensordot(shares, predictions, 1).argmax(axis=1) != answers.argmax(axis=1)
    kept = np.flatnonzero(shares >= _SMALLEST_SHARE)
    return Blend([models[index] for index in kept], shares[kept] / shares[kept].sum()), errors


def stacking_shares(likelihoods: Array) -> Array:
    """The mixture of models that best explains the rows, given shape (n_models, n_samples).

    EM from equal shares, stopped early so that models which the rows cannot tell apart all stay.
    """
    likelihoods = np.maximum(likelihoods, 1e-9)
    n_models, n_rows = likelihoods.shape
    shares = np.full(n_models, 1 / n_models)
    for _ in range(_STACKING_STEPS):
        shares *= likelihoods @ (1 / (shares @ likelihoods)) / n_rows
    return shares


def _folds(classes: Array, rng: np.random.RandomState) -> Folds:
    """Masks of training and held-out rows, stratified. Large data need only the first folds."""
    n_rows, labels = len(classes), classes.argmax(axis=1)
    folds = np.empty(n_rows, dtype=int)
    folds[np.lexsort([rng.permutation(n_rows), labels])] = np.arange(n_rows) % _FOLDS
    alone = classes.sum(axis=0)[labels] == 1  # always trained on, so every model knows its class
    needed = min(_FOLDS, n_rows, -(-_ENOUGH_HELD_OUT * _FOLDS // n_rows))
    return [((folds != fold) | alone, folds == fold) for fold in range(needed)]


def _svms(X: Array, classes: Array, folds: Folds) -> tuple[list[_CalibratedSVM], Array]:
    """An SVM for each gamma, under Platt's sigmoid, and their held-out probabilities."""
    answers, y = np.vstack([classes[held_out] for _, held_out in folds]), classes[:, 1]
    svm = SVC(C=_SVM_C, kernel="precomputed", random_state=0)
    models, predictions = [], []
    for gamma in np.divide(_SVM_GAMMAS, X.shape[1]):
        kernel, by_fold = GaussianKernel(X, gamma)(X), []
        for train, held_out in folds:
            columns = kernel.compress(train, axis=1)
            by_fold.append(svm.fit(columns[train], y[train]).decision_function(columns[held_out]))
        scores = np.concatenate(by_fold)[:, None]
        slope, intercept = fit_logistic(scores, answers, _SIGMOID_C).x[0]
        predictions.append(class_probabilities(slope * scores + intercept))
        svm.fit(kernel, y)
        alpha = slope * svm.dual_coef_[0]
        threshold = -(slope * svm.intercept_.item() + intercept)
        models.append(_CalibratedSVM(KernelExpansion(X[svm.support_], gamma, alpha, threshold)))
    return models, np.array(predictions)


def _unit_models(
    X: Array,
    classes: Array,
    folds: Folds,
    n_units: int,
    iterations: int,
    rng: np.random.RandomState,
) -> tuple[list[Blend], Array]:
    """For each prior the mean of the folds' models, and their held-out probabilities."""
    by_fold, predictions = [], []
    for train, held_out in folds:
        rows, answers = X[train], classes[train]
        centres = _class_centres(rows, answers, n_units, rng)
        by_fold.append([_fit_member(rows, answers, centres, prior, iterations) for prior in PRIORS])
        predictions.append([model.probabilities(X[held_out]) for model in by_fold[-1]])
    equal = np.full(len(folds), 1 / len(folds))
    by_prior = [Blend(list(models), equal) for models in zip(*by_fold, strict=True)]
    return by_prior, np.concatenate(predictions, axis=1)


def _class_centres(X: Array, classes: Array, n_units: int, rng: np.random.RandomState) -> Array:
    """k-means within each class, the units being dealt out evenly whatever the classes' sizes."""
    counts = np.bincount(np.arange(n_units) % classes.shape[1])
    groups = []
    for label, count in enumerate(counts):
        rows = X[classes[:, label] > 0]
        centres = rows[rng.permutation(len(rows))[:count]]
        lifted = Lifted.of(rows, X.mean(axis=0), len(centres))
        if len(centres):
            weighted_kmeans(lifted, rows, np.ones(len(rows)), centres, _KMEANS_STEPS)
        groups.append(centres)
    return np.vstack(groups)


def _fit_member(
    X: Array, classes: Array, centres: Array, prior: UnitPrior, iterations: int
) -> Parts:
    (n_units, n_features), n_outputs = centres.shape, as_outputs(classes).shape[1]
    start = Parts(
        centres=centres,
        deviations=np.zeros_like(centres),
        unit_levels=np.full(n_units, -np.log(prior.width * n_features)),
        feature_levels=np.zeros(n_features),
        weights=np.zeros((n_units, n_outputs)),
        biases=np.zeros(n_outputs),
    )
    means = start._replace(centres=prior.anchor * centres)
    return fit_units(X, classes, start, means, prior.spreads, iterations)
