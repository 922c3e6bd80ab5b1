"""Sections as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from benchmark.report.document import Section, Strong, Table, printable

_MARKUP = re.compile(r"[\\`*_|#~$&]|\](?=[(\[:])|^[-+]|(?<=^\d)[.)](?= )")


def render(sections: list[Section]) -> str:
    parts = []
    for section in (section for section in sections if section.has_text):
        parts.append(f"{'#' * section.level} {_escape(section.title)}")
        parts += [*map(_escape, section.paragraphs), _points(section.points)]
        parts += _groups(section.table) if section.table else []
    return "\n\n".join(filter(None, parts)) + "\n"


def _groups(table: Table) -> list[str]:
    headings = [_escape(column.heading) for column in table.columns]
    sides = ["right" if column.kind == "number" else "left" for column in table.columns]
    parts = []
    for group in table.groups:
        title = _escape(group.title).strip()
        rows = [[_entry(entry) for entry in row] for row in group.rows]
        parts += [
            ": ".join(filter(None, [title and f"**{title}**", _escape(group.detail)])),
            tabulate(rows, headings, "pipe", colalign=sides, disable_numparse=True),
            _points(group.notes),
        ]
    return parts


def _points(points: Sequence[str]) -> str:
    return "\n".join(f"- {_escape(point)}" for point in points)


def _entry(entry: str) -> str:
    text = entry if re.fullmatch(r"[-+\d.e±†]+", entry) else _escape(entry)
    return f"**{text.strip()}**" if isinstance(entry, Strong) else text


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).replace("<", "&lt;").replace(">", "&gt;")
