"""Sections as text for a terminal."""

from collections.abc import Sequence
from io import StringIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.report.document import (
    Column,
    Group,
    Section,
    Strong,
    for_the_terminal,
    in_bands,
    printable,
)

NARROWEST_TEXT = 14


def render(sections: list[Section], width: int = 80, styled: bool = False) -> str:
    """The best entry carries an asterisk, since a pipe loses the bold type."""
    console = Console(file=(stream := StringIO()), width=width, force_terminal=styled,
                      force_jupyter=False, color_system="standard" if styled else None)  # fmt: skip
    for section in for_the_terminal(sections):
        console.print(Text(printable(section.title), "bold underline"))
        for paragraph in section.paragraphs:
            console.print(Text(printable(paragraph)))
        _print_points(console, section.points)
        for group in section.table.groups if section.table else ():
            assert section.table
            console.print()
            for text, style in ((group.title, "bold"), (group.detail, "")):
                if text:
                    console.print(Text(printable(text), style))
            columns, group = _fitted(section.table.columns, group, width)
            widths = [2 + (w or NARROWEST_TEXT) for w in _widths(columns, group)]
            for number, band in enumerate(in_bands(widths, width + 2)):
                rows = [[row[i] for i in band] for row in group.rows]
                if number:
                    console.print()
                console.print(_table([columns[i] for i in band], group._replace(rows=rows)))
            _print_points(console, group.notes)
        console.print()
    return "\n".join(line.rstrip() for line in stream.getvalue().rstrip().splitlines())


def _print_points(console: Console, points: Sequence[str]) -> None:
    if points:
        grid = RichTable.grid(padding=(0, 1))
        grid.add_column()
        grid.add_column(overflow="fold")
        for point in points:
            grid.add_row("-", Text(printable(point)))
        console.print(grid)


def _fitted(columns: list[Column], group: Group, width: int) -> tuple[list[Column], Group]:
    """A last column of text goes under the table if the others leave it too little room."""
    widths = _widths(columns, group)
    if columns[-1].kind != "text" or None in widths[:-1]:
        return columns, group
    room = width - sum(2 + (used or 0) for used in widths[:-1])
    words = [len(word) for row in group.rows for word in row[-1].split()]
    if words and room >= max(NARROWEST_TEXT, min(max(words), 2 * NARROWEST_TEXT)):
        return columns, group
    moved = [f"{row[0]}: {row[-1]}" for row in group.rows if row[-1]]
    rows = [row[:-1] for row in group.rows]
    return columns[:-1], group._replace(rows=rows, notes=[*moved, *group.notes])


def _widths(columns: list[Column], group: Group) -> list[int | None]:
    return [_width(column, [row[i] for row in group.rows]) for i, column in enumerate(columns)]


def _width(column: Column, entries: list[str]) -> int | None:
    """A fixed width keeps figures whole, and lets their headings wrap."""
    widest = max(*(len(_entry(e)) for e in entries), *map(len, column.heading.split()), 1)
    return {"text": None, "name": min(widest, 17)}.get(column.kind, widest)


def _table(columns: list[Column], group: Group) -> RichTable:
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for i, column in enumerate(columns):
        table.add_column(
            Text(printable(column.heading)),
            justify="right" if column.kind == "number" else "left",
            width=_width(column, [row[i] for row in group.rows]),
            overflow="fold",
        )
    for row in group.rows:
        table.add_row(*map(_entry, row))
    return table


def _entry(entry: str) -> Text:
    return Text(f"*{entry}", "bold") if isinstance(entry, Strong) else Text(printable(entry))
