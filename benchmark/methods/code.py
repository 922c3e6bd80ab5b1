"""A method's code, in the form in which it travels to a worker."""

import copy
import importlib
import inspect
import pickle
from annotationlib import Format, get_annotations
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any

from benchmark.methods.snapshots import Snapshots, activate_snapshots

type Params = dict[str, Any]
type Grid = dict[str, list[Any]]
# How many one-hot columns a label column becomes for a method, unless it asks for more.
MOST_LABELS = 30


@dataclass(frozen=True)
class Code:
    """An estimator as "module:name" or as a pickle. The digest covers what is here,
    and what else a user's method loads is watched as it runs.

    `modules` holds a user's files as they were when the digest was taken, by module name, each
    as (path, source). `warm_up` has parameters for a tiny fit that compiles the method's kernels.
    """

    digest: str
    reference: str = ""
    pickled: bytes = field(default=b"", compare=False, repr=False)
    modules: Snapshots = field(default_factory=dict, compare=False, repr=False)
    folder: str = field(default="", compare=False)
    warm_up: Params | None = field(default=None, compare=False)

    @property
    def is_users(self) -> bool:
        return self.warm_up is None

    def build(self, params: Params, seed: int | None = None) -> Any:
        """A new, unfitted estimator, with `seed` wherever it has no seed of its own."""
        found = pickle.loads(self.pickled) if self.pickled else self.load()
        if _is_estimator(found):
            model, rest = found if self.pickled else copy.deepcopy(found), params
        else:
            arguments = get_parameters(found)
            open_ended = any(a.kind == a.VAR_KEYWORD for a in arguments.values())
            own = {
                k: v for k, v in params.items() if k in arguments or (open_ended and "__" not in k)
            }
            seeds = (
                {"random_state": seed} if seed is not None and "random_state" in arguments else {}
            )
            model, rest = found(**seeds | own), {k: params[k] for k in params.keys() - own}
        quote_undefined_annotations(type(model).__init__)
        if rest:
            model.set_params(**rest)
        if self.is_users and seed is not None and hasattr(model, "get_params"):
            for name, value in model.get_params().items():
                if name.rpartition("__")[2] == "random_state" and value is None:
                    model.set_params(**{name: seed})
        return model

    def load(self) -> Any:
        """The class, the object or the function that `reference` names."""
        if self.folder:
            activate_snapshots(self.modules, self.folder)
        module, _, name = self.reference.partition(":")
        return reduce(getattr, name.split("."), importlib.import_module(module))


def _is_estimator(found: Any) -> bool:
    return hasattr(found, "fit") and not inspect.isclass(found)


@cache
def get_parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    """Return the parameters of a function or class, whose annotations may name undefined types."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def quote_undefined_annotations(function: Any) -> None:
    """Turn `function`'s annotations into strings if one names a type that is not defined.

    scikit-learn's `get_params` and cloudpickle evaluate annotations, which raises NameError for a
    type that is imported under `TYPE_CHECKING` only.
    """
    if inspect.isfunction(function):
        try:
            get_annotations(function)
        except NameError:
            function.__annotations__ = get_annotations(function, format=Format.STRING)
