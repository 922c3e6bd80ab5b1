"""Mistakes in a paper file that its types alone cannot catch."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import product

from benchmark.errors import UsageError
from benchmark.metrics import METRICS, find_metric
from benchmark.names import suggest
from benchmark.papers.schema import Paper, PaperDataset, Printed


def mistakes(paper: Paper) -> Iterator[str]:
    methods, datasets = [m.name for m in paper.methods], [d.name for d in paper.datasets]
    for key, names in (("methods", methods), ("datasets", datasets)):
        if not (names or (key == "methods" and paper.compare)):
            yield f"{key}: give at least one."
        yield from _repeated(key, names)
    yield from _repeated("figures", [figure.name for figure in paper.figures])
    if unknown := list(_unknown_metrics(paper, "metrics", paper.metrics)):
        yield from unknown
        return
    if paper.protocol.recipe and paper.protocol.splits != "fixed":
        yield 'protocol.recipe: it needs splits = "fixed".'
    if paper.protocol.folds and paper.protocol.splits != "kfold":
        yield 'protocol.folds: it needs splits = "kfold".'
    if paper.task != "regression" and (
        paper.protocol.target_scaling != "none" or any(m.scale_target for m in paper.methods)
    ):
        yield "target_scaling and scale_target are for regression alone."
    for method in paper.methods:
        yield from _unknown(f"methods[{method.name}].borrow", method.borrow.values(), methods)
    try:
        TopologicalSorter({m.name: m.borrow.values() for m in paper.methods}).prepare()
    except CycleError as error:
        yield f"methods[{error.args[1][0]}].borrow: it leads back to the method itself."
    for dataset in paper.datasets:
        key, rows = f"datasets[{dataset.name}].rows", [row.method for row in dataset.rows]
        yield from _unknown(f"{key}.method", rows, methods)
        yield from _repeated(key, rows)
        yield from _split_mistakes(paper, dataset)
        for row in dataset.rows:
            cells = row.printed if isinstance(row.printed, tuple) else filter(None, [row.printed])
            yield from _printed_mistakes(paper, f"{key}[{row.method}].printed", list(cells))
    used = [name for m in paper.methods for name in m.borrow.values()]
    used += [name for variant in paper.variants for name in variant.methods]
    used += [
        name for claim in paper.claims for name in (claim.method, *claim.rivals, *claim.params)
    ]
    used += [panel.method for figure in paper.figures for panel in figure.panels]
    for method in paper.methods:
        if method.quoted and method.name in used:
            yield f"methods[{method.name}].quoted: it does not run, so only rows can name it."
    for variant in paper.variants:
        yield from _unknown(f"variants[{variant.name}].methods", variant.methods, methods)
        yield from _unknown(f"variants[{variant.name}].datasets", variant.datasets, datasets)
    for name, varied in product(datasets, methods):
        yield from _repeated(
            f"variants of {varied} on {name}", [v.name for v in paper.variants_of(name, varied)]
        )
    for i, claim in enumerate(paper.claims):
        yield from _unknown(f"claims[{i}].method", [claim.method], methods)
        yield from _unknown(f"claims[{i}].rivals", claim.rivals, methods)
        yield from _unknown(f"claims[{i}].params", claim.params, methods)
        yield from _unknown(f"claims[{i}].datasets", claim.datasets, datasets)
        yield from _unknown_metrics(paper, f"claims[{i}].metric", filter(None, [claim.metric]))
        if not paper.claim_rivals(claim):
            yield f"claims[{i}].rivals: there is no other method to compare with."
        if not 0 < (claim.count or 1) <= (total := len(paper.claim_datasets(claim))):
            yield f"claims[{i}].count: the claim covers {total} datasets."
    for figure in paper.figures:
        key = f"figures[{figure.name}]"
        if figure.name in ("verdicts", "scores", "ranks"):
            yield f"{key}.name: every report has a figure of that name already."
        yield from _unknown(f"{key}.panels.method", [p.method for p in figure.panels], methods)
        named = (panel.variant for panel in figure.panels if panel.variant)
        yield from _unknown(f"{key}.panels.variant", named, [v.name for v in paper.variants])
        yield from _unknown(f"{key}.datasets", figure.datasets, datasets)


def _split_mistakes(paper: Paper, dataset: PaperDataset) -> Iterator[str]:
    key = f"datasets[{dataset.name}]"
    ways = dataset.test_file, dataset.train_rows, dataset.train_indices or dataset.test_indices
    if sum(map(bool, ways)) > 1:
        yield f"{key}: give only one of test_file, train_rows and the files of indices."
    if any(ways) and paper.protocol.splits in ("kfold", "forward"):
        yield f"{key}: it gives its own split, and protocol.splits is {paper.protocol.splits}."
    for name in ("target", "group", "time", "drop", "types", "test_file"):
        if getattr(dataset, name) and not dataset.file:
            yield f"{key}.{name}: it needs `file`, since a built-in dataset comes as it is."


def _printed_mistakes(paper: Paper, key: str, cells: list[Printed]) -> Iterator[str]:
    named = [cell.metric for cell in cells if cell.metric]
    if unknown := list(_unknown_metrics(paper, f"{key}.metric", named)):
        yield from unknown
        return
    yield from _repeated(key, [paper.metric(cell.metric).name for cell in cells])
    for cell in cells:
        metric = paper.metric(cell.metric)
        low, high = metric.bounds
        if not (low <= cell.test <= high and math.isfinite(cell.test)):
            yield (
                f"{key}.test: expected {metric.label} from {low:g} to {high:g}. If {cell.test:g} "
                "is another metric, name it with `metric`."
            )
        if cell.sd is not None and cell.se is not None:
            yield f"{key}: give sd or se, not both."


def _unknown_metrics(paper: Paper, key: str, names: Iterable[str]) -> Iterator[str]:
    allowed = [metric.name for metric in METRICS.values() if metric.task == paper.task]
    for name in names:
        with suppress(UsageError):
            if find_metric(name).name in allowed:
                continue
        yield f"{key}: {name!r} is no metric for {paper.task}. Choose from: {', '.join(allowed)}."


def _unknown(key: str, names: Iterable[str], known: list[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            yield f"{key}: {name!r} is not declared in this file. {suggest(name, known)}"


def _repeated(key: str, names: list[str]) -> Iterator[str]:
    return (f"{key}: {name!r} is given twice." for name, n in Counter(names).items() if n > 1)
