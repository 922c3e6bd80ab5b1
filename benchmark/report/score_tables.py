"""The tables of scores: Table I's layout for regression, and the slides' for classification."""

import math
from collections import defaultdict
from collections.abc import Sequence

from benchmark.analysis.findings import CaseFindings, Chapter
from benchmark.metrics import Metric
from benchmark.names import abridged
from benchmark.papers.schema import Printed
from benchmark.report import wording
from benchmark.report.document import Column, Group, Mark, Section, Strong, Table
from benchmark.report.wording import NOTHING, number, plus_minus, score
from benchmark.study.record import EntryRecord

_OPTIONAL = ("Printed", "Printed size", "Verdict")
_TWO_SCORES = (
    "As in the paper, a score here comes from one split, which is ours and not the authors'. A "
    "verdict asks whether some other split could give the printed score, so it rests on fresh "
    "splits, and its figure for ours differs from the one here."
)


def score_sections(chapter: Chapter) -> list[Section]:
    """For each set of metrics, a full table of the leading one, and then all side by side."""
    by_metrics: dict[tuple[Metric, ...], list[CaseFindings]] = defaultdict(list)
    for case in chapter.tabled:
        by_metrics[case.scored.metrics].append(case)
    title = chapter.paper.title if chapter.paper else f"{chapter.task.capitalize()} on your data"
    citation = [f"{chapter.paper.citation}."] if chapter.paper and chapter.paper.citation else []
    sections = []
    for metrics, cases in by_metrics.items():
        why = [_TWO_SCORES] if any(case.record.evidence for case in cases) else []
        by = f", by {metrics[0].label}" * (len(by_metrics) > 1)
        sections.append(Section(title + by, [*citation, *why], _lead_table(chapter, cases)))
        if len(metrics) > 1:
            how = "Test scores, as mean ± sd over the rounds. The first metric ranks and tunes."
            sections.append(Section("All metrics", [how], _metrics_table(cases), level=2))
    return sections


def _lead_table(chapter: Chapter, cases: list[CaseFindings]) -> Table:
    label = cases[0].lead.label
    figures = (
        [f"Train {label}", f"Test {label}", "Printed", "[min, max]"]
        if chapter.task == "regression"
        else [f"Test {label}", "Printed", "Size", "Printed size"]
    )
    columns = [Column("Method", "name"), *map(Column, figures), Column("Verdict", "name")]
    columns.append(Column("Time, s"))
    groups = [
        Group(
            [_lead_row(case, entry) for entry in _rows(case)],
            case.record.data.title,
            _detail(case),
            [*_row_notes(case), *_case_notes(case)],
        )
        for case in cases
    ]
    return without_empty([*columns, Column("Parameters", "text")], groups, _OPTIONAL)


def _metrics_table(cases: list[CaseFindings]) -> Table:
    metrics, groups = cases[0].scored.metrics, []
    headings = [text for metric in metrics for text in (wording.capital(metric.label), "Printed")]
    for case in cases:
        rows = [
            [entry.label, *(text for m in metrics for text in _ours_and_printed(case, entry, m))]
            for entry in _rows(case)
        ]
        notes = [note for metric in metrics[1:] for note in _blank_notes(case, metric)]
        groups.append(Group(rows, case.record.data.title, "", notes))
    return without_empty([Column("Method", "name"), *map(Column, headings)], groups, _OPTIONAL)


def without_empty(columns: list[Column], groups: list[Group], optional: Sequence[str]) -> Table:
    """Less the columns with `optional` headings that have nothing to show."""
    rows = [row for group in groups for row in group.rows]
    kept = [
        i
        for i, column in enumerate(columns)
        if column.heading not in optional or any(row[i] != NOTHING for row in rows)
    ]
    return Table(
        [columns[i] for i in kept],
        [g._replace(rows=[[row[i] for i in kept] for row in g.rows]) for g in groups],
    )


def _lead_row(case: CaseFindings, entry: EntryRecord) -> list[str]:
    metric, like = case.lead, wording.typical(case, case.lead)
    found, printed = case.summary(entry, metric), _printed(entry, metric)
    if metric.task == "regression":
        extremes = NOTHING
        if found and math.isfinite(found.test_sd):
            low, high = (score(value, metric, like) for value in (found.test_min, found.test_max))
            extremes = f"[{low}, {high}]"
        train = score(found.train_mean if found else None, metric, like)
        figures = [train, *_ours_and_printed(case, entry, metric, with_sd=False), extremes]
    else:
        figures = [
            *_ours_and_printed(case, entry, metric),
            _size(found.size_mean, found.size_sd) if found else NOTHING,
            _size(printed.size, printed.size_sd) if printed else NOTHING,
        ]
    return [
        entry.label,
        *figures,
        _verdict(case, entry),
        wording.seconds(found.fit_seconds if found else None),
        wording.parameters(case, entry),
    ]


def _ours_and_printed(
    case: CaseFindings, entry: EntryRecord, metric: Metric, with_sd: bool = True
) -> tuple[str, str]:
    like, standing = wording.typical(case, metric), case.standings[metric]
    ours = theirs = NOTHING
    if found := case.summary(entry, metric):
        sd = score(found.test_sd if with_sd else None, metric, like)
        ours = plus_minus(score(found.test_mean, metric, like), sd)
        if entry.method in standing.partial:
            ours = f"({ours})"
        elif entry.method in standing.best:
            ours = Strong(ours)
    if printed := _printed(entry, metric):
        spread = printed.sd if printed.se is None else printed.se
        theirs = plus_minus(score(printed.test, metric, like), score(spread, metric, like))
        if printed.decimals is not None:
            figures = printed.test, spread
            theirs = plus_minus(*(_as_typed(figure, printed.decimals) for figure in figures))
        theirs += "" if printed.se is None else " se"
    return ours, theirs


def _as_typed(value: float | None, decimals: int) -> str:
    """With no digit that was not printed, and none lost."""
    text = number(value, f".{decimals}f")
    return text if value is None or float(text) == value else f"{value:g}"


def _printed(entry: EntryRecord, metric: Metric) -> Printed | None:
    return next((printed for printed in entry.printed if printed.metric == metric.name), None)


def _size(mean: float | None, sd: float | None) -> str:
    varies = sd is not None and sd > 0
    form = ".1f" if varies and (mean or 0) < 20 else ".0f"
    return plus_minus(number(mean, form), number(sd if varies else None, form))


def _detail(case: CaseFindings) -> str:
    record = case.record
    data, design = record.data, record.design
    parts = [
        data.collection,
        f"train {design.train_rows:,} / test {design.test_rows:,}, dim {data.features}"
        * (data.rows > 0),
        f"NOT RUN: {record.missing}" if record.missing else design.summary,
        f"target scaled ({record.target_scaling})" * (record.target_scaling != "none"),
        wording.provenance(record),
    ]
    return "; ".join(filter(None, parts))


def _rows(case: CaseFindings) -> list[EntryRecord]:
    return [entry for entry in case.record.entries if not entry.variant]


def _verdict(case: CaseFindings, entry: EntryRecord) -> str:
    for item in case.judged:
        if item.entry is entry and item.printed.metric == case.lead.name:
            return Mark.of(item.judgement.verdict) if item.judgement.interval else NOTHING
    return NOTHING


def _row_notes(case: CaseFindings) -> list[str]:
    notes = [
        f"{entry.label}: {note.rstrip('.')}."
        for entry in _rows(case)
        for note in wording.row_notes(case, entry, case.lead)
    ]
    return [*notes, *_blank_notes(case, case.lead)]


def _blank_notes(case: CaseFindings, metric: Metric) -> list[str]:
    methods = defaultdict(list)
    for entry in _rows(case):
        if note := wording.blank_note(case, entry, metric):
            methods[note].append(entry.label)
    return [f"{', '.join(labels)}: {note}." for note, labels in methods.items()]


def _case_notes(case: CaseFindings) -> list[str]:
    """What a reader needs in order to tell a good score from a poor one, on their own data."""
    data, notes = case.record.data, [*case.record.data.warnings, *case.record.notes]
    if case.record.paper:
        return notes
    if total := sum(data.class_counts):
        shares = sorted(zip(data.class_counts, data.labels, strict=True), key=lambda s: -s[0])
        notes.append(
            f"Classes: {abridged((f'{c} {100 * n / total:.3g} %' for n, c in shares), 10)}."
        )
    scores = [
        f"{metric.label.removesuffix(', %')} "
        + score(case.scored.trivial[metric.name], metric, wording.typical(case, metric))
        + " %" * metric.label.endswith("%")
        for metric in case.scored.metrics
        if math.isfinite(case.scored.trivial.get(metric.name, math.nan))
    ]
    guess = "the commonest class" if data.classes else "the mean"
    return [*notes, f"Always predicting {guess} gives {', '.join(scores)}."] if scores else notes
