"""The commands that fit or report: run, reproduce, report and predict."""

import shlex
import sys
from typing import Any

import click

from benchmark import units
from benchmark.cli import options
from benchmark.cli.options import METHOD, ListingCommand, make_single_option
from benchmark.names import counted


@click.command(cls=ListingCommand)
@click.option(
    "--dataset", "datasets", multiple=True, required=True,
    metavar="NAME|FILE|openml:ID|openml-task:ID", help="May be repeated.",
)  # fmt: skip
@click.option(
    "--method", "methods", multiple=True, metavar=METHOD,
    help="May be repeated. Default: the paper's methods, or all on your data.",
)  # fmt: skip
@options.splits
@options.table
@options.methods
@options.study
def run(**given: Any) -> None:
    """Compare methods on built-in datasets or on your own."""
    from benchmark import api

    _conclude(api.run(**given, **_front_end()))


@click.command(cls=ListingCommand)
@click.argument("papers", nargs=-1, metavar="[PAPER|FILE.toml]...")
@click.option("--dataset", "datasets", multiple=True, metavar="NAME", help="Only these datasets.")
@click.option("--method", "methods", multiple=True, metavar=METHOD, help="A further row.")
@click.option("--large", is_flag=True, help="Include the large datasets, which take hours.")
@click.option("--strict", is_flag=True, help="Exit with 1 if a dataset cannot be reached.")
@options.methods
@options.study
def reproduce(strict: bool, **given: Any) -> None:
    """Run papers and give a verdict on each printed score."""
    from benchmark import api

    _conclude(api.reproduce(**given, **_front_end()), strict)


@click.command(cls=ListingCommand)
@click.argument("folder", nargs=-1, required=True, metavar="DIR...")
@click.option("--out", metavar="DIR", help="Where to write. Default: the one DIR.")
@options.metric
@options.spread
def report(**given: Any) -> None:
    """Draw a run's tables, figures and page again, or join runs, fitting nothing."""
    from benchmark import api

    _conclude(api.redraw(**given, observer=_front_end()["observer"]))


@click.command(cls=ListingCommand)
@make_single_option("--dataset", required=True, metavar="FILE", help="The rows to learn from.")
@make_single_option("--method", required=True, metavar=METHOD)
@make_single_option("--input", required=True, metavar="FILE", help="The rows to predict.")
@options.table
@options.methods
def predict(**given: Any) -> None:
    """Fit on all rows, and print the input as CSV with the prediction as its last column."""
    from benchmark import api
    from benchmark.report.sheets import as_csv

    table = api.predict(**given, observer=_front_end()["observer"])
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    click.echo(as_csv(table).decode(), nl=False)


def _front_end() -> dict[str, Any]:
    from benchmark.cli.console import ConsoleObserver

    return {"observer": ConsoleObserver(), "command": shlex.join(["bench", *sys.argv[1:]])}


def _conclude(results: Any, strict: bool = False) -> None:
    from benchmark.report.output import Results

    if not isinstance(results, Results):
        return _print_estimate(results)
    lines = [f"Report, with the assumptions behind it: {results.folder / 'report.html'}"]
    for (dataset, method, error), count in results.failures.items():
        lines.append(f"Failed: {counted(count, 'trial')} of {method} on {dataset}: {error}")
    for names, why in (
        (results.unreached, "could not be reached"),
        (results.refused, "were refused"),
    ):
        if names:
            lines.append(f"Not run, as their data {why}: {', '.join(names)}.")
    click.echo("\n".join(lines), err=True)
    if results.failures or results.refused or (strict and results.unreached):
        sys.exit(1)


def _print_estimate(plan: Any) -> None:
    from tabulate import tabulate

    rows = [
        [*names, *((units.duration(seconds), units.gigabytes(size)) if size else ("", ""))]
        for *names, seconds, size in plan.itertuples(index=False)
    ]
    headings = ["Dataset", "Method", "Pass", "Trials", "Stored", "Core time", "Memory"]
    click.echo(tabulate(rows, headings))
