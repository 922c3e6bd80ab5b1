"""An entry, which is one table row: a method with its preparation, parameters and tuning."""

import hashlib
from copy import replace
from dataclasses import dataclass, field
from math import prod
from typing import Any, Self

from benchmark import units
from benchmark.engine.preparation import Preparation
from benchmark.errors import UsageError
from benchmark.methods.code import Grid, Params
from benchmark.methods.registry import Method
from benchmark.papers.schema import Paper, TuningName, Variant
from benchmark.study.wishes import MOST_SETTINGS, Wish


@dataclass(frozen=True, kw_only=True)
class Entry:
    """`params` are settled. The others come from a `grid`, by `tuning`, or are borrowed.

    `chosen` holds those others once a paper's tuning has run: for each round, or once for all.
    `shown` names the parameters that the table gives, and `changed` means that they are not the
    paper's. `skipped` says why it does not run. The estimator gets each value times its `factors`,
    so that the rest can be in a paper's own terms. `setting` tells a variant's entries apart.
    """

    method: Method
    params: Params
    preparation: Preparation
    grid: Grid = field(default_factory=dict)
    tuning: TuningName = "inside"
    factors: dict[str, float] = field(default_factory=dict)
    borrow: dict[str, str] = field(default_factory=dict)
    chosen: tuple[Params, ...] = ({},)
    train_share: float = 1.0
    shown: tuple[str, ...] = ()
    changed: bool = False
    tuned_by_lender: bool = False
    skipped: str = ""
    variant: str = ""
    setting: str = ""
    wish: Wish = field(default_factory=Wish)

    def __post_init__(self) -> None:
        if self.settings > MOST_SETTINGS:
            raise UsageError(
                f"{self.method.name}'s grid has {self.settings:,} settings; the limit is "
                f"{MOST_SETTINGS:,}."
            )

    @classmethod
    def by_default(cls, method: Method, wish: Wish, variance: float, rows: int) -> Self:
        """As it runs where no paper gives its parameters, on inputs of that total `variance`."""
        grid = method.search(variance, rows)
        grid = {name: values for name, values in grid.items() if name not in wish.params}
        params = {name: value for name, value in method.params.items() if name not in grid}
        target = "zscore" if method.scale_target or wish.scale_target else "none"
        return cls(
            method=method,
            params=params | wish.params,
            preparation=Preparation(target=target, raw=wish.raw, most_labels=method.most_labels),
            grid=grid | wish.grid,
            shown=tuple(wish.params),
            wish=wish,
        )

    @classmethod
    def of_paper(
        cls, paper: Paper, dataset: str, method: Method, wishes: dict[str, Wish], tune: bool
    ) -> Self:
        """`wishes` are by method, since a lender's count too."""
        declared, row = paper.method(method.name), paper.dataset(dataset).row(method.name)
        assert declared
        wish = wishes.get(method.name, Wish())
        own = wish.params
        setting = method.params | declared.params | row.params | row.tuned
        settled = {*own, *(() if tune and paper.protocol.retune_printed else row.params)}
        recorded = set() if tune else set(row.tuned)
        grid = declared.grid if row.grid is None else row.grid
        grid = {name: values for name, values in grid.items() if name not in settled | recorded}
        borrow = {
            name: lender
            for name, lender in declared.borrow.items()
            if name not in settled
            and (name not in recorded or name in wishes.get(lender, Wish()).params)
        }
        target = paper.protocol.target_scaling
        if wish.grid:  # searched inside each trial, in place of the paper's search
            grid, borrow = wish.grid, {k: v for k, v in borrow.items() if k not in wish.grid}
        as_printed = all(item in _times(setting, declared.factors).items() for item in own.items())
        return cls(
            method=method,
            params=setting | own,
            preparation=Preparation(
                declared.scaling,
                "zscore" if declared.scale_target or wish.scale_target else target,
                raw=wish.raw,
                most_labels=method.most_labels,
            ),
            grid={name: values for name, values in grid.items() if name not in borrow},
            tuning="inside" if wish.grid else paper.protocol.tuning,
            factors={
                k: factor for k, factor in declared.factors.items() if k not in own | wish.grid
            },
            borrow=borrow,
            train_share=row.train_share,
            shown=(*row.params, *borrow, *row.tuned, *grid, *own),
            changed=not as_printed or bool(wish.grid or wish.raw or wish.scale_target),
            wish=wish,
        )

    @property
    def settings(self) -> int:
        return prod(map(len, self.grid.values()))

    @property
    def version(self) -> str:
        """A digest of its code and of what the user asked of it, whatever the dataset."""
        return hashlib.sha256(f"{self.method.code.digest} {self.wish}".encode()).hexdigest()[:16]

    @property
    def searches(self) -> bool:
        """Whether each trial tunes for itself."""
        return bool(self.grid) and self.tuning == "inside"

    @property
    def is_tuned_by_paper(self) -> bool:
        """Whether a paper's tuning pass, and not each trial, chooses any of its hyperparameters."""
        return self.tuned_by_lender or bool(self.grid and not self.searches)

    def params_in(self, round_: int) -> Params:
        params = self.params | self.chosen[round_ if round_ < len(self.chosen) else 0]
        return {k: v for k, v in params.items() if not (self.searches and k in self.grid)}

    def arguments_in(self, round_: int) -> Params:
        return _times(self.params_in(round_), self.factors)

    def searched_arguments(self) -> Grid:
        return {
            k: [_times({k: v}, self.factors)[k] for v in values] for k, values in self.grid.items()
        }

    def but(self, params: Params, **changes: Any) -> Entry:
        """The same with `params` settled, as a variant, a claim or a figure needs."""

        def without(values: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if name not in params}

        settled = replace(
            self,
            params=self.params | params,
            grid=without(self.grid),
            chosen=tuple(map(without, self.chosen)),
            shown=(*self.shown, *params),
        )
        return replace(settled, **changes)

    def under(self, variant: Variant, grid: Grid) -> list[Entry]:
        """An entry for each of the variant's settings. `grid` is what it may tune."""
        preparation = self.preparation._replace(
            inputs=variant.scaling or self.preparation.inputs,
            test_by_itself=variant.scale_test_by_itself,
        )
        factors = {k: self.factors.get(k, 1) * factor for k, factor in variant.factors.items()}
        entry = replace(
            self, preparation=preparation, factors=self.factors | factors, variant=variant.name
        )
        if unset := factors.keys() - self.params_in(0).keys() - self.grid.keys():
            raise UsageError(
                f"variants[{variant.name}].factors: {self.method.name} is given no {unset.pop()}."
            )
        if variant.tuning:
            entry = replace(entry, grid=grid, tuning=variant.tuning)
        return [
            entry.but(variant.params | setting, setting=units.parameters(setting, {}))
            for setting in variant.settings or [{}]
        ]

    def describe_params(self, paper: Paper | None, dataset: str) -> str:
        declared = paper.method(self.method.name) if paper else None
        symbols, params = dict(declared.symbols) if declared else {}, self.params_in(0)
        for name in declared.factors.keys() - self.factors.keys() if declared else ():
            symbols.pop(name, None)  # the user gave the estimator's value, not the paper's
        text = units.parameters({key: params[key] for key in self.shown if key in params}, symbols)
        if self.searches or not (paper and self.grid.keys() & self.chosen[0].keys()):
            return text
        row = paper.dataset(dataset).row(self.method.name)
        for kind, values in (("printed", row.params), ("recorded", row.tuned)):
            if before := {key: value for key, value in values.items() if key in self.grid}:
                text += f" ({kind}: {units.parameters(before, symbols)})"
        return f"tuned: {text}"


def _times(params: Params, factors: dict[str, float]) -> Params:
    return {key: value * factors[key] if key in factors else value for key, value in params.items()}
