"""Phrases and number formats that the tables, the sheets and the figures share."""

import hashlib
import math
import re

from benchmark import units
from benchmark.analysis.findings import CaseFindings, Chapter, Judged
from benchmark.analysis.variants import Explanation
from benchmark.analysis.verdicts import REPRODUCED
from benchmark.data.builtin.fetch import UNVERIFIED
from benchmark.data.builtin.sources import PARTIAL_COPY
from benchmark.data.dataset import Task
from benchmark.metrics import METRICS, Metric
from benchmark.names import counted, listed
from benchmark.papers.schema import Paper
from benchmark.study.record import CaseRecord, EntryRecord

NOTHING = "—"
NO_EVIDENCE = "choosing by test score is a yardstick, and no evidence of what the authors did"


def score(value: float | None, metric: Metric, like: float | None = None, sign: str = "-") -> str:
    """With as many digits as suit scores about as large as `like`, or else as itself."""
    if value is None or not math.isfinite(value):
        return NOTHING
    form = metric.form(value if like is None else like)
    return format(value, sign + form) if abs(value) < 1e9 else format(value, f"{sign}.1e")


def number(value: float | None, form: str) -> str:
    if value is None or not math.isfinite(value):
        return NOTHING
    return format(value, form if abs(value) < 1e6 else ".1e")


def plus_minus(centre: str, spread: str) -> str:
    return centre if NOTHING in (centre, spread) else f"{centre}±{spread}"


def seconds(value: float | None) -> str:
    return number(value, ".3f" if (value or 0) < 1 else ".2f" if (value or 0) < 100 else ".0f")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def name(chapter: Chapter) -> str:
    return _get_group_name(chapter.paper, chapter.task)


def _get_group_name(paper: Paper | None, task: Task) -> str:
    return paper.name if paper else f"own {task}"


def get_figure_prefix(paper: Paper | None, task: Task) -> str:
    """Return the start of the names of `paper`'s figures, or of those of a user's `task`."""
    return _make_file_stem(f"{_get_group_name(paper, task)}-")


def _make_file_stem(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).lstrip("-")[:80]


def figure_name(chapter: Chapter, what: str) -> str:
    """It serves as a file's name and as an anchor on the page."""
    text = f"{name(chapter)}-{what}".replace(" ", "-")
    safe = _make_file_stem(text).rstrip("-")
    return (
        safe
        if safe == text
        else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}".strip("-")
    )


def anchor(chapter: Chapter, place: Judged | CaseRecord) -> str:
    """Of a miss, or of a dataset's verdicts."""
    if isinstance(place, CaseRecord):
        return figure_name(chapter, f"verdicts-{place.data.name}")
    metric = f"-{place.printed.metric}" * (len(place.entry.printed) > 1)
    return figure_name(chapter, f"miss-{place.case.data.name}-{place.entry.method}{metric}")


def cell_label(item: Judged) -> str:
    alone = [printed.metric for printed in item.entry.printed] == [item.case.metrics[0]]
    return item.entry.label + ("" if alone else f", {METRICS[item.printed.metric].label}")


def cause(found: Explanation) -> str:
    """A variant that chooses by the test rows is named only if no other meets the miss."""
    if fair := [f"“{variant.name}”" for variant in found.met if not variant.best_of]:
        return f"met under {listed(fair)}"
    if found.met:
        return f"met only under “{found.met[0].name}”; {NO_EVIDENCE}"
    if found.by_chance:
        return f"within what chance allows among {counted(found.tested, 'score')}"
    if found.near:
        return f"unexplained, though “{found.near[0].name}” leaves under a tenth of the gap"
    return "unexplained"


def explanation(item: Judged) -> str:
    if not (found := item.explanation):
        return ""
    text = capital(cause(found))
    if all(variant.best_of for variant in found.met):
        rest = [variant for variant in found.tried if variant not in found.near + found.met]
        covering = [v.variant for v in item.variants if v.judgement.verdict == REPRODUCED]
        for words, variants in (
            ("reached only by a wide interval", [v for v in rest if v in covering]),
            ("tried in vain", [v for v in rest if v not in covering]),
        ):
            text += f"; {words}: {listed([f'“{v.name}”' for v in variants])}" * bool(variants)
        text += "; no variant was tried" * (not found.tried)
    return f"{text}."


def caveat(case: CaseRecord) -> str:
    """As `provenance`, with no figures that would tell one dataset from another."""
    parts = []
    if case.data.source == PARTIAL_COPY:
        parts.append(f"the data are the {PARTIAL_COPY} of the official file")
    elif not case.data.verified:
        parts.append("the local copy of the data fails its checksum")
    parts.append("some of the splits are redrawn" * bool(case.design.redrawn))
    return capital(", and ".join(filter(None, parts))) + "." * any(parts)


def labels(chapter: Chapter) -> dict[str, str]:
    entries = (entry for case in chapter.cases for entry in case.record.entries)
    return {entry.method: entry.label for entry in entries if not entry.variant}


def typical(case: CaseFindings, metric: Metric) -> float:
    """The size of the case's good scores, which sets the digits of all its figures."""
    means = [abs(summary.test_mean) for summary in case.standings[metric].summaries.values()]
    printed = (p for entry in case.record.entries for p in entry.printed if p.metric == metric.name)
    return min((m for m in (*means, *(abs(p.test) for p in printed)) if m > 0), default=1.0)


def provenance(case: CaseRecord) -> str:
    """Whatever about the data or the splits keeps a result from being a plain reproduction."""
    parts, design = [], case.design
    if case.data.generated:
        parts.append("generated data, not a reproduction")
    if case.data.source == PARTIAL_COPY:
        parts.append(PARTIAL_COPY)
    elif not case.data.verified:
        parts.append("differs from the known copy" if case.data.warnings else UNVERIFIED)
    if design.redrawn:
        originals = counted(design.rounds - design.redrawn, "original realisation")
        parts.append(f"{originals}, {design.redrawn} redrawn")
    return "; ".join(parts)


def parameters(case: CaseFindings, entry: EntryRecord) -> str:
    """What was set, and what the searches chose most often."""
    if entry.quoted:
        return "quoted, not run"
    summary, tuned = case.summary(entry, case.lead), ""
    if summary and summary.choices:
        rounds = summary.rounds_ok
        tuned = "tuned: " + ", ".join(
            units.parameters({key.rpartition("__")[2]: value}, {})
            + f" ({times}/{rounds})" * (rounds > 1)
            for key, (value, times) in summary.choices.items()
        )
    elif entry.searches:
        tuned = f"tuned per split: {', '.join(entry.searches)}"
    elif entry.untuned and any(_is_tuned(case, other) for other in case.record.entries):
        tuned = "not tuned"
    return "; ".join(filter(None, [entry.params, tuned]))


def _is_tuned(case: CaseFindings, entry: EntryRecord) -> bool:
    """By a search in this run, or by the paper whose values it takes."""
    summary = case.summary(entry, case.lead)
    return bool(entry.searches or entry.printed or (summary and summary.choices))


def row_notes(case: CaseFindings, entry: EntryRecord, metric: Metric) -> list[str]:
    notes = [*entry.notes, *([f"not run: {entry.skipped}"] if entry.skipped else [])]
    if (summary := case.summary(entry, metric)) and summary.rounds_failed:
        total = counted(summary.rounds_failed + summary.rounds_ok, "round")
        notes.append(f"{summary.rounds_failed} of {total} failed: {summary.first_error}")
    if summary:
        rounds = counted(summary.rounds_ok, "round")
        notes += [f"{remark} in {count} of {rounds}" for remark, count in summary.remarks.items()]
    if entry.method in case.standings[metric].partial and not entry.variant:
        notes.append("its mean, in brackets, lacks splits that others have and is not comparable")
    return notes


def blank_note(case: CaseFindings, entry: EntryRecord, metric: Metric) -> str:
    if not (summary := case.summary(entry, metric)) or not summary.rounds_blank:
        return ""
    some = summary.rounds_blank < summary.rounds_ok
    where = f" in {summary.rounds_blank} of {counted(summary.rounds_ok, 'round')}" if some else ""
    return f"no {metric.label.removesuffix(', %')}{where}, as {summary.blank}"
