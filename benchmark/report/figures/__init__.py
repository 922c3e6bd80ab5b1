"""Keeping the folder of figures up to date, drawing only those whose inputs have changed."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmark.analysis.findings import Findings
from benchmark.report.directory import (
    FIGURE_DIRECTORY,
    FIGURE_FORMATS,
    FIGURE_INDEX,
    OutputDirectory,
)
from benchmark.report.figures.plots import plots


class Picture(NamedTuple):
    caption: str
    png: bytes


def update_figures(
    findings: Findings, directory: OutputDirectory, redraw: bool
) -> dict[str, Picture]:
    """Draw the figures that are missing or out of date, or all if `redraw`, and delete the rest."""
    previous_digests = directory.read_figure_index()
    style = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    pictures, digests = {}, {}
    for plot in plots(findings):
        inputs = msgspec.msgpack.encode(plot, enc_hook=lambda array: array.tolist())
        digests[plot.name] = digest = hashlib.sha256(style + inputs).hexdigest()
        names = [f"{FIGURE_DIRECTORY}/{plot.name}.{suffix}" for suffix in FIGURE_FORMATS]
        files = [directory.path / name for name in names]
        if redraw or previous_digests.get(plot.name) != digest or not all(map(Path.exists, files)):
            from benchmark.report.figures.draw import draw  # matplotlib loads slowly

            directory.delete_file(FIGURE_INDEX)  # after an interruption it would be out of date
            for name, content in zip(names, draw(plot, FIGURE_FORMATS), strict=True):
                directory.write_file(name, content)
        pictures[plot.name] = Picture(plot.caption, files[0].read_bytes())
    for name in directory.list_figure_files():
        if Path(name).stem not in digests:
            directory.delete_file(name)
    directory.write_file(FIGURE_INDEX, json.dumps(digests, indent=1).encode())
    return pictures
