"""A paper's protocol and methods, applied to one dataset."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

from benchmark.data.builtin.cards import all_cards
from benchmark.data.dataset import Dataset, Task
from benchmark.engine.preparation import total_variance
from benchmark.errors import UsageError
from benchmark.methods import choice
from benchmark.methods.registry import Method
from benchmark.metrics import Metric
from benchmark.papers import loader
from benchmark.papers.schema import Paper
from benchmark.study import given, schemes
from benchmark.study.case import LONGEST_DEFAULT_SECONDS, Case
from benchmark.study.entry import Entry
from benchmark.study.request import Request
from benchmark.study.resampling import Fresh, Resampling, Rows
from benchmark.study.wishes import Wish


def load_paper(file: Path) -> tuple[Paper, list[Method]]:
    paper = loader.load(file)
    try:
        methods = choice.paper_methods(paper, file.parent)
        if file.parent != loader.FOLDER:  # the tests check the built-in ones; it takes seconds
            choice.check_paper_params(paper, methods)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from error
    return paper, methods


def with_added(
    paper: Paper,
    own: list[Method],
    asked: Sequence[tuple[str | None, Method | str]],
    folder: Path,
    tasks: set[Task] | None = None,
) -> list[Method]:
    """A paper's own methods, and those asked for or else those that it compares by default."""
    asked = asked or choice.load_methods([(None, name) for name in paper.compare], folder)
    tasks = tasks or {paper.task}
    if len(tasks) > 1:  # a paper of the other task takes none of them
        asked = [
            (n, m) for n, m in asked if isinstance(m, Method) or choice.is_built_in(m, paper.task)
        ]
    added = choice.chosen(asked, own, paper.name, paper.task, tasks) if asked else []
    for method in (m for m in added if (declared := paper.method(m.name)) and declared.quoted):
        raise UsageError(f"{paper.name} quotes a row named {method.name}; name yours otherwise.")
    return list({method.name: method for method in (*own, *added)}.values())


def case_of_paper(
    paper: Paper,
    data: Dataset,
    request: Request,
    methods: list[Method],
    known: list[Method],
    wishes: dict[str, Wish],
    splits: tuple[Rows, ...] = (),
) -> Case:
    """`known` are all the paper's methods, of which `methods` may borrow from some."""
    name, protocol, variance = data.info.name, paper.protocol, total_variance(data)
    declared = paper.dataset(name)
    card = None if declared.file else all_cards()[name]
    own_split = not card and bool(data.splits)  # a test file's, or an OpenML task's

    def resampling_for(asked: Request) -> Resampling:
        rounds, own = declared.rounds or protocol.rounds, splits
        if splits or own_split:
            rounds = declared.rounds or (
                protocol.rounds or 1 if len(splits or data.splits) < 2 else None
            )
        elif protocol.recipe:
            count = max(rounds or schemes.ROUNDS, asked.rounds or 1)
            schemes.check_rounds(data, count)
            own = given.from_recipe(protocol.recipe, count, protocol.train_fraction, data)
        return schemes.choose(
            data, protocol, asked, "fixed" if splits or own_split else protocol.splits,
            rounds=rounds, groups=None if card else data.arrays.get("groups"), splits=own,
            realisations=bool(card and card.realisations), timed=bool(declared.time),
        )  # fmt: skip

    def entry(method: Method) -> Entry:
        if paper.method(method.name):
            return Entry.of_paper(paper, name, method, wishes, request.tune)
        return Entry.by_default(method, wishes[method.name], variance, data.info.rows)

    resampling, printed = resampling_for(request), resampling_for(Request())
    # Only the paper's own scheme, or fresh splits of the same sizes, can bear on its scores.
    departs = resampling.name not in (printed.name, "fresh" if printed.name == "fixed" else "")
    metrics = [metric for metric in request.metrics if metric.task == paper.task]
    return Case(
        resampling=resampling,
        metrics=tuple(metrics or metrics_of(paper)),
        entries=tuple(map(entry, methods)),
        lenders=tuple(map(entry, choice.lenders(paper, methods, known))),
        paper=paper,
        printed_rounds=printed.rounds,
        printed_on_one_split=printed.is_one_split,
        departs=departs,
    )


def with_evidence(case: Case, paper: Paper) -> Case:
    """A score from one split that the paper does not publish is judged on fresh splits."""
    table, name, printed_rounds = case.resampling, case.data.info.name, case.printed_rounds or 1
    at_stake = any(row.printed for row in paper.dataset(name).rows) or any(
        name in paper.claim_datasets(claim) for claim in paper.claims
    )
    enough = table.rounds >= min(paper.verdicts.splits, printed_rounds)
    unknown = table.is_one_split and not table.describe().known_rows
    if printed_rounds == 1:  # papers run once what is too slow to repeat
        unknown = unknown or table.name == "fresh"
        enough = case.seconds_a_round * paper.verdicts.splits < LONGEST_DEFAULT_SECONDS
    if not (unknown and at_stake and enough):
        return case
    fresh = Fresh(
        data=case.data, rounds=paper.verdicts.splits, seed=table.seed, stratify=table.stratify,
        groups=table.groups, train_fraction=paper.protocol.train_fraction,
    )  # fmt: skip
    return replace(case, evidence=fresh)


def metrics_of(paper: Paper) -> list[Metric]:
    """Those that the paper lists, and any other that it prints."""
    printed = (p for d in paper.datasets for r in d.rows for p in paper.printed(d.name, r.method))
    names = [*paper.metrics, *(cell.metric for cell in printed)] or [""]
    return list(dict.fromkeys(map(paper.metric, names)))
