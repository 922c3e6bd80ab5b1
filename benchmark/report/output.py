"""Writing a run's folder, and the results that the Python API returns."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmark.analysis.findings import Findings
from benchmark.observer import Observer
from benchmark.report import sheets, wording
from benchmark.report.compose import compose
from benchmark.report.directory import OutputDirectory
from benchmark.report.document import Section
from benchmark.report.figures import update_figures
from benchmark.report.formats import html, latex, markdown, terminal
from benchmark.report.leaderboard import Spread, leaderboard_sections
from benchmark.study.record import EntryRecord


@dataclass(repr=False, frozen=True)
class Results:
    """The DataFrames have the columns of the CSV files of the same names in `folder`.

    `failures` counts the trials that failed or timed out, by (dataset, method, error).
    `unreached` and `refused` name the datasets that `reproduce` could not use.
    """

    trials: pd.DataFrame
    scores: pd.DataFrame
    summary: pd.DataFrame
    verdicts: pd.DataFrame
    variants: pd.DataFrame
    comparisons: pd.DataFrame
    folder: Path
    failures: dict[tuple[str, str, str], int]
    sections: list[Section]
    read_predictions: Callable[[], pd.DataFrame]
    unreached: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A line for each test row of each fit, read from the store when first asked for."""
        return self.read_predictions()

    def __repr__(self) -> str:
        return terminal.render(self.sections)

    def _repr_html_(self) -> str:
        return html.render_fragment(self.sections)


def write_report(
    findings: Findings,
    directory: OutputDirectory,
    observer: Observer,
    spread: Spread,
    redraw: bool,
    read_predictions: Callable[[], pd.DataFrame],
) -> Results:
    """Figures whose inputs are unchanged stay, unless `redraw`."""
    directory.check_report_files(
        wording.get_figure_prefix(chapter.paper, chapter.task) for chapter in findings.chapters
    )
    leaderboard = leaderboard_sections(findings, spread)
    sections = compose(findings, leaderboard)
    observer.tables(partial(terminal.render, sections))
    frames = {
        "trials": sheets.trials_sheet(findings),
        "scores": sheets.scores_sheet(findings),
        "summary": sheets.summary_sheet(findings),
        "verdicts": sheets.verdict_sheet(findings),
        "variants": sheets.variant_sheet(findings),
        "comparisons": sheets.comparison_sheet(findings),
    }
    for name, frame in frames.items():
        directory.write_file(f"{name}.csv", sheets.as_csv(frame))
    texts = {
        "manifest.json": json.dumps(_manifest(findings), indent=2) + "\n",
        "tables.md": markdown.render(sections),
        "tables.tex": latex.render(sections),
        "leaderboard.md": markdown.render(leaderboard),
        "leaderboard.tex": latex.render_fragment(leaderboard),
    }
    for name, text in texts.items():
        directory.write_file(name, text.encode())
    pictures = update_figures(findings, directory, redraw)
    page = html.render_page(sections, pictures, texts["manifest.json"])
    directory.write_file("report.html", page.encode())
    return Results(
        **frames,
        folder=directory.path,
        failures=_failures(findings),
        sections=sections,
        read_predictions=read_predictions,
    )


def _trials(findings: Findings) -> Iterator[tuple[str, EntryRecord, pd.DataFrame]]:
    for case in (case for chapter in findings.chapters for case in chapter.cases):
        for entry in case.scored.entries:
            for sample in entry.samples.values():
                yield case.record.data.name, entry.record, sample.trials


def _manifest(findings: Findings) -> dict[str, Any]:
    times = (trials["finished"].max() for *_, trials in _trials(findings) if len(trials))
    return findings.run.manifest | {"finished": max(times, default="")}


def _failures(findings: Findings) -> dict[tuple[str, str, str], int]:
    errors: dict[tuple[str, str], dict[str, str]] = {}
    for dataset, entry, trials in _trials(findings):
        bad = trials[trials["status"].isin(["failed", "timeout"])]
        if len(bad) and not entry.variant:  # that a variant breaks a method is a finding
            by_key = errors.setdefault((dataset, entry.method), {})
            by_key |= zip(bad["key"], bad["error"], strict=True)
    counts = {(*place, next(iter(found.values()))): len(found) for place, found in errors.items()}
    cases = findings.run.cases
    return counts | {
        (c.data.name, e.method, e.skipped): 1 for c in cases for e in c.entries if e.failed
    }
