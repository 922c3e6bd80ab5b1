"""Painting predictions against the truth, and scores against time."""

from itertools import cycle
from typing import Any

import numpy as np

from benchmark.report.figures.style import BLUE, GREY, ORANGE, short

_DOTS = {"linestyle": "none", "marker": ".", "markersize": 3, "alpha": 0.5, "rasterized": True}


def amounts(pair: Any, content: dict[str, Any], target: str) -> None:
    (fit, residuals), truth, values = pair, content["truth"], content["values"]
    fit.plot(truth, values, color=BLUE, **_DOTS)
    fit.axline((truth.mean(),) * 2, slope=1, color="black", linewidth=0.8)
    fit.set(xlabel=f"True {short(target)}", ylabel="Predicted")
    residuals.plot(values, truth - values, color=BLUE, **_DOTS)
    residuals.axhline(0, color="black", linewidth=0.8)
    residuals.set(xlabel="Predicted", ylabel="True less predicted")
    for axes in pair:
        axes.locator_params(nbins=4)


def classes(trio: Any, content: dict[str, Any], target: str) -> None:
    matrix, roc, calibration = trio
    counts, labels = content["confusion"], [short(label, 12) for label in content["labels"]]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    size = 9 if len(labels) < 6 else 6
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        matrix.text(column, row, count, ha="center", va="center", color=ink, fontsize=size)
    matrix.set_xticks(range(len(labels)), labels, rotation=90 * (len("".join(labels)) > 24))
    matrix.set_yticks(range(len(labels)), labels)
    matrix.set(xlabel="Predicted", ylabel=f"True {short(target)}")

    styles = zip(cycle([BLUE, ORANGE, "black"]), cycle(["-", "--", ":", "-."]), strict=False)
    for (label, rates), (colour, line) in zip(content.get("roc", {}).items(), styles, strict=False):
        roc.plot(*rates, line, color=colour, gid=short(label, 12))
    if roc.lines:
        roc.legend(roc.lines, [line.get_gid() for line in roc.lines], loc="lower right", fontsize=7)
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    if "calibration" in content:
        calibration.plot(*content["calibration"], "o-", color=BLUE, ms=4)
    event = short(content.get("event", "a class"))
    calibration.set(xlabel=f"Probability of {event}", ylabel="How often it was so")
    for axes, key, lack in ((roc, "roc", "scores"), (calibration, "calibration", "probabilities")):
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        if key in content:
            axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
        else:
            axes.set_axis_off()
            axes.text(0.5, 0.5, f"It gives no {lack}.", ha="center", color=GREY)


def time(axes: Any, points: list[tuple[str, float, float]], axis: str) -> None:
    """Numbers stand in for names, which would overlap."""
    for number, (label, seconds, score) in enumerate(points, start=1):
        key = f"{number} {short(label)}"
        axes.plot(seconds, score, "o", ms=4, color=BLUE)
        axes.annotate(number, (seconds, score), (3, 3), textcoords="offset points", size=8)
        axes.text(1.02, 1 - number / max(13, len(points)), key, transform=axes.transAxes, size=8)
    axes.set(xscale="log", xlabel="Seconds for a fit, with its search", ylabel=axis)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.margins(0.12)
