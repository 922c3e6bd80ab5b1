"""A scored run, analysed once for all the outputs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmark.analysis.claims import ClaimResult, check_claims
from benchmark.analysis.comparisons import Difference, Ranking, compare, holm, rank
from benchmark.analysis.summary import Summary, by_split, comparable_means, summarise
from benchmark.analysis.variants import (
    Explanation,
    Varied,
    as_varied,
    explain,
    judge_variants,
    split_means,
)
from benchmark.analysis.verdicts import JUDGED, Check, Judgement, check_fit, judge
from benchmark.data.dataset import Array, Task
from benchmark.metrics import Metric
from benchmark.papers.schema import Paper, Printed
from benchmark.study.record import CaseRecord, Design, EntryRecord, Run
from benchmark.study.scoring import Sample, ScoredCase, ScoredEntry


class Judged(NamedTuple):
    """A printed test score, with the scores by split behind its verdict."""

    case: CaseRecord
    entry: EntryRecord
    printed: Printed
    judgement: Judgement
    splits: Array
    checks: dict[str, Check]
    variants: list[Varied]
    explanation: Explanation | None = None


class Pair(NamedTuple):
    method: str
    rival: str
    found: Difference
    p_holm: float


class Standing(NamedTuple):
    """One metric on one case.

    `summaries` are the table's rows, by method and variant. `partial` are the methods that lack
    some of the table's splits, and `best` the best of the rest. `means` and `pairs` are on the
    paired splits, where only methods that have them all get a mean.
    """

    summaries: dict[tuple[str, str], Summary]
    best: list[str]
    partial: list[str]
    means: pd.Series
    pairs: list[Pair]


@dataclass(frozen=True)
class CaseFindings:
    scored: ScoredCase
    standings: dict[Metric, Standing]
    judged: list[Judged]

    @property
    def record(self) -> CaseRecord:
        return self.scored.record

    @property
    def lead(self) -> Metric:
        return self.scored.metrics[0]

    def summary(self, entry: EntryRecord, metric: Metric) -> Summary | None:
        return self.standings[metric].summaries.get((entry.method, entry.full_variant))


@dataclass(frozen=True)
class Chapter:
    """The cases of one paper, or the user's own cases of one task. Not all are in the tables."""

    paper: Paper | None
    task: Task
    cases: list[CaseFindings]
    claims: list[ClaimResult]
    ranking: Ranking | None

    @property
    def tabled(self) -> list[CaseFindings]:
        return [case for case in self.cases if case.record.in_tables]

    @property
    def judged(self) -> list[Judged]:
        return [item for case in self.tabled for item in case.judged]


@dataclass(frozen=True)
class Findings:
    run: Run
    chapters: list[Chapter]

    def tabled(self) -> Iterator[CaseFindings]:
        return (case for chapter in self.chapters for case in chapter.tabled)


def analyse(run: Run, cases: list[ScoredCase]) -> Findings:
    groups: dict[tuple[str, Task], list[ScoredCase]] = defaultdict(list)
    for case in cases:
        groups[case.record.paper, case.record.data.task].append(case)
    return Findings(run, [_chapter(run.paper(name), task, g) for (name, task), g in groups.items()])


def _chapter(paper: Paper | None, task: Task, scored: list[ScoredCase]) -> Chapter:
    cases = [_case(paper, case) for case in scored]
    tested = sum(item.judgement.verdict in JUDGED for case in cases for item in case.judged)
    cases = [_explained(case, tested) for case in cases]
    by_name = {case.record.data.name: case for case in scored if case.record.in_tables}
    claims = check_claims(paper, by_name) if paper else []
    ranked = [case for case in cases if len(case.standings[case.lead].means)]
    methods = dict.fromkeys(entry.method for case in ranked for entry in case.record.entries)
    means = pd.DataFrame([c.standings[c.lead].means for c in ranked], columns=list(methods))
    return Chapter(paper, task, cases, claims, rank(means, [case.lead for case in ranked]))


def _case(paper: Paper | None, case: ScoredCase) -> CaseFindings:
    plain = [entry for entry in case.entries if not entry.record.variant]
    pairs = [
        (entry, printed)
        for entry in plain
        for printed in entry.record.printed
        if not entry.record.quoted
    ]
    judged = [_judged(paper, case, *pair) for pair in pairs] if paper else []
    return CaseFindings(case, {m: _standing(paper, case, plain, m) for m in case.metrics}, judged)


def _judged(paper: Paper, case: ScoredCase, entry: ScoredEntry, printed: Printed) -> Judged:
    sample = case.paired(entry)
    judgement = judge(paper.verdicts, case, entry.record, sample, printed)
    if not (sample and judgement.interval):
        return Judged(case.record, entry.record, printed, judgement, np.empty(0), {}, [])
    splits = split_means(case, sample, printed).to_numpy()
    variants = judge_variants(paper, case, entry, printed, judgement.interval)
    checks = check_fit(case.record, sample, printed)
    return Judged(case.record, entry.record, printed, judgement, splits, checks, variants)


def _explained(case: CaseFindings, tested: int) -> CaseFindings:
    judged = [
        item._replace(explanation=explain(item.printed, item.judgement, item.variants, tested))
        for item in case.judged
    ]
    return replace(case, judged=judged)


def _standing(
    paper: Paper | None, case: ScoredCase, plain: list[ScoredEntry], metric: Metric
) -> Standing:
    summaries = {
        (entry.record.method, entry.record.full_variant): summarise(sample, metric)
        for entry in case.entries
        if (sample := _row_sample(paper, case, entry, metric))
    }
    tables = {entry.record.method: entry.table for entry in plain if entry.table}
    splits = _splits(tables, case.record.design, metric)
    gains = metric.sign * comparable_means(splits)
    best = list(gains.index[gains == gains.max()]) if len(splits) > 1 else []
    partial = [method for method in splits if method not in gains]

    design = case.record.paired
    paired = {e.record.method: sample for e in plain if (sample := case.paired(e))}
    found = [
        (method, rival, difference)
        for method, rival in combinations(paired, 2)
        if (difference := compare(design, paired[method], paired[rival], metric))
    ]
    adjusted = holm(np.array([difference.p for _, _, difference in found]))
    pairs = [Pair(*pair, p) for pair, p in zip(found, adjusted, strict=True)]
    return Standing(
        summaries, best, partial, comparable_means(_splits(paired, design, metric)), pairs
    )


def _row_sample(
    paper: Paper | None, case: ScoredCase, entry: ScoredEntry, metric: Metric
) -> Sample | None:
    if not (paper and entry.record.variant and (sample := case.paired(entry))):
        return entry.table
    return as_varied(paper, case, entry.record, sample, metric)


def _splits(samples: Mapping[str, Sample], design: Design, metric: Metric) -> dict[str, pd.Series]:
    found = (
        (method, by_split(sample.scores[metric.name]["test"], sample, design.pairing == "rows"))
        for method, sample in samples.items()
    )
    return {method: scores for method, scores in found if len(scores)}
