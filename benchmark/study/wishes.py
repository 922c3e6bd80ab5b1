"""What a user asks of single methods, checked against each before any work."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from benchmark.errors import UsageError
from benchmark.methods.choice import check_params, plain
from benchmark.methods.code import Grid, Params
from benchmark.methods.registry import Method
from benchmark.names import resolve
from benchmark.study.request import Request

MOST_SETTINGS = 10_000


@dataclass(frozen=True)
class Wish:
    params: Params = field(default_factory=dict)
    grid: Grid = field(default_factory=dict)
    raw: bool = False
    scale_target: bool = False


def wishes_by_method(request: Request, uses: list[tuple[Method, bool]]) -> dict[str, Wish]:
    """`uses` has each method of the run, and whether a paper sets it up."""
    names = {m.reference: m.name for m, _ in uses if m.own_code} | {m.name: m.name for m, _ in uses}

    def named(method: str) -> str:
        return names.get(method) or names[resolve(method, names, "method in this run")]

    def by_method(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for dotted, value in values.items():
            method, _, key = dotted.rpartition(".")
            if not (method and key):
                raise UsageError(f"A parameter is named METHOD.KEY, as in svr.C; got {dotted!r}.")
            found[named(method)][key.strip()] = value
        return found

    params = by_method(plain(request.params))
    grids = by_method({key: _values(key, values) for key, values in request.grids.items()})
    raw, scaled = set(map(named, request.raw)), set(map(named, request.scale_target))
    wishes = {n: Wish(params[n], grids[n], n in raw, n in scaled) for n in names.values()}
    for method, in_paper in uses:
        _check(method, wishes[method.name], in_paper)
    return wishes


def _values(key: str, given: Any) -> list[Any]:
    values = [] if isinstance(given, str) or not isinstance(given, Iterable) else given
    values = [plain({key: v})[key] for v, _ in zip(values, range(MOST_SETTINGS + 1), strict=False)]
    if not 1 < len(values) <= MOST_SETTINGS:
        raise UsageError(f"A grid needs 2 to {MOST_SETTINGS:,} values for {key}; --param sets one.")
    return values


def _check(method: Method, wish: Wish, in_paper: bool) -> None:
    for key in wish.params.keys() & wish.grid.keys():
        raise UsageError(f"{method.name}.{key} is given both a value and a grid.")
    if wish.raw and not method.own_code:
        raise UsageError(f"--raw is for your own methods; {method.name} needs prepared numbers.")
    first = wish.params | {key: values[0] for key, values in wish.grid.items()}
    if first or (method.own_code and not in_paper):
        others = ({key: value} for key, values in wish.grid.items() for value in values[1:20])
        for other in ({}, *others):
            check_params(method, first | other, partial=in_paper)
