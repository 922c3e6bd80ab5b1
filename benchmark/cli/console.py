"""Tables to stdout; messages and progress to stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from benchmark import units
from benchmark.observer import Advance, Observer

LOG_SECONDS = 15


class ConsoleObserver(Observer):
    def message(self, text: str) -> None:
        click.echo(text, err=True)

    def tables(self, render: Callable[[int, bool], str]) -> None:
        terminal = sys.stdout.isatty()
        click.echo(render(max(80, Console().width) if terminal else 80, terminal))

    @contextmanager
    def progress(
        self, label: str, total: int | None, unit: str, work: float = 0
    ) -> Iterator[Advance]:
        """A bar on a terminal; in a log, a line now and then."""
        console, work = Console(stderr=True), work or total or 0
        columns = TextColumn(label, markup=False), BarColumn(), TextColumn("{task.description}")
        started = logged = time.monotonic()
        done, steps = 0.0, 0
        with Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as bar:
            task = bar.add_task("starting", total=work or None)

            def advance(amount: float) -> None:
                nonlocal done, steps, logged
                done, steps, now = done + amount, steps + 1, time.monotonic()
                text = f"{done / 1e6:.1f} MB" if unit == "bytes" else f"{steps:,}/{total:,}"
                if 0 < done < work:
                    text += f", about {units.duration((now - started) * (work / done - 1))} left"
                bar.update(task, completed=done, description=text)
                if not console.is_terminal and now - logged > LOG_SECONDS:
                    logged = now
                    self.message(f"{label}: {text}")

            yield advance
