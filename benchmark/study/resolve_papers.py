"""From a request to reproduce papers to their cases, fetching each dataset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import replace
from pathlib import Path

from benchmark.data.builtin import fetch
from benchmark.data.builtin.cards import all_cards, find_card
from benchmark.data.dataset import Dataset, DatasetInfo
from benchmark.data.download import Downloader
from benchmark.data.openml import is_openml
from benchmark.data.own.roles import Roles
from benchmark.errors import DataError, DataUnavailableError, UsageError
from benchmark.methods import choice
from benchmark.methods.registry import Method
from benchmark.names import resolve
from benchmark.papers import loader
from benchmark.papers.schema import Paper, PaperDataset
from benchmark.study import given
from benchmark.study.case import Case, Unavailable
from benchmark.study.entry import Entry
from benchmark.study.paper_cases import (
    case_of_paper,
    load_paper,
    metrics_of,
    with_added,
    with_evidence,
)
from benchmark.study.plan import quoted_rows
from benchmark.study.record import CaseRecord, Design, EntryRecord
from benchmark.study.request import Request
from benchmark.study.resampling import Rows
from benchmark.study.resolve import check_effects, load_own
from benchmark.study.wishes import wishes_by_method


def resolve_papers(
    papers: Sequence[str | Path], request: Request, large: bool, downloader: Downloader
) -> list[Case | Unavailable]:
    """The request's datasets, if it names any, are the only ones that run."""
    files = dict.fromkeys(loader.locate(paper) for paper in papers or loader.built_in())
    loaded = [(file, *load_paper(file)) for file in files]
    if len({paper.name for _, paper, _ in loaded}) < len(loaded):
        raise UsageError("Two of the papers have the same name; change one file's `name`.")
    known = [dataset.name for _, paper, _ in loaded for dataset in paper.datasets]
    wanted = {resolve(name, known, "dataset of these papers") for _, name in request.datasets}
    if wanted:
        loaded = [item for item in loaded if wanted & {d.name for d in item[1].datasets}]
    elif not papers:
        loaded = [item for item in loaded if not item[1].only_when_named]
    named = (all_cards().get(d.name) for _, paper, _ in loaded for d in paper.datasets)
    if large and not any(card and card.large for card in named):
        raise UsageError("--large has no effect, as these papers have no large dataset.")
    asked, tasks = choice.load_methods(request.methods), {paper.task for _, paper, _ in loaded}
    loaded = [
        (f, paper, with_added(paper, own, asked, f.parent, tasks)) for f, paper, own in loaded
    ]
    uses = [(m, bool(paper.method(m.name))) for _, paper, methods in loaded for m in methods]
    wishes = wishes_by_method(request, uses)
    cases: list[Case | Unavailable] = []
    for file, paper, methods in loaded:
        drawn = {name for figure in paper.figures for name in figure.datasets}
        for dataset in paper.datasets:
            if dataset.name in wanted if wanted else dataset.in_tables or dataset.name in drawn:
                dataset = replace(dataset, in_tables=dataset.in_tables or bool(wanted))
                with _blaming(f"{file}: datasets[{dataset.name}]"):
                    data = _fetch(paper, dataset, file, large or bool(wanted), downloader)
                    if isinstance(data, Dataset):
                        splits = _given_splits(dataset, file, data)
                        case = case_of_paper(paper, data, request, methods, methods, wishes, splits)
                        cases.append(
                            with_evidence(replace(case, in_tables=dataset.in_tables), paper)
                        )
                    else:
                        cases.append(
                            Unavailable(paper, _unrun(paper, dataset, methods, data), data)
                        )
    check_effects(request, [case for case in cases if isinstance(case, Case)])
    return cases


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, DataError) as error:
        raise type(error)(f"{key}{'.file' * isinstance(error, DataError)}: {error}") from error


def _fetch(
    paper: Paper, dataset: PaperDataset, file: Path, large: bool, downloader: Downloader
) -> Dataset | DataError | None:
    """The data, or why they cannot be had; None if they are left out for their size."""
    card = None if dataset.file else find_card(dataset.name)
    if card and (card.name != dataset.name or card.task != paper.task):
        raise UsageError(f"the built-in dataset is {card.name!r}, for {card.task}.")
    if card and card.large and not large:
        return None
    try:
        data = (
            fetch.load(card, downloader) if card else _load_file(paper, dataset, file, downloader)
        )
    except DataError as error:
        if dataset.file and not isinstance(error, DataUnavailableError):
            raise
        downloader.observer.message(str(error))
        return error
    _check_uses(paper, data)
    return data


def _given_splits(dataset: PaperDataset, file: Path, data: Dataset) -> tuple[Rows, ...]:
    if dataset.train_rows:
        return given.first_rows(dataset.train_rows, data)
    if dataset.train_indices or dataset.test_indices:
        indices = dataset.train_indices, dataset.test_indices, dataset.index_base
        return given.from_files(file.parent, *indices, data)
    return ()


def _load_file(paper: Paper, dataset: PaperDataset, file: Path, downloader: Downloader) -> Dataset:
    def located(path: str) -> str | Path:
        return path if is_openml(path) else file.parent / Path(path).expanduser()

    types = tuple(dataset.types.items())
    roles = Roles(
        dataset.target, paper.task, dataset.group, dataset.drop, dataset.time, types, dataset.header
    )
    test = located(dataset.test_file) if dataset.test_file else None
    return load_own(located(dataset.file), dataset.name, roles, downloader, test)


def _unrun(
    paper: Paper, dataset: PaperDataset, methods: list[Method], error: DataError | None
) -> CaseRecord:
    card, missing = None if dataset.file else find_card(dataset.name), "large; add --large"
    if error:
        unreached = isinstance(error, DataUnavailableError)
        missing = "no source could be reached" if unreached else "its data were refused"
    name, fraction = dataset.name, paper.protocol.train_fraction
    info = DatasetInfo(name=name, title=name, task=paper.task, rows=0, features=0)
    info = card.describe() if card else info
    sizes = int(info.rows * fraction), round(info.rows * (1 - fraction))
    if card and card.train_rows:
        sizes = card.train_rows, card.rows - card.train_rows
    entries = (
        EntryRecord(
            method=method.name,
            label=method.label,
            params=Entry.of_paper(paper, name, method, {}, False).describe_params(paper, name),
            printed=paper.printed(name, method.name),
        )
        for method in methods
        if paper.method(method.name)
    )
    return CaseRecord(
        data=info,
        design=Design(paper.protocol.splits, "not run", "overlapping", 0, *sizes),
        metrics=tuple(metric.name for metric in metrics_of(paper)),
        entries=(*entries, *quoted_rows(paper, name)),
        paper=paper.name,
        in_tables=dataset.in_tables,
        missing=missing,
    )


def _check_uses(paper: Paper, data: Dataset) -> None:
    """Mistakes in a paper that show only once the data are known."""
    name, drawable = data.info.name, 1 if paper.task == "regression" else 2
    for variant in (v for method in paper.methods for v in paper.variants_of(name, method.name)):
        if variant.by_group and "groups" not in data.arrays:
            raise UsageError(f"it has no groups, which variants[{variant.name}].by_group needs.")
    fits = data.info.features == drawable and data.info.classes <= 2 and not data.info.categorical
    for figure in paper.figures:
        if figure.kind == "fit" and name in figure.datasets and not fits:
            raise UsageError(
                f"figures[{figure.name}] draws a fit, which needs a regression on one number or "
                "two classes on two numbers."
            )
