"""The detail behind the verdicts: each miss, the intervals, the variants and the claims."""

from collections import defaultdict

from benchmark.analysis import verdicts
from benchmark.analysis.claims import ClaimResult
from benchmark.analysis.findings import Chapter, Judged
from benchmark.analysis.variants import Varied
from benchmark.metrics import METRICS, Metric
from benchmark.names import counted
from benchmark.report import wording
from benchmark.report.document import Column, Group, Mark, Section, Strong, Table
from benchmark.report.score_tables import without_empty
from benchmark.report.wording import NOTHING, number, score
from benchmark.study.record import CaseRecord

_CHOSEN_LATE = (
    "A variant is one named change to the protocol, and never changes a verdict. The variants were "
    "chosen after the misses were known: they show what would be enough to meet a printed score, "
    "not what the authors did."
)


def miss_sections(chapter: Chapter) -> list[Section]:
    if not (misses := [item for item in chapter.judged if item.explanation]):
        return []
    how = (
        "A miss is met under a variant that reproduces the printed score and moves ours at least "
        "halfway to it. It is within chance if one true score among this many would lie as far "
        "out in one paper of twenty."
    )
    paragraphs = [how, *([_CHOSEN_LATE] if any(item.variants for item in misses) else [])]
    return [
        Section("Why each miss misses", paragraphs, level=2, role="detail"),
        *(_miss(chapter, item) for item in misses),
    ]


def _miss(chapter: Chapter, item: Judged) -> Section:
    verdict, interval, _ = item.judgement
    assert interval
    metric, printed = METRICS[item.printed.metric], item.printed.test
    sentences = [
        f"Printed {score(printed, metric)}, ours {score(interval.centre, metric, printed)}, with "
        f"the interval {_bounds(interval.low, interval.high, metric, printed)}.",
        *_fit_evidence(item),
        wording.explanation(item),
    ]
    title = f"{wording.cell_label(item)} on {item.case.data.name}: {verdict}"
    anchor = wording.anchor(chapter, item)
    return Section(
        title, [" ".join(sentences)], level=3, role="detail", figures=[anchor], anchor=anchor
    )


def _fit_evidence(item: Judged) -> list[str]:
    sentences = []
    for name, check in item.checks.items():
        if check.ours == check.printed:  # it was set, not found
            continue
        ours, printed = _check_figures(name, check, METRICS[item.printed.metric])
        what = "The training score" if name == "train" else "The model's size"
        meaning = "agrees" if check.agrees else "differs too, which points to another fit"
        sentences.append(f"{what}, {ours} against the printed {printed}, {meaning}.")
    return sentences


def _check_figures(name: str, check: verdicts.Check, metric: Metric) -> list[str]:
    values = check.ours, check.printed
    return [number(v, ".1f") if name == "size" else score(v, metric, check.printed) for v in values]


def verdict_section(chapter: Chapter) -> Section | None:
    groups, over_seeds = [], False
    for case in chapter.tabled:
        if any(item.judgement.interval for item in case.judged):
            record, over_seeds = case.record, over_seeds or case.record.printed_over_seeds
            reasons = ((wording.cell_label(item), item.judgement.reason) for item in case.judged)
            notes = [f"{label}: {why}." for label, why in reasons if why]
            rows, anchor = list(map(_verdict_row, case.judged)), wording.anchor(chapter, record)
            groups.append(Group(rows, record.data.title, _basis(record), notes, anchor))
    if not groups:
        return None
    headings = ["Printed", "Ours", "95 % interval", "Split sd", "Seed sd", "Train", "Size"]
    columns = [Column("Method", "name"), Column("Verdict", "name"), *map(Column, headings)]
    how = (
        "A printed score is a mean over seeds on one split, and the interval predicts such a mean."
        if over_seeds
        else "A printed score is a mean over splits. The interval combines its standard error "
        "with ours."
    )
    if any(item.checks for item in chapter.judged):
        how += (
            " A printed training score or size is checked in the same way. Where it agrees and the "
            "test score misses, the split is a likelier cause than the fit."
        )
    table = without_empty(columns, groups, headings[3:])
    figures = [wording.figure_name(chapter, "verdicts")]
    return Section("Verdicts and intervals", [how], table, level=2, role="detail", figures=figures)


def _basis(case: CaseRecord) -> str:
    basis = counted(case.paired.rounds, "split")
    if case.is_judged_on_rows:
        basis = "one split; a bootstrap of its test rows, which leaves out the training rows"
    return "; ".join(filter(None, [basis, wording.provenance(case)]))


def _verdict_row(item: Judged) -> list[str]:
    metric, interval, like = (
        METRICS[item.printed.metric],
        item.judgement.interval,
        item.printed.test,
    )
    figures = [NOTHING] * 4
    if interval:
        figures = [
            score(interval.centre, metric, like),
            _bounds(interval.low, interval.high, metric, like),
            *(score(sd, metric, like) for sd in (interval.split_sd, interval.seed_sd)),
        ]
    checks = [
        (" ≈ " if check.agrees else " ≠ ").join(_check_figures(name, check, metric))
        if (check := item.checks.get(name))
        else NOTHING
        for name in ("train", "size")
    ]
    verdict = Mark.of(item.judgement.verdict)
    return [wording.cell_label(item), verdict, score(like, metric), *figures, *checks]


def variant_section(chapter: Chapter) -> Section | None:
    found: dict[str, list[tuple[Judged, Varied]]] = defaultdict(list)
    for item in chapter.judged:
        for varied in item.variants:
            found[varied.variant.name].append((item, varied))
    groups = [_variant_group(name, pairs) for name, pairs in found.items()]
    groups += _unjudged_variants(chapter)
    if not groups:
        return None
    columns = [Column("Method", "name"), Column("Dataset", "name"), Column("Verdict", "name")]
    columns += [*map(Column, ["Printed", "Ours", "95 % interval"]), Column("As stated", "name")]
    return Section("Variants", [_CHOSEN_LATE], Table(columns, groups), level=2, role="detail")


def _variant_group(name: str, pairs: list[tuple[Judged, Varied]]) -> Group:
    rows, notes, mended, broken = [], [], 0, 0
    for item, (variant, (verdict, interval, reason), _, setting, low, high) in pairs:
        metric, like, stated = (
            METRICS[item.printed.metric],
            item.printed.test,
            item.judgement.verdict,
        )
        mended += bool(item.explanation and variant in item.explanation.met)
        broken += stated == verdicts.REPRODUCED and verdict in verdicts.MISSES
        place = wording.cell_label(item), item.case.data.name
        ours = score(interval.centre if interval else None, metric, like)
        figures = score(like, metric), ours, _bounds(low, high, metric, like)
        rows.append([*place, Mark.of(verdict), *figures, Mark.of(stated)])
        for note in filter(None, [reason, setting and f"the nearest setting is {setting}"]):
            notes.append(f"{place[0]} on {place[1]}: {note}.")
    detail = [f"Mends {mended} and breaks {broken} of {len(pairs)}.", variant.why]
    if variant.rounds:
        detail.append(f"Ours is the stated mean, moved by the change on {variant.rounds} splits.")
    if variant.settings:
        detail.append(f"The interval spans {len(variant.settings)} settings; ours is the nearest.")
    if variant.best_of:
        detail.append(wording.capital(wording.NO_EVIDENCE) + ".")
    return Group(rows, wording.capital(name), " ".join(filter(None, detail)), notes)


def _unjudged_variants(chapter: Chapter) -> list[Group]:
    """Those of rows that have no verdict, or no printed score, still show their mean."""
    rows = defaultdict(list)
    for case in chapter.tabled:
        judged = {item.entry.method for item in case.judged if item.variants}
        for entry in case.record.entries:
            found = case.summary(entry, case.lead)
            if entry.variant and entry.method not in judged and found:
                ours = score(found.test_mean, case.lead)
                row = [entry.label, case.record.data.name, verdicts.NO_VERDICT, NOTHING, ours]
                rows[entry.full_variant].append([*row, NOTHING, NOTHING])
    return [Group(found, wording.capital(name), "With no verdict.") for name, found in rows.items()]


def claim_sections(chapter: Chapter) -> list[Section]:
    if not (chapter.paper and chapter.claims):
        return []
    columns = [Column("Outcome", "name"), Column("Claim", "text"), Column("Found", "text")]
    rows = [[r.outcome, r.claim.text, _found(r)] for r in chapter.claims if not r.variant]
    how = (
        "A win is a better mean on paired splits. It is significant if the paired test, after "
        "Holm's correction, gives p < 0.05 against every rival."
    )
    stated = Section("Claims", [how], Table(columns, [Group(rows)]), level=2)
    groups, labels = [], wording.labels(chapter)
    for claim in chapter.paper.claims:
        results = [result for result in chapter.claims if result.claim is claim]
        metric = None if claim.measure == "size" else chapter.paper.metric(claim.metric)
        rows = [row for result in results for row in _margins(result, results[0], metric, labels)]
        groups.append(Group(rows, claim.text))
    names = (Column(heading, "name") for heading in ("Protocol", "Outcome", "Dataset", "Rival"))
    columns = [*names, Column("Difference"), Column("95 % interval")]
    varied = any(result.variant for result in chapter.claims)
    title = "Claims under the variants" if varied else "Claims' margins"
    how = "The method's score, or size, less that of its nearest rival on each dataset."
    how += " Under a variant, only the differences that it changes are listed." * varied
    return [stated, Section(title, [how], Table(columns, groups), level=2, role="detail")]


def _margins(
    result: ClaimResult, stated: ClaimResult, metric: Metric | None, labels: dict[str, str]
) -> list[list[str]]:
    wins = f"{len(result.wins)} of {len(result.checked)} won"
    heading = [Strong(result.variant or "as stated"), Strong(result.outcome)]
    rows = [[*heading, wins, f"{len(result.clear)} significantly", "", ""]]
    for name, (rival, found) in result.margins.items():
        if result is stated or (rival, found) != stated.margins.get(name):
            difference, low, high = (
                score(value, metric, sign="+") if metric else number(value, "+.1f")
                for value in found[1:4]
            )
            rows.append(["", "", name, labels[rival], difference, f"[{low}, {high}]"])
    return rows


def _found(result: ClaimResult) -> str:
    sentences = []
    if result.checked:
        text = f"Wins on {len(result.wins)} of the {len(result.checked)} checked"
        if result.wins:
            text += f" ({', '.join(result.wins)}), {len(result.clear)} significantly"
        sentences.append(f"{text}.")
    names = defaultdict(list)
    for name, reason in result.uncounted.items():
        names[reason].append(name)
    sentences += [f"Not counted: {', '.join(found)} ({why})." for why, found in names.items()]
    return " ".join(sentences)


def _bounds(low: float, high: float, metric: Metric, like: float) -> str:
    ends = score(low, metric, like), score(high, metric, like)
    return NOTHING if NOTHING in ends else f"[{ends[0]}, {ends[1]}]"
