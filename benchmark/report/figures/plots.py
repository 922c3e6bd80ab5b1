"""What each figure shows, as plain data taken from the findings."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmark import units
from benchmark.analysis.findings import CaseFindings, Chapter, Findings, Judged
from benchmark.metrics import METRICS, Metric
from benchmark.papers.schema import Figure, Panel, Paper
from benchmark.report import wording
from benchmark.report.figures.error_plots import leaders
from benchmark.study.record import CaseRecord, ForFigure
from benchmark.study.scoring import Sample


class Plot(NamedTuple):
    """`panels` holds (title, the name of the score's axis, content); `draw` knows each kind's."""

    name: str
    caption: str
    kind: str
    panels: list[tuple[str, str, Any]]


def plots(findings: Findings) -> Iterator[Plot]:
    for chapter in findings.chapters:
        found = [_verdicts(chapter), _scores(chapter), _ranks(chapter), _time(chapter)]
        found += map(_errors, chapter.tabled)
        if paper := chapter.paper:
            for figure in paper.figures:
                found.append((_fit if figure.kind == "fit" else _sweep)(chapter, paper, figure))
        named = (plot._replace(name=wording.figure_name(chapter, plot.name)) for plot in found)
        yield from (plot for plot in named if plot.panels)
        yield from (_miss(chapter, item) for item in chapter.judged if item.explanation)


def _miss(chapter: Chapter, item: Judged) -> Plot:
    verdict, stated, _ = item.judgement
    assert stated
    rows = [(f"as stated: {verdict}", item.splits, stated.centre, stated.low, stated.high)]
    rows += [
        (f"{variant.name}: {verdict}", splits, interval.centre, low, high)
        for variant, (verdict, interval, _), splits, _, low, high in item.variants
        if interval
    ]
    title = f"{item.entry.label} on {_title(item.case)}"
    panel = title, _axis(METRICS[item.printed.metric]), (item.printed.test, rows)
    caption = "A dot for each split, our mean with its 95 % interval, and the printed score."
    return Plot(wording.anchor(chapter, item), caption, "miss", [panel])


def _title(case: CaseRecord) -> str:
    """A figure may be seen without its caption, so it says itself what its data are."""
    redrawn = f" ({case.design.redrawn} splits redrawn)" if case.design.redrawn else ""
    return case.data.name + " (generated)" * case.data.generated + redrawn


def _axis(metric: Metric) -> str:
    return f"Test {metric.label}"


def _verdicts(chapter: Chapter) -> Plot:
    panels = []
    for case in chapter.tabled:
        for name in dict.fromkeys(item.printed.metric for item in case.judged):
            rows = [
                (entry.label, printed.test, interval.centre, interval.low, interval.high, verdict)
                for _, entry, printed, (verdict, interval, _), *_ in case.judged
                if interval and printed.metric == name
            ]
            panels += [(_title(case.record), _axis(METRICS[name]), rows)] if rows else []
    caption = f"{wording.name(chapter)}: each printed score against our 95 % interval for it."
    return Plot("verdicts", caption, "verdicts", panels)


def _scores(chapter: Chapter) -> Plot:
    """A method that lacks some splits is left out, since its box would not be comparable."""
    panels = []
    for case in chapter.tabled:
        rows, metric = [], case.lead
        for entry in case.scored.entries:
            whole = entry.record.method not in case.standings[metric].partial
            if entry.table and whole and not entry.record.variant:
                scores = entry.table.scores[metric.name]["test"].dropna().to_numpy()
                printed = (p.test for p in entry.record.printed if p.metric == metric.name)
                rows += [(entry.record.label, scores, next(printed, None))] if len(scores) else []
        panels += [(_title(case.record), _axis(metric), rows)] if rows else []
    caption = "test scores over the table's rounds; median, quartiles and range."
    return Plot("scores", f"{wording.name(chapter)}: {caption}", "scores", panels)


def _errors(case: CaseFindings) -> Plot:
    kind = "classes" if case.record.data.classes else "amounts"
    caption = f"{_title(case.record)}: the leading methods on the test rows of the first rounds."
    return Plot(f"errors-{case.record.data.name}", caption, kind, list(leaders(case)))


def _time(chapter: Chapter) -> Plot:
    panels = []
    for case in (case for case in chapter.tabled if any(e.seen for e in case.scored.entries)):
        standing, labels = case.standings[case.lead], wording.labels(chapter)
        points = [
            (labels[method], max(found.fit_seconds, 1e-5), found.test_mean)
            for (method, variant), found in standing.summaries.items()
            if not variant and method not in standing.partial and math.isfinite(found.test_mean)
        ]
        points.sort(key=lambda point: -case.lead.sign * point[2])
        panels += [(_title(case.record), _axis(case.lead), points)] if len(points) > 1 else []
    caption = (
        f"{wording.name(chapter)}: score against time. The methods are numbered from the best."
    )
    return Plot("time", caption, "time", panels)


def _ranks(chapter: Chapter) -> Plot:
    panels = []
    if ranking := chapter.ranking:
        names, ordered = wording.labels(chapter), ranking.mean_ranks.sort_values(kind="stable")
        content = [(names[method], rank) for method, rank in ordered.items()]
        title = f"{ranking.datasets} datasets"
        panels.append((title, "Mean rank", (content, ranking.critical_difference)))
    caption = (
        f"{wording.name(chapter)}: mean ranks. A bar joins methods that Nemenyi's test cannot tell "
        "apart at the 5 % level."
    )
    return Plot("ranks", caption, "ranks", panels)


def _samples(case: CaseFindings, figure: Figure) -> Iterator[tuple[Panel, str, Sample]]:
    for number, panel in enumerate(figure.panels):
        for entry in case.scored.entries:
            if sample := entry.samples.get(ForFigure(figure.name, number)):
                yield panel, ", ".join(filter(None, [entry.record.label, panel.variant])), sample


def _fit(chapter: Chapter, paper: Paper, figure: Figure) -> Plot:
    panels = []
    for case in chapter.cases:
        for panel, label, sample in _samples(case, figure):
            declared, metric = paper.method(panel.method), paper.metric()
            params = units.parameters(panel.params, declared.symbols if declared else {})
            result = wording.score(sample.scores[metric.name]["test"][0], metric)
            title = ", ".join(filter(None, [label, params]))
            title += f"\n{_title(case.record)}; {_axis(metric)}: {result}"
            panels += [(title, "", dict(sorted(sample.surface.items())))] if sample.surface else []
    kind: Any = "curve" if paper.task == "regression" else "boundary"
    return Plot(figure.name, figure.caption, kind, panels)


def _sweep(chapter: Chapter, paper: Paper, figure: Figure) -> Plot:
    panels, metric = [], paper.metric()
    for case in chapter.cases:
        lines: dict[str, list[tuple[float, float, float]]] = {}
        for _, label, sample in _samples(case, figure):
            ok = sample.on(metric).dropna(subset=["test", "model_size"])
            if len(ok) == len(sample.trials) or (len(ok) and case.record.design.pairing == "rows"):
                point = ok["model_size"].mean(), ok["test"].mean(), ok["test"].std(ddof=0)
                lines.setdefault(label, []).append(point)
        panels += [(_title(case.record), _axis(metric), lines)] if lines else []
    return Plot(figure.name, figure.caption, "sweep", panels)
