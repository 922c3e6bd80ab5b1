"""Datasets by methods, across papers and the user's own data; and ours against quoted rows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from benchmark.analysis.comparisons import Ranking, rank
from benchmark.analysis.findings import CaseFindings
from benchmark.analysis.intervals import t_quantile
from benchmark.analysis.summary import by_split
from benchmark.metrics import METRICS, Metric
from benchmark.papers.schema import Printed
from benchmark.study.record import EntryRecord


class Placing(NamedTuple):
    """A method on one dataset, over its paired splits, or over the seeds of its one split.

    It is `level` if the paired interval cannot tell it from the best, and not `whole` if it lacks
    some of the splits.
    """

    mean: float
    sd: float
    scores: int
    best: bool
    level: bool
    whole: bool


class Board(NamedTuple):
    cases: list[CaseFindings]
    labels: dict[str, str]
    places: list[dict[str, Placing]]
    ranking: Ranking | None


def boards(cases: Sequence[CaseFindings]) -> list[Board]:
    """One for all, unless the two tasks have different methods."""
    by_task: dict[str, list[CaseFindings]] = {}
    for case in (case for case in cases if len(_places(case))):
        by_task.setdefault(case.record.data.task, []).append(case)
    methods = {frozenset(_labels(group)) for group in by_task.values()}
    groups = list(by_task.values())
    return [_board(group) for group in ([sum(groups, [])] if len(methods) == 1 else groups)]  # noqa: RUF017


class Gap(NamedTuple):
    """Our mean less a quoted one, and the half-width of that difference's 95 % interval."""

    ours: EntryRecord
    quoted: EntryRecord
    metric: Metric
    difference: float
    reach: float


def against_quoted(case: CaseFindings) -> Iterator[Gap]:
    entries = [entry for entry in case.record.entries if not entry.variant]
    cells = [(entry, printed) for entry in entries if entry.quoted for printed in entry.printed]
    for quoted, printed in cells:
        if (metric := METRICS[printed.metric]) in case.standings:
            places = _places(case, metric)
            for entry in entries:
                if (place := places.get(entry.method)) and place.whole:
                    reach = _reach(place, printed, case.record.printed_rounds or 1)
                    yield Gap(entry, quoted, metric, place.mean - printed.test, reach)


def _reach(place: Placing, quoted: Printed, rounds: int) -> float:
    """Only a mean is quoted, so the splits cannot be paired. Its rounding is added, and its error
    is taken at the largest that rounds to the printed one."""
    if place.scores < 2:
        return math.nan
    theirs = place.sd / math.sqrt(rounds)
    if quoted.se is not None:
        theirs = quoted.se + quoted.rounding
    elif quoted.sd is not None:
        theirs = (quoted.sd + quoted.rounding) / math.sqrt(rounds)
    error = math.hypot(place.sd / math.sqrt(place.scores), theirs)
    degrees = min(place.scores, max(rounds, 2)) - 1
    return t_quantile(degrees) * error + quoted.rounding


def _board(cases: list[CaseFindings]) -> Board:
    labels = _labels(cases)
    means = pd.DataFrame([case.standings[case.lead].means for case in cases], columns=list(labels))
    ranking = rank(means, [case.lead for case in cases])
    return Board(cases, labels, [_places(case) for case in cases], ranking)


def _labels(cases: list[CaseFindings]) -> dict[str, str]:
    entries = (entry for case in cases for entry in case.record.entries)
    return {entry.method: entry.label for entry in entries if entry.series and not entry.variant}


def _places(case: CaseFindings, metric: Metric | None = None) -> dict[str, Placing]:
    metric = metric or case.lead
    standing, places = case.standings[metric], {}
    gains = metric.sign * standing.means
    best = set(gains.index[gains == gains.max()]) if standing.pairs else set()
    level = {
        method
        for pair in standing.pairs
        if best & {pair.method, pair.rival} and not pair.found.is_clear
        for method in (pair.method, pair.rival)
    }
    for entry in case.scored.entries:
        if not entry.record.variant and (sample := case.scored.paired(entry)):
            method, scores = entry.record.method, sample.scores[metric.name]["test"]
            if case.record.paired.pairing != "rows":
                scores = by_split(scores, sample, False)
            if scores.count():
                whole = method in gains
                marks = method in best, whole and method in level - best, whole
                places[method] = Placing(scores.mean(), scores.std(), scores.count(), *marks)
    return places
