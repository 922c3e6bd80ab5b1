"""A report's content, free of any format. All its text is plain, and each format escapes it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

type Role = Literal["summary", "lead", "main", "detail"]


class Strong(str):
    """The best entry of a column."""


class Mark(str):
    """Text that stands for a `verdict`. On the page it is coloured, and links to any `anchor`."""

    verdict: str
    anchor: str

    @classmethod
    def of(cls, verdict: str, text: str = "", anchor: str = "") -> Mark:
        mark = cls(text or verdict)
        mark.verdict, mark.anchor = verdict, anchor
        return mark


class Column(NamedTuple):
    heading: str
    kind: Literal["name", "number", "text", "mark"] = "number"


class Group(NamedTuple):
    """Rows that belong together, such as one dataset's."""

    rows: list[list[str]]
    title: str = ""
    detail: str = ""
    notes: Sequence[str] = ()
    anchor: str = ""


class Table(NamedTuple):
    """With `footer`, the last row sums up the others."""

    columns: list[Column]
    groups: list[Group]
    footer: bool = False


class Section(NamedTuple):
    """A part of the report, with the names of its `figures`.

    A `summary` opens the files and closes the terminal's text, which leaves out any `detail`.
    """

    title: str
    paragraphs: Sequence[str] = ()
    table: Table | None = None
    points: Sequence[str] = ()
    level: int = 1
    role: Role = "main"
    figures: Sequence[str] = ()
    anchor: str = ""

    @property
    def has_text(self) -> bool:
        return bool(self.paragraphs or self.table or self.points)


def in_bands(widths: Sequence[float], room: float) -> list[list[int]]:
    """The columns of a table that is too wide, in even bands that each repeat the first."""
    for count in range(1, len(widths)):
        size = math.ceil((len(widths) - 1) / count)
        bands = [[0, *range(i, min(i + size, len(widths)))] for i in range(1, len(widths), size)]
        if size == 1 or all(sum(widths[i] for i in band) <= room for band in bands):
            return bands
    return [[0]]


def for_the_terminal(sections: list[Section]) -> list[Section]:
    return [
        section
        for role in ("lead", "main", "summary")
        for section in sections
        if section.role == role and section.has_text
    ]


def printable(text: str) -> str:
    """On one line, with no control character that a terminal or a parser might obey."""
    return "".join(character if character.isprintable() else " " for character in text)
