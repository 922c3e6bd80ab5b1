"""Sections as HTML: a whole page that needs no network, or a fragment for a notebook."""

__lazy_modules__ = ["jinja2"]

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader

from benchmark.report.document import Mark, Section, Strong, for_the_terminal
from benchmark.report.figures import Picture


class Fold(NamedTuple):
    """A section that opens and closes, with those of a lower level inside it."""

    anchor: str
    section: Section
    inside: list[Section]


def render_page(sections: list[Section], pictures: Mapping[str, Picture], manifest: str) -> str:
    parts: list[list[Fold]] = []
    for number, section in enumerate(sections):
        drawn = any(name in pictures for name in section.figures)
        if section.role == "summary" or not (drawn or section.has_text):
            continue
        if section.level == 3:
            parts[-1][-1].inside.append(section)
            continue
        if section.level == 1 or not parts:
            parts.append([])
        parts[-1].append(Fold(f"part-{number}", section, []))
    return str(
        _templates()
        .get_template("page.html")
        .render(
            summaries=[section for section in sections if section.role == "summary"],
            parts=parts,
            pictures={n: (p.caption, b64encode(p.png).decode()) for n, p in pictures.items()},
            manifest=manifest,
        )
    )


def render_fragment(sections: list[Section]) -> str:
    macros = _templates().get_template("sections.html").module
    return "".join(macros.titled(section, {}) for section in for_the_terminal(sections))


@cache
def _templates() -> Any:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["strong"] = lambda entry: isinstance(entry, Strong)
    environment.tests["mark"] = lambda entry: isinstance(entry, Mark)
    return environment
