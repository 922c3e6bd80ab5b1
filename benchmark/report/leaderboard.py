"""The leaderboard's table, and the differences from quoted rows."""

import math
from itertools import groupby
from typing import Literal

from benchmark.analysis.findings import CaseFindings, Chapter, Findings
from benchmark.analysis.leaderboard import Board, Gap, Placing, against_quoted, boards
from benchmark.names import listed
from benchmark.report import wording
from benchmark.report.document import Column, Group, Section, Strong, Table
from benchmark.report.wording import NOTHING, number, plus_minus, score

Spread = Literal["sd", "se"]


def leaderboard_sections(findings: Findings, spread: Spread) -> list[Section]:
    """They lead the report where there are several datasets."""
    return [_section(board, spread) for board in boards(list(findings.tabled()))]


def _section(board: Board, spread: Spread) -> Section:
    metrics = list(dict.fromkeys(case.lead.label for case in board.cases))
    rows = [
        [
            case.record.data.name + f" ({case.lead.label})" * (len(metrics) > 1),
            *(_entry(places.get(method), case, spread) for method in board.labels),
        ]
        for case, places in zip(board.cases, board.places, strict=True)
    ]
    groups = [Group(rows)]
    if ranking := board.ranking:
        ranks = [number(ranking.mean_ranks.get(method), ".2f") for method in board.labels]
        lowest = f"{ranking.mean_ranks.min():.2f}"
        rows.append(["Mean rank", *(Strong(rank) if rank == lowest else rank for rank in ranks)])
    what = f"Test {metrics[0]}" if len(metrics) == 1 else "Test scores"
    kind = "sd" if spread == "sd" else "standard error"
    how = [
        f"{what}, as mean ± {kind} over the paired splits, or over the seeds of a single split.",
        "The best is marked, and † cannot be told from it by the paired 95 % interval.",
    ]
    if any(not place.whole for places in board.places for place in places.values()):
        how.append("A mean in brackets lacks some splits, and has no rank.")
    if generated := [c.record.data.name for c in board.cases if c.record.data.generated]:
        how.append(f"Generated data: {listed(generated)}.")
    columns = [Column("Dataset", "name"), *map(Column, board.labels.values())]
    table = Table(columns, groups, footer=bool(ranking))
    tasks = {case.record.data.task for case in board.cases}
    title = f"Leaderboard, {tasks.pop()}" if len(tasks) == 1 else "Leaderboard"
    return Section(title, [" ".join(how)], table, role="lead" if len(board.cases) > 1 else "detail")


def _entry(place: Placing | None, case: CaseFindings, spread: Spread) -> str:
    if not place:
        return NOTHING
    metric, like = case.lead, wording.typical(case, case.lead)
    reach = place.sd / (1 if spread == "sd" else math.sqrt(place.scores))
    text = plus_minus(score(place.mean, metric, like), score(reach, metric, like))
    return Strong(text) if place.best else text + "†" * place.level if place.whole else f"({text})"


def quoted_section(chapter: Chapter) -> Section | None:
    groups = []
    for case in chapter.tabled:
        for label, gaps in groupby(against_quoted(case), lambda gap: gap.quoted.label):
            rows = [_difference(gap, case) for gap in gaps]
            groups.append(Group(rows, case.record.data.title, f"against {label}"))
    if not groups:
        return None
    how = (
        "Our mean less the quoted one. Only its mean and error are published, so the interval is "
        "not paired; it also allows for the digits printed. Level means that it holds 0."
    )
    columns = [Column("Method", "name"), Column("Metric", "name"), Column("Difference")]
    columns += [Column("95 % interval"), Column("Ours is", "name")]
    return Section("Against the quoted rows", [how], Table(columns, groups), level=2)


def _difference(gap: Gap, case: CaseFindings) -> list[str]:
    ours, _, metric, difference, reach = gap
    values = difference, difference - reach, difference + reach
    middle, low, high = (score(v, metric, wording.typical(case, metric), "+") for v in values)
    side = "better" if metric.sign * difference > 0 else "worse"
    interval = NOTHING if low == NOTHING else f"[{low}, {high}]"
    return [
        ours.label,
        metric.label,
        middle,
        interval,
        side if abs(difference) > reach else "level",
    ]
