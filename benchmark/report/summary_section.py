"""A paper's first screen: a few sentences, and a grid of verdicts that links to the detail."""

from collections import Counter, defaultdict

from benchmark.analysis import verdicts
from benchmark.analysis.findings import Chapter, Judged
from benchmark.analysis.intervals import LEVEL
from benchmark.metrics import METRICS
from benchmark.names import counted, listed
from benchmark.report import wording
from benchmark.report.document import Column, Group, Mark, Section, Table

_SHORT = {
    verdicts.REPRODUCED: "yes",
    verdicts.WORSE: "worse",
    verdicts.BETTER: "better",
    verdicts.INCONCLUSIVE: "unsure",
}


_OUTCOMES = {
    "holds": ("holds", "hold"),
    "does not hold": ("does not hold", "do not hold"),
    "open": ("is open", "are open"),
    "not checked": ("is not checked", "are not checked"),
}


def summary_section(chapter: Chapter) -> Section | None:
    tested = [item for item in chapter.judged if item.judgement.verdict in verdicts.JUDGED]
    unjudged = _unjudged(chapter.judged)
    if not chapter.paper or not (tested or unjudged):
        return None
    name = chapter.paper.name
    if not tested:
        return Section(f"{name}: no verdict", points=unjudged, role="summary")
    counts = Counter(item.judgement.verdict for item in tested)
    title = f"{name}: {counts[verdicts.REPRODUCED]} of {counted(len(tested), 'score')} reproduced"
    sentences = [*_counts(counts), *_claims(chapter)]
    caveats = dict.fromkeys(wording.caveat(item.case) for item in tested)
    notes = [*unjudged, *filter(None, caveats)]
    if len(chapter.tabled) == 1 and all(i.printed.metric == i.case.metrics[0] for i in tested):
        # The one table of scores has the paper's title and every verdict already.
        paragraphs = [" ".join(sentences)] if sentences else []
        return Section(title, paragraphs, points=[*_causes(tested), *notes], role="summary")
    grid = _grid(
        chapter, tested, ["Yes is reproduced; better and worse say how ours differs.", *notes]
    )
    paragraph = " ".join([f"{chapter.paper.title.rstrip('.')}.", *sentences])
    return Section(title, [paragraph], grid, _causes(tested), role="summary")


def _counts(counts: Counter[str]) -> list[str]:
    sides = [f"{v.removeprefix('ours ')} on {counts[v]}" for v in verdicts.MISSES if counts[v]]
    sentences = []
    if sides:
        expected = counts.total() * (1 - LEVEL)
        sentences.append(
            f"Ours are {listed(sides)}, where chance would give {expected:.1f} misses."
        )
    if unsure := counts[verdicts.INCONCLUSIVE]:
        sentences.append(f"Another {unsure} {'is' if unsure == 1 else 'are'} inconclusive.")
    return sentences


def _claims(chapter: Chapter) -> list[str]:
    outcomes = Counter(result.outcome for result in chapter.claims if not result.variant)
    found = listed(
        [
            f"{count} {_OUTCOMES[outcome][count > 1]}"
            for outcome, count in sorted(
                outcomes.items(), key=lambda o: list(_OUTCOMES).index(o[0])
            )
        ]
    )
    return [f"Of its claims, {found}."] if outcomes else []


def _causes(tested: list[Judged]) -> list[str]:
    """The misses, grouped by what explains them. The commonest cause comes first."""
    causes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for item in tested:
        if item.explanation:
            cause = wording.cause(item.explanation)
            if not (item.explanation.tried or item.explanation.by_chance):
                cause += ", and this run tried no variant of the protocol"
            causes[cause][wording.cell_label(item)].append(item.case.data.name)
    ordered = sorted(causes.items(), key=lambda pair: -sum(map(len, pair[1].values())))
    return [
        "; ".join(f"{label} on {listed(names)}" for label, names in places.items()) + f": {cause}."
        for cause, places in ordered
    ]


def _unjudged(judged: list[Judged]) -> list[str]:
    places: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for item in judged:
        if item.judgement.verdict not in verdicts.JUDGED:
            places[item.judgement.verdict, item.judgement.reason][item.case.data.name] += 1
    return [
        f"{wording.capital(verdict)}: {counted(names.total(), 'score')} on {listed(list(names))} "
        f"({reason})."
        for (verdict, reason), names in places.items()
    ]


def _grid(chapter: Chapter, tested: list[Judged], notes: list[str]) -> Table:
    """The longer of its two sides goes down the page."""
    several = len({item.printed.metric for item in tested}) > 1
    marks = {}
    for item in tested:
        verdict, metric = item.judgement.verdict, METRICS[item.printed.metric]
        dataset = item.case.data.name + f", {metric.label}" * several
        anchor = wording.anchor(chapter, item if item.explanation else item.case)
        marks[dataset, item.entry.label] = Mark.of(verdict, _SHORT[verdict], anchor)
    corner, sides = "Dataset", [list(dict.fromkeys(side)) for side in zip(*marks, strict=True)]
    if len(sides[1]) > len(sides[0]) and sum(map(len, sides[1])) > 40:
        corner, sides = "Method", sides[::-1]
        marks = {place[::-1]: mark for place, mark in marks.items()}
    rows = [[down, *(marks.get((down, a), wording.NOTHING) for a in sides[1])] for down in sides[0]]
    columns = [Column(corner, "name"), *(Column(across, "mark") for across in sides[1])]
    return Table(columns, [Group(rows, notes=notes)])
