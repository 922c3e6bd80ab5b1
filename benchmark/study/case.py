"""A case: a dataset with its resampling, its metrics and its entries. A paper is optional."""

import hashlib
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from benchmark import units
from benchmark.data.dataset import Dataset
from benchmark.engine.preparation import encoded_width
from benchmark.engine.trial import Extra, Search, Split, Trial
from benchmark.errors import DataError
from benchmark.methods.code import Params
from benchmark.methods.costs import WORKER_BYTES, Cost
from benchmark.metrics import Metric, default_metric
from benchmark.papers.schema import Paper
from benchmark.study.entry import Entry
from benchmark.study.record import CaseRecord
from benchmark.study.resampling import Resampling

SEARCH_FOLDS = 3
SEARCH_ROWS = 4000
TRIAL_SECONDS = 0.003
DATA_COPIES = 4
LONGEST_DEFAULT_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class Case:
    """The first of `metrics` ranks and tunes. `lenders` run only so that `entries` can borrow.

    `evidence` is the fresh splits that verdicts need where `resampling` is one unknown split.
    `optional` names the methods that nobody asked for, which may be left out if they are slow.
    It `departs` from its paper if it splits the rows in another way.
    """

    resampling: Resampling
    metrics: tuple[Metric, ...]
    entries: tuple[Entry, ...]
    lenders: tuple[Entry, ...] = ()
    optional: frozenset[str] = frozenset()
    paper: Paper | None = None
    evidence: Resampling | None = None
    printed_rounds: int | None = None
    printed_on_one_split: bool = False
    departs: bool = False
    in_tables: bool = True
    notes: tuple[str, ...] = ()
    memory: float = float("inf")

    @property
    def data(self) -> Dataset:
        return self.resampling.data

    @property
    def criteria(self) -> tuple[Metric, ...]:
        """A method that cannot give what the leading metric needs is tuned by the default one."""
        return tuple(dict.fromkeys([self.metrics[0], default_metric(self.data.info.task)]))

    def within(self, memory: float) -> Case:
        """The same where a trial has `memory` bytes, with what would not fit marked as skipped."""
        case = replace(self, memory=memory)
        return replace(case, entries=tuple(map(case._skipped_if_costly, self.entries)))

    def trial(
        self,
        entry: Entry,
        resampling: Resampling,
        round_: int,
        repeat: int = 0,
        extra: Extra = "",
        fold: Split | None = None,
    ) -> Trial:
        """With `fold`, a trial of a paper's tuning, on that fold of the round's training rows."""
        params, search = entry.arguments_in(round_), None
        split = resampling.split(round_, entry.train_share)
        if entry.searches:
            if (place := (resampling, split.digest)) not in self._folds:
                folds = resampling.folds(round_, split.train, SEARCH_FOLDS, most_rows=SEARCH_ROWS)
                self._folds[place] = folds
            search = Search(entry.searched_arguments(), self._folds[place], self.criteria)
        digest = hashlib.sha256(f"{resampling.seed} {round_} {repeat}".encode()).digest()
        seed = int.from_bytes(digest[:4]) >> 1 if self.is_random(entry, params) else 0
        return Trial(
            self.data, entry.method.code, fold or split, params, seed, entry.preparation, search,
            extra, entry.method.name, self._resources(entry, params), *self._cost(entry, params),
        )  # fmt: skip

    def is_random(self, entry: Entry, params: Params) -> bool:
        searched = {name: values[-1] for name, values in entry.grid.items() if entry.searches}
        return entry.method.is_random(searched | params)

    def train_rows(self, entry: Entry) -> int:
        """The most that it trains on: forward in time, the last round has them."""
        return int(self._most_train_rows * entry.train_share)

    @property
    def seconds_a_round(self) -> float:
        return sum(self._cost(entry, entry.params_in(0)).seconds for entry in self.entries)

    def _skipped_if_costly(self, entry: Entry) -> Entry:
        seconds, memory = self._cost(entry, entry.params_in(0))
        seconds *= self.resampling.rounds
        if memory > self.memory:
            needed, free = units.gigabytes(memory), units.gigabytes(self.memory)
            return replace(entry, skipped=f"needs about {needed} of memory, and {free} is free")
        if entry.method.name in self.optional and seconds > LONGEST_DEFAULT_SECONDS:
            reason = f"would take about {units.duration(seconds)} on one core"
            return replace(entry, skipped=f"{reason}; name it with --method to run it")
        return entry

    def _cost(self, entry: Entry, params: Params) -> Cost:
        """Of a whole trial, with its search and its copies of the data."""
        if (place := (entry.method.name, repr(params), entry.searches)) not in self._costs:
            rows, classes = self.train_rows(entry), self.data.info.classes
            width = self._width(entry.preparation.most_labels)
            middle = {name: values[len(values) // 2] for name, values in entry.grid.items()}
            params = middle | params | self._resources(entry, params)
            seconds, memory = entry.method.cost(rows, width, params)
            if entry.searches:
                fold_rows = min(rows, SEARCH_ROWS) * (SEARCH_FOLDS - 1) // SEARCH_FOLDS
                fit = TRIAL_SECONDS + entry.method.cost(fold_rows, width, params).seconds
                seconds += SEARCH_FOLDS * entry.settings * fit
            self._costs[place] = Cost(
                TRIAL_SECONDS + seconds * (classes if classes > 2 else 1),
                WORKER_BYTES + memory + DATA_COPIES * 8 * self.data.info.rows * width,
            )
        return self._costs[place]

    def _resources(self, entry: Entry, params: Params) -> Params:
        resources = entry.method.resources(self.train_rows(entry), self.memory)
        return {name: value for name, value in resources.items() if name not in params}

    @cached_property
    def _most_train_rows(self) -> int:
        return len(self.resampling.split(self.resampling.rounds - 1).train)

    @cached_property
    def _width(self) -> Callable[[int], int]:
        return cache(partial(encoded_width, self.data))

    @cached_property
    def _costs(self) -> dict[tuple[str, str, bool], Cost]:
        return {}

    @cached_property
    def _folds(self) -> dict[tuple[Resampling, str], tuple[Split, ...]]:
        return {}


@dataclass(frozen=True)
class Unavailable:
    """A paper's dataset that is not run. `error` is None if it was left out for its size."""

    paper: Paper
    record: CaseRecord
    error: DataError | None = field(repr=False)
