"""How the lower layers tell a front end what is going on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

type Advance = Callable[[float], None]


class Observer:
    """Receives messages and progress. This one ignores them."""

    def message(self, text: str) -> None:
        """A line for the user."""

    def tables(self, render: Callable[[int, bool], str]) -> None:
        """The tables are ready, before any figure. `render` takes a width and whether to style."""

    @contextmanager
    def progress(
        self, label: str, total: int | None, unit: Literal["bytes", "trials"], work: float = 0
    ) -> Iterator[Advance]:
        """A task of `total` units. Call the result with the bytes read, or with a trial's work.

        `work` is the sum of the trials' estimated seconds, from which the time left follows.
        """
        yield lambda amount: None
