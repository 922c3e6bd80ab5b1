"""The options that several commands share, and how their text is read."""

import ast
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import click

from benchmark.names import SchemeName

_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}
_COUNT = click.IntRange(min=1)


class ListingCommand(click.Command):
    """Takes `--metric rmse mae` and `--grid a.x=1,2 a.y=3,4`, for which click has no form."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            option = spelled[-2] if len(spelled) > 1 and not word.startswith("-") else ""
            if (option == "--grid" and "=" in word) or (
                option == "--metric" and not Path(word).is_dir()
            ):
                spelled.append(option)
            spelled.append(word)
        return super().parse_args(ctx, spelled)


def make_single_option(*names: str, **attributes: Any) -> Callable[..., Any]:
    """Return an option that refuses a second, different value, where click would keep the last.

    It is for options that describe the data, where a user may mean one value for each dataset.
    """

    def get_single_value(ctx: click.Context, option: Any, values: tuple[Any, ...]) -> Any:
        for value in values:
            if value != values[0]:
                raise click.BadParameter(
                    f"it takes one value, but got {values[0]!r} and {value!r}."
                )
        return values[0] if values else None

    return click.option(*names, multiple=True, callback=get_single_value, **attributes)


def _build_unique_dict(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if values.setdefault(key, value) is not value and values[key] != value:
            raise click.BadParameter(
                f"{key} takes one value, but got {values[key]!r} and {value!r}."
            )
    return values


def _parse_params(ctx: click.Context, option: Any, given: tuple[str, ...]) -> dict[str, Any]:
    pairs = []
    for item in given:
        # A method's name may hold "=", but a key follows a dot and is an identifier.
        if not (match := re.fullmatch(r"(.+?\.\w+)\s*=\s*(.+)", item.strip())):
            raise click.BadParameter(f"write {item!r} as {option.metavar}, as in svr.C=10.")
        pairs.append((match[1], (_parse_list if option.name == "grid" else _parse_value)(match[2])))
    return _build_unique_dict(pairs)


def _parse_types(ctx: click.Context, option: Any, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [item.rpartition("=") for item in given]
    if not all(column for column, _, _ in pairs):
        raise click.BadParameter("write it as COLUMN=number, COLUMN=label or COLUMN=date.")
    return _build_unique_dict((column.strip(), kind.strip().lower()) for column, _, kind in pairs)


def _parse_list(text: str) -> list[Any]:
    with suppress(ValueError, SyntaxError):  # this keeps a tuple's commas
        values = ast.literal_eval(f"[{text}]")
        return values[0] if len(values) == 1 and isinstance(values[0], list) else values
    return [_parse_value(value.strip()) for value in text.split(",")]


def _parse_value(text: str) -> Any:
    if fraction := re.fullmatch(r"(\d+)/([1-9]\d*)", text):
        return int(fraction[1]) / int(fraction[2])
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return _WORDS.get(text.lower(), text)


def _together(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


# fmt: off
METHOD = "NAME|module:name|file.py:name"
metric = click.option("--metric", multiple=True, metavar="NAME ...",
                      help="One or more; the first ranks and tunes. See `bench list metrics`.")
spread = click.option("--spread", type=_choice("sd", "se"), default="sd",
                      help="What ± is in the leaderboard: the sd, or the standard error.")
splits = _together(
    click.option("--splits", type=_choice(*get_args(SchemeName)),
                 help="The paper's, a new one each round, repeated k-fold, or forward in time."),
    click.option("--folds", type=click.IntRange(min=2), help="For --splits kfold. Default: 10."),
    make_single_option("--test", metavar="FILE",
                       help="Test on this file, and train on all the dataset."),
)
table = _together(
    make_single_option("--target", metavar="COLUMN",
                       help="What to predict. Default: the last column."),
    make_single_option("--task", type=_choice("regression", "classification"),
                       help="Default: inferred from the target."),
    make_single_option("--group", metavar="COLUMN",
                       help="Keep each group on one side of every split."),
    make_single_option("--time", metavar="COLUMN", help="Split forward in time on this column."),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out."),
    click.option("--type", "types", multiple=True, metavar="COLUMN=number|label|date",
                 callback=_parse_types, help="Overrule a column's inferred type."),
    make_single_option("--header/--no-header", help="Whether a row names the columns."),
    click.option("--split-repeats", is_flag=True, help="Let copies of a row fall on both sides."),
    click.option("--seed", type=click.IntRange(min=0), default=0, help="Changes splits and fits."),
    metric,
)
methods = _together(
    click.option("--param", "params", multiple=True, metavar="METHOD.KEY=VALUE",
                 callback=_parse_params, help="Set an argument, which is then not tuned."),
    click.option("--grid", multiple=True, metavar="METHOD.KEY=V1,V2", callback=_parse_params,
                 help="Tune an argument inside each training set."),
    click.option("--raw", multiple=True, metavar="METHOD",
                 help="Give it the typed DataFrame, with its categories and gaps."),
    click.option("--scale-target", multiple=True, metavar="METHOD",
                 help="Fit it on the z-scored target."),
    click.option("--timeout", metavar="TIME", help="Limit for each trial, such as 10m."),
    click.option("--offline", is_flag=True, help="Never use the network."),
)
study = _together(
    click.option("--rounds", type=_COUNT, help="Default: the paper's, or 10 on your data."),
    click.option("--tune", is_flag=True, help="Search the paper's parameters again."),
    spread,
    click.option("--out", metavar="DIR", help="Default: a folder in results/runs."),
    click.option("--jobs", type=_COUNT, help="Trials at once. Default: all cores."),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on."),
    click.option("--dry-run", is_flag=True, help="List the trials and their likely cost."),
)
# fmt: on
