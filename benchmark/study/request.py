"""What a user asks for, checked."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, get_args

from benchmark.data.dataset import Task
from benchmark.data.own.roles import ColumnType, Roles
from benchmark.errors import UsageError
from benchmark.metrics import Metric
from benchmark.names import SchemeName

MOST_ROUNDS = 100_000

# What the user gave, under the name that they gave it, if any.
type Named = tuple[str | None, Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    """`splits` is a scheme's name, a splitter or positions. None means the default throughout."""

    datasets: tuple[Named, ...] = ()
    methods: tuple[Named, ...] = ()
    metrics: tuple[Metric, ...] = ()
    params: dict[str, Any] = field(default_factory=dict)
    grids: dict[str, Any] = field(default_factory=dict)
    raw: tuple[str, ...] = ()
    scale_target: tuple[str, ...] = ()
    roles: Roles = field(default_factory=Roles)
    roles_by_dataset: dict[str, Roles] = field(default_factory=dict)
    test: Any = None
    splits: Any = None
    split_repeats: bool = False
    folds: int | None = None
    rounds: int | None = None
    seed: int = 0
    tune: bool = False

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds, 1, MOST_ROUNDS)
        check_count("folds", self.folds, 2, MOST_ROUNDS)
        check_count("seed", self.seed, 0)
        every = self.roles, *self.roles_by_dataset.values()
        for roles in every:
            check_choice("task", roles.task, Task)
            for _, kind in roles.types:
                check_choice("a column's type", kind, ColumnType)
        name = self.splits if isinstance(self.splits, str | None) else "given"
        check_choice("splits", None if name == "given" else name, SchemeName)
        if self.folds and (name not in (None, "kfold") or self.test is not None):
            raise UsageError("--folds goes with --splits kfold alone.")
        if self.test is not None and name not in (None, "fixed"):
            raise UsageError("--test gives the split, so it cannot go with --splits.")
        if self.test is not None and len(self.datasets) > 1:
            raise UsageError("--test belongs to one dataset; a paper file can give one for each.")
        if any(roles.time for roles in every) and (
            self.folds or name in ("fixed", "fresh", "kfold")
        ):
            raise UsageError("--time splits forward in time, so it cannot go with random splits.")

    def roles_of(self, dataset: str) -> Roles:
        return self.roles_by_dataset.get(dataset, self.roles)


def check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    if value is not None and not (
        isinstance(value, Integral) and least <= int(value) <= (most or int(value))
    ):
        limit = f" to {most:,}" if most else ""
        raise UsageError(f"{name} must be a whole number from {least}{limit}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Any) -> None:
    if value is not None and value not in get_args(choices):
        raise UsageError(f"{name} must be one of {', '.join(get_args(choices))}; got {value!r}.")
