"""Checking a paper's own sentences on paired splits."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from benchmark.analysis.comparisons import ALPHA, Difference, compare, holm
from benchmark.analysis.variants import as_varied
from benchmark.analysis.verdicts import too_many_lost
from benchmark.metrics import Metric
from benchmark.papers.schema import Claim, Paper
from benchmark.study.record import ForClaim
from benchmark.study.scoring import ScoredCase


class ClaimResult(NamedTuple):
    """`clear` are the wins that are significant against every rival, after Holm's correction.

    `uncounted` says why a dataset that the claim covers was not `checked`. `margins` has, for each
    that was, the lead over the nearest rival by the claim's first measure.
    """

    claim: Claim
    variant: str
    outcome: str
    claimed: int
    checked: list[str]
    wins: list[str]
    clear: list[str]
    uncounted: dict[str, str]
    margins: dict[str, tuple[str, Difference]]


def check_claims(paper: Paper, cases: Mapping[str, ScoredCase]) -> list[ClaimResult]:
    """Each claim as stated, and then under each variant that changes a method in it."""
    results = []
    for number, claim in enumerate(paper.claims):
        methods = claim.method, *paper.claim_rivals(claim)
        variants = (
            variant
            for name in paper.claim_datasets(claim)
            if name in cases and not cases[name].record.missing
            for method in methods
            for variant in paper.variants_of(name, method)
        )
        ran = {entry.variant for case in cases.values() for entry in case.record.entries}
        names = dict.fromkeys(v.name for v in variants if v.name in ran and not v.settings)
        results += [_check(paper, number, variant, cases) for variant in ("", *names)]
    return results


def _check(paper: Paper, number: int, variant: str, cases: Mapping[str, ScoredCase]) -> ClaimResult:
    claim = paper.claims[number]
    covered, metric = paper.claim_datasets(claim), paper.metric(claim.metric)
    signs = [measure.sign if measure else -1 for measure in _measures(claim, metric)]
    leads: dict[str, list[Difference]] = {}
    uncounted, tried = {}, False
    for name in covered:
        case = cases.get(name)
        tried |= bool(case and not case.record.missing)
        found = _leads(paper, number, variant, case) if case else "not run"
        if isinstance(found, str):
            uncounted[name] = found
        else:
            leads[name] = found
    directions = np.repeat(signs, len(paper.claim_rivals(claim)))
    wins = [n for n, found in leads.items() if all(directions * [d.difference for d in found] > 0)]
    tests = [(name, lead.p) for name, found in leads.items() for lead in found]
    adjusted = holm(np.array([p for _, p in tests]))
    doubtful = {name for (name, _), p in zip(tests, adjusted, strict=True) if not p < ALPHA}
    claimed = claim.count or len(covered)
    if not tried:
        outcome = "not checked"
    elif len(wins) >= claimed:
        outcome = "holds"
    else:
        outcome = "open" if len(wins) + len(uncounted) >= claimed else "does not hold"
    clear = [name for name in wins if name not in doubtful]
    margins = {
        name: min(
            zip(paper.claim_rivals(claim), found, strict=False),
            key=lambda lead: signs[0] * lead[1].difference,
        )
        for name, found in leads.items()
    }
    return ClaimResult(
        claim, variant, outcome, claimed, list(leads), wins, clear, uncounted, margins
    )


def _measures(claim: Claim, metric: Metric) -> list[Metric | None]:
    """None stands for the model's size."""
    return [metric if word == "score" else None for word in claim.measure.split("-and-")]


def _leads(paper: Paper, number: int, variant: str, case: ScoredCase) -> list[Difference] | str:
    """The method against each rival, by score and then by size; or why they cannot be compared."""
    if case.record.missing:
        return "not run"
    claim, samples = paper.claims[number], []
    metric = paper.metric(claim.metric)
    entries = {entry.record.method: entry for entry in case.entries if not entry.record.variant}
    entries |= {e.record.method: e for e in case.entries if e.record.variant == variant}
    for method in (claim.method, *paper.claim_rivals(claim)):
        if not (entry := entries.get(method)):
            return "not run"
        sample = entry.samples.get(ForClaim(number)) if claim.params else case.paired(entry)
        if (reason := entry.record.skipped or entry.record.obstacle) or not sample:
            return reason or "not run"
        sample = as_varied(paper, case, entry.record, sample, metric)
        if not len(sample.trials):
            return "it has no such splits"
        if lost := too_many_lost(sample.on(metric)):
            return f"for {entry.record.label}, {lost}"
        samples.append(sample)
    measures = _measures(claim, metric)
    design = case.record.paired
    leads = [compare(design, samples[0], rival, m) for m in measures for rival in samples[1:]]
    return [lead for lead in leads if lead] if all(leads) else "no shared split has both figures"
