"""The tables of paired tests and of mean ranks."""

import math

from benchmark.analysis.findings import CaseFindings, Chapter
from benchmark.names import counted
from benchmark.report import wording
from benchmark.report.document import Column, Group, Role, Section, Strong, Table
from benchmark.report.wording import NOTHING, number, score
from benchmark.study.record import Pairing

_HOW: dict[Pairing, str] = {
    "overlapping": "The interval is Nadeau and Bengio's, which allows for the rows that splits "
    "share.",
    "consecutive": "Forward in time, the interval allows for the likeness of neighbouring rounds.",
    "rows": "On one split, the interval is from a paired bootstrap of its test rows.",
}


def paired_section(chapter: Chapter) -> Section | None:
    cases = [case for case in chapter.tabled if case.standings[case.lead].pairs]
    if not cases:
        return None
    pairings = dict.fromkeys(case.record.paired.pairing for case in cases)
    how = [
        "Each method against the best, on the splits that both have.",
        *(_HOW[pairing] for pairing in pairings),
        "comparisons.csv has every pair, with p-values.",
    ]
    headings = ["Mean", "Minus the best", "95 % interval", "Splits won"]
    groups = [_against_the_best(case, wording.labels(chapter)) for case in cases]
    table = Table([Column("Method", "name"), *map(Column, headings)], groups)
    # Where the splits were added for verdicts on a paper's own rows, the verdicts are the result.
    is_reproduction = all(
        case.record.evidence and all(entry.printed for entry in case.record.entries)
        for case in cases
    )
    role: Role = "detail" if chapter.claims or is_reproduction else "main"
    return Section("Paired tests", [" ".join(how)], table, level=2, role=role)


def _against_the_best(case: CaseFindings, labels: dict[str, str]) -> Group:
    metric, design, like = case.lead, case.record.paired, wording.typical(case, case.lead)
    means, pairs = case.standings[metric].means, case.standings[metric].pairs
    means = means.sort_values(ascending=metric.sign < 0, kind="stable")
    best, notes = next(iter(means.index), pairs[0].method), []
    if means.empty:
        notes.append(f"No method has every split, so the others are set against {labels[best]}.")
    found = {p.method: p.found for p in pairs if p.rival == best}
    found |= {p.rival: p.found.reversed() for p in pairs if p.method == best}
    first = Strong(score(means[best], metric, like)) if len(means) else NOTHING
    rows = [[labels[best], first, NOTHING, NOTHING, NOTHING]]
    for method in (m for m in dict.fromkeys([*means.index, *found]) if m in found):
        splits, *figures, _, wins, losses = found[method]
        difference, low, high = (score(value, metric, like, "+") for value in figures)
        ties = splits - wins - losses
        won = f"{wins} of {splits}" + (f", {ties} tied" if ties else "")
        interval = NOTHING if low == NOTHING else f"[{low}, {high}]"
        rows.append(
            [labels[method], score(means.get(method), metric, like), difference, interval, won]
        )
    splits = 1 if design.pairing == "rows" else design.rounds
    detail = f"test {metric.label}; {counted(splits, 'paired split')}"
    return Group(rows, case.record.data.title, detail, notes)


def rank_section(chapter: Chapter) -> Section | None:
    if not (ranking := chapter.ranking):
        return None
    labels, metric = wording.labels(chapter), chapter.tabled[0].lead
    ranks = ranking.mean_ranks.sort_values(kind="stable")
    columns = [Column("Method", "name"), Column("Mean rank")]
    rows = [[labels[method], f"{rank:.2f}"] for method, rank in ranks.items()]
    text = [f"Over {ranking.datasets} datasets."]
    if ranking.loss_ratio.notna().any():
        loss = metric.label.removesuffix(", %")
        loss = f"{metric.best:g} − {loss}" if metric.best else wording.capital(loss)
        columns.append(Column(f"{loss} over {labels[ranking.loss_ratio.index[0]]}'s"))
        for row, method in zip(rows, ranks.index, strict=True):
            row.append(number(ranking.loss_ratio[method], ".3f"))
        text.append("Ratios are geometric means.")
    if not math.isnan(ranking.friedman_p):
        text.append(f"Friedman's test gives p = {ranking.friedman_p:.2g}.")
    apart = f"{ranking.critical_difference:.2f}"
    text.append(f"Mean ranks must be {apart} apart to differ by Nemenyi's test.")
    if ranking.left_out:
        names = ", ".join(labels[method] for method in ranking.left_out)
        text.append(f"Left out, for want of a score on some split: {names}.")
    return Section(
        "Mean ranks",
        [" ".join(text)],
        Table(columns, [Group(rows)]),
        level=2,
        role="detail" if chapter.claims else "main",
        figures=[wording.figure_name(chapter, "ranks")],
    )
