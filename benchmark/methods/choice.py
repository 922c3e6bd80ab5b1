"""Finding the methods that a user names, and checking their parameters before any work."""

import inspect
import json
from collections.abc import Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.data.dataset import Task
from benchmark.errors import UsageError, describe
from benchmark.methods.code import get_parameters
from benchmark.methods.registry import BUILT_IN, Method
from benchmark.names import canonical, resolve, suggest, unused
from benchmark.papers.schema import Paper


def find_method(given: Any, task: Task, folder: Path = Path()) -> Method:
    if not isinstance(given, str) or ":" in given:
        from benchmark.methods.own import own_method

        return own_method(given, folder)
    if given.endswith(".py"):
        raise UsageError(f"Name the class too, as in {given}:MyClass.")
    name = resolve(given, (name for table in BUILT_IN.values() for name in table), "method")
    if name not in BUILT_IN[task]:
        raise UsageError(f"{given} is not a method for {task}. {suggest('', BUILT_IN[task])}")
    return BUILT_IN[task][name]


def is_built_in(given: Any, task: Task | None = None) -> bool:
    tables = [BUILT_IN[task]] if task else BUILT_IN.values()
    return isinstance(given, str) and any(canonical(given) in table for table in tables)


def renamed(method: Method, name: str) -> Method:
    return method if name == method.name else replace(method, name=name, label=name)


def load_methods(
    asked: Sequence[tuple[str | None, Any]], folder: Path = Path()
) -> list[tuple[str | None, Method | str]]:
    """Users' own methods, loaded. A built-in one stays a name, as it may serve either task."""
    unnamed = [given for name, given in asked if not name and hasattr(given, "get_params")]
    return [
        (
            name or _name_among(given, unnamed),
            given if is_built_in(given) else find_method(given, "regression", folder),
        )
        for name, given in asked
    ]


def _name_among(given: Any, objects: list[Any]) -> str | None:
    """Objects of one class are named by the parameters in which they differ."""
    alike = [other for other in objects if type(other) is type(given)]
    if len(alike) < 2 or inspect.isclass(given):
        return None
    own, others = given.get_params(), [other.get_params() for other in alike]
    differing = [
        f"{key.rpartition('__')[2]}={value}"
        for key, value in own.items()
        if isinstance(value, int | float | str | None | tuple)
        and any(repr(params.get(key)) != repr(value) for params in others)
    ]
    return f"{type(given).__name__}({', '.join(differing)})" if differing else None


def chosen(
    asked: Sequence[tuple[str | None, Method | str]],
    known: list[Method],
    dataset: str,
    task: Task,
    tasks: set[Task],
) -> list[Method]:
    """The methods asked for, less built-in ones that are meant for the run's other task."""
    by_name = {method.name: method for method in known}
    found: dict[str, Method] = {}
    for name, given in asked:
        if isinstance(given, Method):
            # It must not take a built-in row's name, and with it that row's printed score.
            method = renamed(given, unused(name or given.name, [*found, *by_name, *BUILT_IN[task]]))
        elif len(tasks) > 1 and not is_built_in(given, task):
            continue
        else:
            method = by_name.get(canonical(given)) or find_method(given, task)
            if name and name != method.name:
                method = renamed(method, unused(name, [*found, *by_name]))
        found[method.name] = method
    if not found:
        raise UsageError(f"None of the methods is for {task}, which {dataset} needs.")
    return list(found.values())


def lenders(paper: Paper | None, methods: list[Method], known: list[Method]) -> list[Method]:
    """Those of `known` that are not among `methods`, but from which these borrow at any remove."""
    names = [method.name for method in methods]
    for name in names:
        if paper and (declared := paper.method(name)):
            names += set(declared.borrow.values()) - set(names)
    return [method for method in known if method.name in names[len(methods) :]]


def paper_methods(paper: Paper, folder: Path) -> list[Method]:
    methods = []
    for entry in paper.run_methods:
        try:
            method = renamed(
                find_method(entry.estimator or entry.name, paper.task, folder), entry.name
            )
        except UsageError as error:
            key = "estimator" if entry.estimator else "name"
            raise UsageError(f"methods[{entry.name}].{key}: {error}") from error
        methods.append(replace(method, label=entry.label or method.label))
    return methods


def check_paper_params(paper: Paper, methods: list[Method]) -> None:
    """Name, by its key, the first parameter in a paper that its estimator refuses."""
    by_name = {method.name: method for method in methods}
    uses: list[tuple[str, str, Mapping[str, Any]]] = []

    def add_grid(key: str, method: str, grid: Mapping[str, list[Any]]) -> None:
        uses.extend((key, method, {name: value}) for name in grid for value in grid[name])

    for entry in paper.run_methods:
        uses.append((f"methods[{entry.name}].params", entry.name, entry.params))
        add_grid(f"methods[{entry.name}].grid", entry.name, entry.grid)
    for dataset in paper.datasets:
        for row in dataset.rows:
            key = f"datasets[{dataset.name}].rows[{row.method}]"
            uses.append((f"{key}.params", row.method, row.params))
            uses.append((f"{key}.tuned", row.method, row.tuned))
            add_grid(f"{key}.grid", row.method, row.grid or {})
    for variant in paper.variants:
        for params in (variant.params, *variant.settings):
            uses += [(f"variants[{variant.name}].params", m, params) for m in variant.methods]
    for i, claim in enumerate(paper.claims):
        uses += [(f"claims[{i}].params", m, params) for m, params in claim.params.items()]
    for figure in paper.figures:
        uses += [(f"figures[{figure.name}].panels", p.method, p.params) for p in figure.panels]
    for key, name, used in (use for use in uses if use[1] in by_name):
        try:
            check_params(by_name[name], plain(used), partial=True)
        except UsageError as error:
            raise UsageError(f"{key}: {error}") from error


def plain(params: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters that can be stored and compared: numbers, text, None and lists of them."""
    values = {k: v.item() if isinstance(v, np.generic) else v for k, v in params.items()}
    try:
        json.dumps(values)
    except TypeError as error:
        raise UsageError(f"Parameters must be numbers, text or lists ({error}).") from error
    return values


def check_params(method: Method, params: dict[str, Any], partial: bool = False) -> None:
    """Raise UsageError for an unknown name or a value out of range.

    With `partial`, arguments that the constructor requires may be missing.
    """
    code = method.code
    if not code.pickled and inspect.isclass(code.load()):
        arguments = get_parameters(code.load())
        open_ended = any(a.kind == a.VAR_KEYWORD for a in arguments.values())
        unknown = (name for name in params.keys() - arguments.keys() if "__" not in name)
        for name in () if open_ended else sorted(unknown):
            hint = suggest(name, arguments) if arguments else "It takes none."
            raise UsageError(f"{method.name} has no parameter {name!r}. {hint}")
        if partial and any(a.default is a.empty for a in arguments.values()):
            return
    try:
        estimator = code.build(params)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except Exception as error:
        raise UsageError(f"{method.name} refuses its parameters. {describe(error)}") from error
