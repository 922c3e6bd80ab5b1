"""The commands that list what is built in, and that manage the data cache."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

KINDS = ("datasets", "methods", "metrics", "papers")


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    from tabulate import tabulate

    click.echo(tabulate(rows, headings))


@click.command("list")
@click.argument("kind", required=False, type=click.Choice(KINDS, case_sensitive=False))
def list_things(kind: str | None) -> None:
    """Show the built-in datasets, methods, metrics and papers."""
    from benchmark.data.builtin.cards import all_cards
    from benchmark.methods.registry import BUILT_IN
    from benchmark.metrics import METRICS
    from benchmark.papers import loader

    papers = [loader.load(loader.locate(name)) for name in loader.built_in()]
    tables: dict[str, tuple[list[str], list[list[Any]]]] = {
        "datasets": (
            ["Dataset", "Task", "Rows", "Features", "From", "Protocol"],
            [
                [c.name, c.task, c.rows, c.features, c.collection, c.paper]
                for c in all_cards().values()
            ],
        ),
        "methods": (
            ["Method", "Task", "Estimator"],
            [
                [method.name, task, method.reference.partition(":")[2]]
                for task, methods in BUILT_IN.items()
                for method in methods.values()
            ],
        ),
        "metrics": (
            ["Metric", "Task", "Best", "Needs"],
            [[m.name, m.task, m.best, m.needs] for m in METRICS.values()],
        ),
        "papers": (["Paper", "Title"], [[paper.name, paper.title] for paper in papers]),
    }
    for number, name in enumerate([kind] if kind else KINDS):
        if number:
            click.echo()
        _print_table(*tables[name])


@click.group()
def data() -> None:
    """Fetch datasets, add local copies, and see what is cached."""


@data.command("fetch")
@click.argument("names", nargs=-1, metavar="[NAME]...")
def fetch_data(names: tuple[str, ...]) -> None:
    """Download and check datasets; by default, all but the large ones."""
    from benchmark.cli.console import ConsoleObserver
    from benchmark.data.builtin import fetch
    from benchmark.data.builtin.cards import all_cards, find_card
    from benchmark.data.download import Downloader
    from benchmark.errors import DataError

    cards = [find_card(name) for name in names] or [c for c in all_cards().values() if not c.large]
    downloader, missing = Downloader(ConsoleObserver()), []
    for card in cards:
        try:
            fetch.load(card, downloader, insist_on_verified=True)
        except DataError as error:
            click.echo(str(error), err=True)
            missing.append(card.name)
    _print_table(["Dataset", "Status"], [[card.name, fetch.status(card)] for card in cards])
    if missing:
        raise DataError(f"Not fetched: {', '.join(missing)}.")


@data.command()
@click.argument("name")
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path)
)
def add(name: str, files: tuple[Path, ...]) -> None:
    """Check a local copy of a dataset and put it in the cache.

    Other datasets that the same file holds are added with it.
    """
    from benchmark.data.builtin import fetch
    from benchmark.data.builtin.cards import find_card

    names = [dataset.info.name for dataset in fetch.add(find_card(name), files)]
    _print_table(["Added", "Status"], [[name, fetch.status(find_card(name))] for name in names])


@data.command()
def status() -> None:
    """Show which datasets are at hand."""
    from benchmark.data.builtin import fetch
    from benchmark.data.builtin.cards import all_cards
    from benchmark.data.cache import Cache

    click.echo(f"Cache: {Cache().root}", err=True)
    _print_table(["Dataset", "Status"], [[c.name, fetch.status(c)] for c in all_cards().values()])
