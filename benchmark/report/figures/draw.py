"""Drawing plots with matplotlib. Shape or line style repeats whatever colour says."""

import io
import math
import warnings
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from benchmark.analysis import verdicts
from benchmark.report.figures import error_painters
from benchmark.report.figures.plots import Plot
from benchmark.report.figures.style import BLUE, GREY, ORANGE, STYLE, short

DPI = 130
DOTS = {"linestyle": "none", "markersize": 6, "zorder": 3, "clip_on": False}
PRINTED: dict[str, dict[str, Any]] = {
    "printed, reproduced": {"marker": "o", "color": "black", "markerfacecolor": "white"},
    "printed, not reproduced": {"marker": "X", "color": ORANGE, "markersize": 8},
    "printed, inconclusive": {"marker": "^", "color": GREY},
}


def draw(plot: Plot, formats: Sequence[str]) -> list[bytes]:
    """The figure in each format, with no date in it, so that equal inputs give equal files."""
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure, axes = _grid(plot)
        for panel, (title, axis, content) in zip(axes, plot.panels, strict=True):
            _PAINTERS[plot.kind](panel, content, axis)
            np.ravel(panel)[0].set_title(title, loc="left")
        entries: dict[str, Any] = {}
        for each in figure.axes:
            handles, names = each.get_legend_handles_labels()
            entries |= zip(names, handles, strict=True)
        if entries:
            place: Any = "outside upper center" if figure.get_layout_engine() else "upper center"
            figure.legend(entries.values(), entries, loc=place, ncols=5)
        files = []
        for form in formats:
            metadata = {"CreationDate": None} if form == "pdf" else {"Software": None}
            figure.savefig(stream := io.BytesIO(), format=form, dpi=DPI, metadata=metadata)
            figure.set_layout_engine("none")  # the first format has settled the layout
            files.append(stream.getvalue())
        return files


def _grid(plot: Plot) -> tuple[Figure, list[Any]]:
    count = len(plot.panels)
    if plot.kind == "miss":  # laid out by hand, which is much quicker for so many
        height = 1.15 + 0.45 * len(plot.panels[0][2][1])
        figure = Figure((4.6, height))
        return figure, [figure.add_axes((0.03, 0.45 / height, 0.94, 1 - 1 / height))]
    if across := {"curve": 2, "amounts": 2, "classes": 3}.get(plot.kind):
        figure = Figure((2 + 3 * across, 2.8 * count + 0.3), layout="constrained")
        return figure, list(figure.subplots(count, across, squeeze=False))
    columns = 1 if count == 1 else 2 if count in (2, 4) or plot.kind == "time" else 3
    rows = math.ceil(count / columns)
    if plot.kind in ("verdicts", "scores"):
        height = 0.9 + 0.24 * max(len(content) for *_, content in plot.panels)
    elif plot.kind == "ranks":
        height = 1.2 + 0.2 * len(plot.panels[0][2][0])
    else:
        height = 4.6 if plot.kind == "boundary" else 2.8
    figure = Figure(((6.5, 8, 10.5)[columns - 1], height * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def _name_rows(axes: Any, rows: list[Any], axis: str) -> None:
    names = [short(name) for name, *_ in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=axis)
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="#e8e8e8")
    axes.set_axisbelow(True)


def _limit(axes: Any, anchors: list[float], lows: list[float], highs: list[float]) -> None:
    """Keep one wild method from flattening the rest; an arrow marks what runs off the axis."""
    reach = max(np.ptp(anchors), 3 * np.median(np.subtract(highs, lows))) or 1e-3
    left, right = max(min(lows), min(anchors) - reach), min(max(highs), max(anchors) + reach)
    left, right = min(left, *anchors), max(right, *anchors)
    margin = 0.06 * (right - left) or reach
    axes.set_xlim(left - margin, right + margin)
    for row, (low, high) in enumerate(zip(lows, highs, strict=True)):
        if low < left - margin:
            axes.plot(left - margin, row, marker="<", color=BLUE, **DOTS)
        if high > right + margin:
            axes.plot(right + margin, row, marker=">", color=BLUE, **DOTS)


def _verdicts(axes: Any, rows: list[Any], axis: str) -> None:
    _, printed, centres, lows, highs, outcomes = map(np.array, zip(*rows, strict=True))
    places = np.arange(len(rows))
    _intervals(axes, places, centres, lows, highs)
    kinds = [[verdicts.REPRODUCED], [verdicts.BETTER, verdicts.WORSE], [verdicts.INCONCLUSIVE]]
    for (label, style), kind in zip(PRINTED.items(), kinds, strict=True):
        if (chosen := np.isin(outcomes, kind)).any():
            axes.plot(printed[chosen], places[chosen], label=label, **(DOTS | style))
    decided = centres[outcomes != verdicts.INCONCLUSIVE]
    _limit(axes, [*printed, *decided], list(lows), list(highs))
    _name_rows(axes, rows, axis)


def _intervals(axes: Any, places: Any, centres: Any, lows: Any, highs: Any) -> None:
    axes.hlines(places, lows, highs, color=BLUE, linewidth=2.5, label="95 % interval", zorder=2)
    axes.plot(centres, places, "|", color=BLUE, ms=11, markeredgewidth=2, label="our mean")


def _miss(axes: Any, content: Any, axis: str) -> None:
    """Each row's name goes above it, so that the picture stays narrow enough for a phone."""
    printed, rows = content
    names, splits, centres, lows, highs = zip(*rows, strict=True)
    for row, (name, scores) in enumerate(zip(names, splits, strict=True)):
        scatter = np.resize([-0.1, 0.05, -0.05, 0.1, 0], len(scores))
        axes.plot(scores, row + scatter, ".", color="#b0b0b0", ms=3.5, zorder=1)
        paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.85}
        axes.text(0, row - 0.27, name, transform=axes.get_yaxis_transform(), bbox=paper)
    _intervals(axes, range(len(rows)), centres, lows, highs)
    axes.axvline(printed, color=ORANGE, linestyle="--", label="printed")
    ends = [printed, *lows, *highs, *np.percentile(np.concatenate(splits), [5, 95])]
    left, right = (end(np.compress(np.isfinite(ends), ends)) for end in (min, max))
    reach = 3 * (max(printed, highs[0]) - min(printed, lows[0]))  # a wild variant runs off the axis
    left, right = (
        max(left, min(printed, lows[0]) - reach),
        min(right, max(printed, highs[0]) + reach),
    )
    margin = 0.06 * (right - left) or 1e-3
    axes.set(xlim=(left - margin, right + margin), ylim=(len(rows) - 0.6, -0.7), yticks=[])
    axes.set_xlabel(axis)
    axes.locator_params(axis="x", nbins=5)
    axes.spines["left"].set_visible(False)


def _scores(axes: Any, rows: list[Any], axis: str) -> None:
    low, lower, middle, upper, high = np.transpose(
        [np.percentile(scores, [0, 25, 50, 75, 100]) for _, scores, _ in rows]
    )
    places = np.arange(len(rows))
    axes.hlines(places, low, high, color=BLUE, linewidth=1)
    axes.barh(places, upper - lower, 0.5, lower, color="#b8d8ec", edgecolor=BLUE, zorder=2)
    axes.plot(middle, places, "|", color=BLUE, markersize=11, markeredgewidth=2, label="our median")
    printed = {row: value for row, (_, _, value) in enumerate(rows) if value is not None}
    if printed:
        style = DOTS | PRINTED["printed, reproduced"]
        axes.plot(list(printed.values()), list(printed), label="printed mean", **style)
    _limit(axes, [*middle, *printed.values()], list(low), list(high))
    _name_rows(axes, rows, axis)


def _ranks(axes: Any, content: Any, axis: str) -> None:
    """Demšar's critical-difference diagram, with a line for each method."""
    ranks, critical = content
    values = [rank for _, rank in ranks]
    reached, bars = 0, 0
    for first, rank in enumerate(values):
        last = max(i for i, other in enumerate(values) if other - rank < critical)
        if last > max(first, reached):
            reached, bars = last, bars + 1
            axes.plot([rank, values[last]], [-0.5 - 0.4 * bars] * 2, color="black", linewidth=3.5)
    axes.vlines(values, -0.5 - 0.4 * bars, range(len(values)), color=GREY, linewidth=0.6)
    axes.plot(values, range(len(values)), marker="o", color=BLUE, **DOTS)
    _name_rows(axes, ranks, f"{axis} (1 is best); critical difference {critical:.2f}")
    axes.set(xlim=(0.8, len(values) + 0.2), ylim=(len(values) - 0.4, -1 - 0.4 * bars))
    axes.set_xticks(range(1, len(values) + 1))


def _sweep(axes: Any, lines: dict[str, Any], axis: str) -> None:
    styles = cycle([("o-", BLUE), ("s--", ORANGE), ("^:", GREY), ("D-.", "black")])
    for (label, points), (form, colour) in zip(lines.items(), styles, strict=False):
        sizes, means, spreads = zip(*sorted(points), strict=True)
        axes.errorbar(sizes, means, spreads, fmt=form, color=colour, capsize=2, ms=4, label=label)
    axes.set(xlabel="Free parameters", ylabel=axis)


def _curve(pair: Any, arrays: dict[str, Any], axis: str) -> None:
    fit, basis = pair
    fit.plot(arrays["X"], arrays["y"], ".", color="#999999", ms=3, label="training points")
    fit.plot(arrays["axes"], arrays["output"], color="black", label="prediction")
    fit.set(xlabel="x", ylabel="y")
    styles = zip(cycle([BLUE, ORANGE, "black"]), cycle(["-", "--", ":", "-."]), strict=False)
    for values, (colour, line) in zip(np.transpose(arrays.get("basis", [])), styles, strict=False):
        basis.plot(arrays["axes"], values, line, color=colour)
    basis.set_title("Basis functions", loc="left")
    basis.set(xlabel="x", visible="basis" in arrays)


def _boundary(axes: Any, arrays: dict[str, Any], axis: str) -> None:
    x, y = arrays["axes"].T
    styles = [("o", BLUE, "none"), ("^", ORANGE, ORANGE)]
    for number, (label, style) in enumerate(zip(np.unique(arrays["y"]), styles, strict=False)):
        marker, colour, face = style
        points = arrays["X"][arrays["y"] == label].T
        axes.plot(*points, marker, color=colour, mfc=face, ms=4, label=f"class {number}")
    output = arrays["output"].reshape(len(y), len(x))
    axes.contour(x, y, output, [1e-12], colors="black", linewidths=1.8)
    axes.plot([], [], color="black", label="boundary")
    for centre, radii in zip(arrays.get("centres", []), arrays.get("radii", []), strict=True):
        axes.add_patch(Ellipse(centre, *2 * radii, fill=False, linestyle="--", color=GREY))
        axes.plot(*centre, "P", color="black", ms=9, mec="white", label="unit centre")
    axes.margins(0.03)
    axes.use_sticky_edges = False
    axes.set(xlabel="feature 1", ylabel="feature 2")


_PAINTERS = {
    "verdicts": _verdicts,
    "miss": _miss,
    "scores": _scores,
    "ranks": _ranks,
    "sweep": _sweep,
    "curve": _curve,
    "boundary": _boundary,
    "amounts": error_painters.amounts,
    "classes": error_painters.classes,
    "time": error_painters.time,
}
