"""The report's sections, in order."""

from benchmark.analysis.findings import Chapter, Findings
from benchmark.report import verdict_sections, wording
from benchmark.report.comparison_sections import paired_section, rank_section
from benchmark.report.document import Section
from benchmark.report.leaderboard import quoted_section
from benchmark.report.score_tables import score_sections
from benchmark.report.summary_section import summary_section

_DEFAULTS = {
    "Splits": "Random splits keep the classes' shares and any groups. Each table gives its sizes.",
    "Preparation": "Numbers are z-scored, gaps take the median, and text is one-hot encoded, all "
    "by the training rows alone.",
    "Tuning": "Built-in methods choose among a few settings by the leading metric, on three folds "
    "of each training set made as the splits are. Their time includes that search.",
}


def compose(findings: Findings, leaderboard: list[Section]) -> list[Section]:
    sections = [summary_section(chapter) for chapter in findings.chapters]
    sections += [section for section in leaderboard if section.role == "lead"]
    for chapter in findings.chapters:
        sections += [
            *score_sections(chapter),
            quoted_section(chapter),
            *verdict_sections.miss_sections(chapter),
            verdict_sections.verdict_section(chapter),
            verdict_sections.variant_section(chapter),
            *verdict_sections.claim_sections(chapter),
            paired_section(chapter),
            rank_section(chapter),
            _errors(chapter),
            _figures(chapter),
            _assumptions(chapter),
        ]
    return [section for section in (*sections, _credits(findings)) if section]


def _errors(chapter: Chapter) -> Section:
    names = [*(f"errors-{case.record.data.name}" for case in chapter.tabled), "time"]
    figures = [wording.figure_name(chapter, name) for name in names]
    return Section("Errors and times", level=2, figures=figures)


def _figures(chapter: Chapter) -> Section:
    names = [
        *(figure.name for figure in (chapter.paper.figures if chapter.paper else ())),
        "scores",
    ]
    figures = [wording.figure_name(chapter, name) for name in names]
    return Section("Figures", level=2, role="detail", figures=figures)


def _assumptions(chapter: Chapter) -> Section | None:
    assumed = chapter.paper.assumptions if chapter.paper else _DEFAULTS
    points = [f"{name}: {text}" for name, text in assumed.items()]
    return Section("Assumptions", points=points, level=2, role="detail") if points else None


def _credits(findings: Findings) -> Section | None:
    used = (case.data for case in findings.run.cases if not case.missing)
    points = []
    for info in {(info.name, info.digest): info for info in used}.values():
        credit = [f"{info.credit.rstrip('.')}."] if info.credit else []
        licence = [f"Licence: {info.licence}."] if info.licence else []
        points.append(
            " ".join([f"{info.name}:", *credit, *licence, f"Source: {info.source}.", *info.notes])
        )
    return Section("Data", points=points, role="detail") if points else None
