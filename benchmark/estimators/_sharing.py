"""Fits of many settings to one training set, which share the work that they have in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import repeat
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, clone

Settings = Sequence[Mapping[str, Any]]
Fits = Iterator[tuple[int, Any]]
# Given one of a group's models, starts on the group; returns what fits it at one shared value.
Starter = Callable[[Any], Callable[[Any], Any]]

# With more rows, HistGradientBoosting's default holds some out to stop early.
_MOST_ROWS_WITHOUT_STOPPING = 10_000


def fit_each(estimator: Any, X: Any, y: Any, settings: Settings) -> Fits:
    """Yield `(position, model)` for each dict of parameters in `settings`, in any order.

    The model predicts what `clone(estimator).set_params(**settings[position]).fit(X, y)` would,
    given a whole number as its seed, and is valid until the next is drawn. A setting whose fit
    fails is left out. Any estimator will do; those with a `fit_each` of their own use it.
    """
    if hasattr(estimator, "fit_each"):
        return estimator.fit_each(X, y, settings)
    if type(estimator).__module__.startswith("sklearn.ensemble._hist_gradient_boosting"):
        return _fit_groups(estimator, X, y, settings, "max_iter", partial(_boost_on, X, y))
    return _fit_apart(estimator, X, y, dict(enumerate(settings)))


class SharingEstimator(BaseEstimator):
    """An estimator whose fit has two parts, of which only the second reads `_shared_over`."""

    _shared_over: ClassVar[str | None] = None

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to X of shape (n_samples, n_features) and y of shape (n_samples,)."""
        self._validate_params()
        self._finish(self._fit(*self._prepare(X, y)))
        return self

    def fit_each(self, X: Any, y: Any, settings: Settings) -> Fits:
        """Yield `(position, fitted copy)` for each dict of parameters whose fit succeeds.

        Each copy is what a fit of its own would give, and is valid until the next is drawn.
        """
        # A subclass's own `fit` must not be bypassed.
        if self._shared_over is None or type(self).fit is not SharingEstimator.fit:
            return _fit_apart(self, X, y, dict(enumerate(settings)))
        return _fit_groups(self, X, y, settings, self._shared_over, partial(_share, X, y))

    def _prepare(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Check and scale the data."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any) -> Any:
        """Do all that does not depend on `_shared_over`, and return the work for `_finish`."""
        raise NotImplementedError

    def _finish(self, work: Any) -> None:
        """Do the rest. Copies of the estimator call this with rising values of `_shared_over`."""

    def _reuse(self, work: Any) -> Iterator[Any]:
        """The work for one `_finish` after another; override this if `_finish` uses it up."""
        return repeat(work)


def _fit_apart(estimator: Any, X: Any, y: Any, settings: Mapping[int, Mapping[str, Any]]) -> Fits:
    for position, setting in settings.items():
        try:
            model = clone(estimator).set_params(**setting)
            model.fit(X, y)
        except Exception:
            continue
        yield position, model


def _fit_groups(
    estimator: Any, X: Any, y: Any, settings: Settings, shared: str, start: Starter
) -> Fits:
    """Fit together the settings that differ in `shared` alone, from its least value up."""
    for group in _groups(settings, shared):
        values = {
            i: setting.get(shared, getattr(estimator, shared)) for i, setting in group.items()
        }
        if len(group) == 1:
            yield from _fit_apart(estimator, X, y, group)
            continue
        try:
            positions = sorted(values, key=values.__getitem__)
            finish = start(clone(estimator).set_params(**group[positions[0]]))
        except Exception:  # perhaps only one value is at fault
            yield from _fit_apart(estimator, X, y, group)
            continue
        for position in positions:
            try:
                model = finish({shared: values[position]})
            except Exception:
                continue
            yield position, model


def _groups(settings: Settings, shared: str) -> list[dict[int, Mapping[str, Any]]]:
    groups: dict[frozenset[Any], dict[int, Mapping[str, Any]]] = {}
    for position, setting in enumerate(settings):
        # By repr, since a count of 1 and a fraction of 1.0 are equal but mean different things.
        others = frozenset(
            (name, repr(value) if isinstance(value, int | float | str) else id(value))
            for name, value in setting.items()
            if name != shared
        )
        groups.setdefault(others, {})[position] = setting
    return list(groups.values())


def _share(X: Any, y: Any, first: SharingEstimator) -> Callable[[Any], Any]:
    first._validate_params()
    works = first._reuse(first._fit(*first._prepare(X, y)))

    def finish(setting: Mapping[str, Any]) -> SharingEstimator:
        model = copy(first).set_params(**setting)
        model._validate_params()
        model._finish(next(works))
        return model

    return finish


def _boost_on(X: Any, y: Any, model: Any) -> Callable[[Any], Any]:
    """HistGradientBoosting adds to its trees, unless stopping early would make that inexact."""
    stops = model.early_stopping
    if stops == "auto":
        stops = len(y) > _MOST_ROWS_WITHOUT_STOPPING

    def finish(setting: Mapping[str, Any]) -> Any:
        model.set_params(**setting, warm_start=not stops).fit(X, y)
        return model.set_params(warm_start=False)

    return finish
