"""From a request to its cases: each dataset with its resampling, metrics and entries."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path
from typing import Any

from benchmark.data.builtin import fetch
from benchmark.data.builtin.cards import Card, all_cards, find_card
from benchmark.data.dataset import Dataset, Task
from benchmark.data.download import Downloader
from benchmark.data.openml import is_openml
from benchmark.data.own.roles import Roles
from benchmark.engine.preparation import total_variance
from benchmark.errors import UsageError
from benchmark.methods import choice
from benchmark.methods.registry import BUILT_IN, Method
from benchmark.metrics import METRICS, Metric, default_metric
from benchmark.names import canonical, replace_surrogates, unused
from benchmark.papers import loader
from benchmark.papers.schema import Paper
from benchmark.study import schemes
from benchmark.study.case import Case
from benchmark.study.entry import Entry
from benchmark.study.paper_cases import case_of_paper, load_paper, with_added, with_evidence
from benchmark.study.request import Request
from benchmark.study.wishes import Wish, wishes_by_method

# A class with less than this share of what an even division would give it is rare.
RARE_CLASS = 0.2


def resolve(request: Request, downloader: Downloader) -> list[Case]:
    """Built-in datasets run under their papers' protocols, and users' data under the defaults."""
    if not request.datasets:
        raise UsageError("Name at least one dataset.")
    cards = [_card_for(given) for _, given in request.datasets]
    own_only = request.roles != Roles() or request.test is not None or request.split_repeats
    if all(cards) and own_only:
        raise UsageError("Options on columns, and --test, apply to your own data alone.")
    loaded: dict[str, tuple[Dataset, Paper | None, list[Method]]] = {}
    for (name, given), card in zip(request.datasets, cards, strict=True):
        if card:
            protocol, known = load_paper(loader.locate(card.paper))
            loaded[card.name] = fetch.load(card, downloader), _tables_only(protocol), known
        else:
            name = name or unused(default_name(given), [*loaded, *(c.name for c in cards if c)])
            data = load_own(given, name, request.roles_of(name), downloader, request.test)
            loaded[name] = data, None, list(BUILT_IN[data.info.task].values())
    own = [name for name, (_, paper, _) in loaded.items() if not paper]
    for name in request.roles_by_dataset.keys() - own:
        raise UsageError(f"Roles are given for {name!r}, which is none of your own datasets.")
    tasks = {data.info.task for data, _, _ in loaded.values()}
    check_metrics(request.metrics, tasks)
    asked, methods = choice.load_methods(request.methods), {}
    for name, (data, paper, known) in loaded.items():
        default = with_added(paper, known, (), loader.FOLDER) if paper else known
        methods[name] = (
            choice.chosen(asked, known, data.info.name, data.info.task, tasks) if asked else default
        )
    uses = [
        (method, bool(paper and paper.method(method.name)))
        for name, (_, paper, known) in loaded.items()
        for method in (*methods[name], *choice.lenders(paper, methods[name], known))
    ]
    wishes = wishes_by_method(request, uses)
    cases = [
        _add_verdict_splits(
            case_of_paper(paper, data, request, methods[name], known, wishes), paper
        )
        if paper
        else _own_case(data, request, methods[name], wishes, downloader)
        for name, (data, paper, known) in loaded.items()
    ]
    check_effects(request, cases)
    return cases


def load_own(source: Any, name: str, roles: Roles, downloader: Downloader, test: Any) -> Dataset:
    from benchmark.data.own import load  # the table readers load slowly

    data = (
        source
        if isinstance(source, Dataset)
        else load.load_own(source, name, roles, downloader, test)
    )
    for note in (*data.info.notes, *data.info.warnings):
        downloader.observer.message(f"{name}: {note}")
    return data


def check_effects(request: Request, cases: list[Case]) -> None:
    """An option that changes nothing is a mistake."""
    entries = [entry for case in cases for entry in (*case.entries, *case.lenders)]
    by_paper = (
        e for case in cases for e in case.entries if case.paper and case.paper.method(e.method.name)
    )
    if request.tune and cases and not any(e.grid or e.borrow for e in by_paper):
        raise UsageError(
            "--tune repeats a paper's search, and nothing in this run has one. Built-in methods "
            "are always tuned on your data, and --grid tunes any method."
        )
    regressors = {
        e.method.name for case in cases if not case.data.info.classes for e in case.entries
    }
    for entry in (entry for entry in entries if entry.wish.scale_target):
        if entry.method.name not in regressors:
            raise UsageError("--scale-target has no effect on classification.")


def check_metrics(metrics: Sequence[Metric], tasks: set[Task]) -> None:
    for metric in metrics:
        if metric.task not in tasks:
            others = ", ".join(m.name for m in METRICS.values() if m.task in tasks)
            raise UsageError(f"{metric.name} is a metric for {metric.task}. Choose from: {others}.")


def _add_verdict_splits(case: Case, paper: Paper) -> Case:
    """Return `case` with the fresh splits that verdicts need, if any of its rows can get one.

    A row that is tuned on the table's split has seen those splits' test rows, so it rules them out.
    """
    info = case.data.info
    has_published_row = any(
        paper.printed(info.name, entry.method.name) and not entry.changed for entry in case.entries
    )
    is_tuned = any(entry.is_tuned_by_paper for entry in (*case.entries, *case.lenders))
    is_verified = info.verified or paper.verdicts.judge_unverified
    return (
        with_evidence(case, paper) if has_published_row and is_verified and not is_tuned else case
    )


def _own_case(
    data: Dataset,
    request: Request,
    methods: list[Method],
    wishes: dict[str, Wish],
    downloader: Downloader,
) -> Case:
    info, variance = data.info, total_variance(data)
    resampling, notes = schemes.for_own_data(data, request, bool(request.roles_of(info.name).time))
    metrics = [metric for metric in request.metrics if metric.task == info.task]
    if not metrics and _has_rare_class(info.class_counts):
        metrics = [METRICS[name] for name in ("auc", "balanced-accuracy", "error")]
        notes.append("A class is rare, so AUC leads and tunes; --metric error undoes that.")
    for note in notes:
        downloader.observer.message(f"{info.name}: {note}")
    return Case(
        resampling=resampling,
        metrics=tuple(metrics) or (default_metric(info.task),),
        entries=tuple(Entry.by_default(m, wishes[m.name], variance, info.rows) for m in methods),
        optional=frozenset(() if request.methods else (method.name for method in methods)),
        notes=tuple(notes),
    )


def _has_rare_class(counts: Sequence[int]) -> bool:
    """Two classes need one under 10 %. With more, one must also dominate the error rate."""
    if not (counts := [count for count in counts if count]):
        return False
    return min(counts) <= RARE_CLASS * sum(counts) / len(counts) and 2 * max(counts) > sum(counts)


def _tables_only(paper: Paper) -> Paper:
    """A comparison checks no claims or variants, and draws only the figures that cost one fit."""
    figures = tuple(figure for figure in paper.figures if figure.kind == "fit")
    return replace(paper, claims=(), variants=(), figures=figures)


def _card_for(given: Any) -> Card | None:
    """A card's name wins over a file of the same name, which `./name` reaches."""
    if not isinstance(given, str):
        return None
    is_path = Path(given).is_file() or Path(given).name != given or Path(given).suffix
    if canonical(given) not in all_cards() and (is_path or is_openml(given)):
        return None
    return find_card(given)


def default_name(given: Any) -> str:
    if not isinstance(given, str | Path):
        return "data"
    text = replace_surrogates(str(given))
    path = Path(text.replace(":", "-") if is_openml(text) else text)
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.stem
