"""How rounds map to rows: one class a scheme, with its inner folds and its kind of paired test."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from benchmark.data.dataset import Array, Dataset
from benchmark.engine.trial import Split
from benchmark.errors import UsageError
from benchmark.names import counted
from benchmark.study.record import Design, Pairing
from benchmark.study.shuffling import cuts, parts, shuffled

type Rows = tuple[Array, Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class Resampling:
    """A scheme gives `name`, `pairing`, `summary` and `rows`.

    Rows with one value in `groups` stay on one side. With `times`, inner folds go forward in time.
    """

    data: Dataset
    rounds: int
    seed: int = 0
    stratify: bool = False
    groups: Array | None = None
    times: Array | None = None

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def pairing(self) -> Pairing:
        return "overlapping"

    @property
    def summary(self) -> str:
        raise NotImplementedError

    def rows(self, index: int, random: Generator) -> Rows:
        """The training and the test rows of split number `index`."""
        raise NotImplementedError

    def split(self, round_: int, train_share: float = 1) -> Split:
        place = self._index(round_), train_share
        if place not in self._splits:
            random = np.random.default_rng(self._entropy(place[0]))
            train, test = self.rows(place[0], random)
            if train_share < 1:
                train = random.permutation(train)[: max(2, int(len(train) * train_share))]
            self._splits[place] = Split.of(train, test)
        return self._splits[place]

    def folds(
        self, round_: int, train: Array, count: int, shuffle: int = 0, most_rows: int | None = None
    ) -> tuple[Split, ...]:
        """Folds of a round's training rows for tuning, made as the round itself was."""
        if self.times is not None:
            order = train[np.argsort(self.times[train], kind="stable")]
            if most_rows and np.ptp(self.times[order[-most_rows:]]):
                order = order[-most_rows:]
            blocks = parts(order, self.times, count + 1)
            latest_first = range(len(blocks) - 1, 0, -1)
            return tuple(Split.of(np.concatenate(blocks[:k]), blocks[k]) for k in latest_first)
        random = np.random.default_rng([*self._entropy(self._index(round_)), shuffle + 1])
        order = self._shuffled(train, random, bool(self.data.info.classes))
        if self.groups is None or (most_rows and np.ptp(self.groups[order[:most_rows]])):
            order = order[:most_rows]
        blocks = parts(order, self.groups, count)
        return tuple(Split.of(*_leave_out(blocks, k)) for k in range(len(blocks)))

    def describe(self) -> Design:
        first = self.split(0)
        sizes = len(first.train), len(first.test)
        rounds = range(1 if self.is_one_split else self.rounds)
        fingerprint = "".join(self.split(round_).digest[:8] for round_ in rounds)
        return Design(self.name, self.summary, self.pairing, self.rounds, *sizes, fingerprint)

    @property
    def is_one_split(self) -> bool:
        """Whether rounds vary the seed alone."""
        return self.pairing == "rows"

    def at_most(self, rounds: int) -> int:
        """How many of the first `rounds` rounds it can give, whatever its own number."""
        return rounds

    def _index(self, round_: int) -> int:
        return 0 if self.is_one_split else round_

    def _entropy(self, index: int) -> list[int]:
        return [index, self.seed]

    def _shuffled(self, rows: Array, random: Generator, stratify: bool) -> Array:
        classes = self.data.y[rows] if stratify and self.data.info.classes else None
        groups = None if self.groups is None else self.groups[rows]
        return rows[shuffled(len(rows), classes, groups, random)]

    @cached_property
    def _pool(self) -> Array:
        """A stored split may use a row more than once, so its cases are what is divided anew."""
        if not self.data.stored_splits:
            return np.arange(len(self.data.y))
        return np.concatenate(self.data.splits[0])

    @cached_property
    def _splits(self) -> dict[tuple[int, float], Split]:
        return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Fresh(Resampling):
    """A random split each round, at the sizes of the data's own split if they have one."""

    train_fraction: float
    name = "fresh"

    @property
    def summary(self) -> str:
        return counted(self.rounds, "fresh split")

    def rows(self, index: int, random: Generator) -> Rows:
        order = self._shuffled(self._pool, random, self.stratify)
        size = int(len(order) * self.train_fraction)
        if self.data.stored_splits:
            size = len(self.data.splits[0][0])
        train, test = np.split(order, cuts(order, self.groups, np.array([size])))
        odd_row_out = self.groups is None and len(test) == len(train) + 1
        return train, test[:-1] if odd_row_out else test


class OneRandom(Fresh):
    """The first fresh split, in every round."""

    name, pairing = "fixed", "rows"

    @property
    def summary(self) -> str:
        return f"{counted(self.rounds, 'round')} on one split"


class Realisations(Fresh):
    """The splits that the data come with, and fresh ones when those run out."""

    name = "fixed"

    @property
    def summary(self) -> str:
        return counted(self.rounds, "round")

    def rows(self, index: int, random: Generator) -> Rows:
        if index >= self.data.stored_splits:
            return super().rows(index, random)
        return self.data.splits[index]

    def describe(self) -> Design:
        return replace(super().describe(), originals=min(self.rounds, self.data.stored_splits))


@dataclass(frozen=True, eq=False, kw_only=True)
class KFold(Resampling):
    """A round is one fold. After `count` rounds the rows are shuffled and divided again."""

    count: int
    name = "kfold"

    @property
    def summary(self) -> str:
        return f"{counted(self.rounds, 'round')} of {self.count}-fold cross-validation"

    def rows(self, index: int, random: Generator) -> Rows:
        repeat, fold = divmod(index, self.count)
        random = np.random.default_rng([repeat, self.seed])
        blocks = parts(self._shuffled(self._pool, random, self.stratify), self.groups, self.count)
        if len(blocks) < self.count:
            kind = "row" if self.groups is None else "group"
            raise UsageError(
                f"{self.data.info.name} has {counted(len(blocks), kind)}, too few for "
                f"{self.count} folds; give fewer with --folds."
            )
        return _leave_out(blocks, fold)


class Forward(Resampling):
    """Each round tests on the next stretch of time, and trains on all that came before it.

    Together the stretches are the later half of the rows, or a fifth for each of one or two rounds.
    """

    times: Array
    name = "forward"

    @property
    def pairing(self) -> Pairing:
        return "consecutive" if self.rounds > 1 else "rows"

    @property
    def summary(self) -> str:
        return f"{counted(self.rounds, 'round')} forward in time"

    def rows(self, index: int, random: Generator) -> Rows:
        train, test = np.concatenate(self._blocks[: index + 1]), self._blocks[index + 1]
        if self.groups is not None:
            test = test[~np.isin(self.groups[test], self.groups[train])]
        if not len(test):
            raise UsageError(
                f"In {self.data.info.name}, a stretch of time holds no new group to test on. "
                "Leave out --group to test on the same groups' future, or --time to test on others."
            )
        return train, test

    def at_most(self, rounds: int) -> int:
        return 1  # a later round trains on this one's future

    @cached_property
    def _blocks(self) -> list[Array]:
        order = self._pool[np.argsort(self.times[self._pool], kind="stable")]
        first = max(0.5, 1 - 0.2 * self.rounds)
        starts = (len(order) * np.linspace(first, 1, self.rounds + 1)[:-1]).round()
        if len(places := cuts(order, self.times, starts)) < self.rounds:
            raise UsageError(
                f"{self.data.info.name} has {counted(len(places) + 1, 'distinct time')}, too few "
                f"for {counted(self.rounds, 'round')} forward in time; give fewer with --rounds."
            )
        return np.split(order, places)


@dataclass(frozen=True, eq=False, kw_only=True)
class Given(Resampling):
    """Splits that the data, a file or the caller supply. With only one, rounds vary the seed."""

    splits: tuple[Rows, ...]
    label: str = "given"

    @property
    def name(self) -> str:
        return self.label

    @property
    def pairing(self) -> Pairing:
        if len(self.splits) == 1:
            return "rows"
        return "overlapping" if self.times is None else "consecutive"

    @property
    def summary(self) -> str:
        if self.is_one_split:
            return f"{counted(self.rounds, 'round')} on one given split"
        return counted(self.rounds, "given split")

    def rows(self, index: int, random: Generator) -> Rows:
        if index >= len(self.splits):
            raise UsageError(f"There are {len(self.splits)} given splits; ask for no more rounds.")
        return self.splits[index]

    def at_most(self, rounds: int) -> int:
        return rounds if self.is_one_split else min(rounds, len(self.splits))

    def describe(self) -> Design:
        return replace(super().describe(), known_rows=True)


def _leave_out(blocks: list[Array], k: int) -> Rows:
    return np.concatenate(blocks[:k] + blocks[k + 1 :]), blocks[k]
