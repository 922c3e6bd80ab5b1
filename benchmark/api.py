"""The Python interface, which the command line calls too."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import pandas as pd

from benchmark import arguments
from benchmark.analysis.findings import analyse
from benchmark.arguments import Data, Methods, Names, ReproduceOptions, RunOptions, TableOptions
from benchmark.engine.store import FILE_NAME, Store, open_store, open_store_copy
from benchmark.errors import DataUnavailableError, StoreError, UsageError
from benchmark.metrics import Metric
from benchmark.names import unused
from benchmark.observer import Observer
from benchmark.report.directory import OutputDirectory
from benchmark.report.leaderboard import Spread
from benchmark.report.output import Results, write_report
from benchmark.report.wording import get_figure_prefix
from benchmark.study import folders, history, joining, predictions, running
from benchmark.study.case import Case, Unavailable
from benchmark.study.forecast import forecast
from benchmark.study.record import Run
from benchmark.study.request import check_choice
from benchmark.study.resolve import check_metrics, resolve
from benchmark.study.resolve_papers import resolve_papers
from benchmark.study.scoring import score_run

type Datasets = Data | Sequence[Data] | Mapping[str, Data]
type Papers = str | Path | Sequence[str | Path] | None


@overload
def run(
    datasets: Datasets,
    methods: Methods = None,
    *,
    dry_run: Literal[False] = False,
    **options: Unpack[RunOptions],
) -> Results: ...
@overload
def run(
    datasets: Datasets,
    methods: Methods = None,
    *,
    dry_run: Literal[True],
    **options: Unpack[RunOptions],
) -> pd.DataFrame: ...
def run(
    datasets: Datasets,
    methods: Methods = None,
    *,
    dry_run: bool = False,
    **options: Unpack[RunOptions],
) -> Results | pd.DataFrame:
    """Compare methods on datasets. Returns `Results`, or with `dry_run` a DataFrame of the plan.

    A dataset is a built-in name, a path, "openml:ID", "openml-task:ID", a DataFrame or a tuple
    (X, y). A method is a built-in name, "module:name", "file.py:name", a class, an estimator or a
    function that returns one. Give one of either, a list, or a dict that names them.

    The options are those of `bench run`: metric, spread, rounds, splits, folds, test,
    split_repeats, seed, params, grid, raw, scale_target, tune, target, task, group, time, drop,
    types, header, out, jobs, cluster, timeout and offline. `params` is like {"svr.C": 10}, and
    `grid` like {"svr.C": [1, 10]}. `splits` may also be a scikit-learn splitter or a list of
    (train, test) positions. An option on columns may be a dict by dataset. `observer` receives
    progress, and `command` goes into the manifest.
    """
    arguments.check_names("run", options, RunOptions)
    execution = arguments.execution(options, dry_run)
    request = arguments.request(datasets, methods, options)
    cases = resolve(request, arguments.downloader(options))
    folder = options.get("out") or folders.for_run(request, cases, claim=not dry_run)
    return _carry_out(cases, execution, Path(folder), options, "benchmark.run()")


@overload
def reproduce(
    papers: Papers = None, *, dry_run: Literal[False] = False, **options: Unpack[ReproduceOptions]
) -> Results: ...
@overload
def reproduce(
    papers: Papers = None, *, dry_run: Literal[True], **options: Unpack[ReproduceOptions]
) -> pd.DataFrame: ...
def reproduce(
    papers: Papers = None, *, dry_run: bool = False, **options: Unpack[ReproduceOptions]
) -> Results | pd.DataFrame:
    """Run papers, by name or TOML path, with verdicts; by default, lpbn2015 and ofs2006.

    The options are those of `bench reproduce`: datasets, methods, params, grid, raw, scale_target,
    spread, rounds, large, tune, out, jobs, cluster, timeout and offline. It returns as `run` does.
    Data that cannot be had are listed in the results, and raise nothing.
    """
    arguments.check_names("reproduce", options, ReproduceOptions)
    execution = arguments.execution(options, dry_run)
    request = arguments.request(options.get("datasets") or None, options.get("methods"), options)
    files = [given for _, given in arguments.named(papers)]
    large = bool(options.get("large"))
    cases = resolve_papers(files, request, large, arguments.downloader(options))
    folder = options.get("out") or folders.RUNS / "reproduce"
    return _carry_out(cases, execution, Path(folder), options, "benchmark.reproduce()")


def predict(
    dataset: Data, method: Any, input: Data, **options: Unpack[TableOptions]
) -> pd.DataFrame:
    """Tune and fit `method` on all of `dataset`, and predict the rows of `input`.

    Returns those rows, with any probabilities or spread and last the column `prediction`. The
    options are those of `bench predict`.
    """
    arguments.check_names("predict", options, TableOptions)
    request = arguments.request(dataset, method, options)
    execution, downloader = arguments.execution(options, False), arguments.downloader(options)
    return forecast(request, input, execution, downloader)


def redraw(
    folder: str | Path | Sequence[str | Path],
    *,
    out: str | Path | None = None,
    metric: Names = (),
    spread: Spread = "sd",
    observer: Observer | None = None,
) -> Results:
    """Write the tables, figures and page of a folder's last run again, fitting nothing.

    Several folders are joined into one comparison, in `out`. Only that folder is written to.
    """
    given = [Path(path).expanduser() for _, path in arguments.named(folder)]
    metrics, sources = arguments.metrics(metric), dict[str, Store]()
    for path in given:
        if not (path / FILE_NAME).is_file():
            raise StoreError(f"{path} holds no {FILE_NAME}; give the folder that a run wrote.")
    if len(given) != 1 and not (given and out):
        raise UsageError("Give one folder, or several and --out for the one that joins them.")
    directory = OutputDirectory(Path(out).expanduser() if out else given[0])
    directory.check_report_files()
    target, paths = directory.path.resolve(), {path.resolve(): path for path in given}
    with ExitStack() as stack:
        copies = {
            key: stack.enter_context(open_store_copy(path))
            for key, path in paths.items()
            if key != target
        }
        store = stack.enter_context(open_store(directory.path))
        directory.save_index()
        if copies:
            for path in paths:
                sources[unused(path.name, sources)] = copies.get(path, store)
            joining.join(sources, store)
        return _report(store, directory, observer, spread, metrics, redraw=True)


def _carry_out(
    cases: Sequence[Case | Unavailable],
    execution: running.Execution,
    folder: Path,
    options: Mapping[str, Any],
    command: str,
) -> Results | pd.DataFrame:
    folder, observer = folder.expanduser(), options.get("observer") or Observer()
    manifest = running.manifest(cases, options.get("command", command), int(options.get("seed", 0)))
    directory = OutputDirectory(folder)
    directory.check_report_files(
        get_figure_prefix(case.paper, case.data.info.task)
        for case in cases
        if isinstance(case, Case)
    )
    with open_store(folder, create=not execution.dry_run) as store:
        if not execution.dry_run:
            directory.save_index()
        passes = running.carry_out(cases, manifest, execution, store, folder, observer)
        if execution.dry_run:
            return running.estimate(passes, store)
        results = _report(store, directory, observer, options.get("spread") or "sd")
    errors = {c.record.data.name: c.error for c in cases if isinstance(c, Unavailable) and c.error}
    unreached = tuple(name for name, e in errors.items() if isinstance(e, DataUnavailableError))
    refused = tuple(name for name in errors if name not in unreached)
    return replace(results, unreached=unreached, refused=refused)


def _report(
    store: Store,
    directory: OutputDirectory,
    observer: Observer | None,
    spread: Spread,
    metrics: tuple[Metric, ...] = (),
    redraw: bool = False,
) -> Results:
    observer, outcomes = observer or Observer(), store.outcomes()
    record, is_latest = history.last_run(store, set(outcomes.index.tolist()))
    if not is_latest:
        observer.message("The latest run was interrupted, so this is the last one that finished.")
    check_metrics(metrics, {case.data.task for case in record.cases})
    check_choice("spread", spread, Spread)
    record = history.with_packages(record, outcomes, store)
    findings = analyse(record, score_run(record, outcomes, store, metrics))
    read = partial(_predictions, record, directory.path.absolute())
    return write_report(findings, directory, observer, spread, redraw, read)


def _predictions(record: Run, folder: Path) -> pd.DataFrame:
    with open_store(folder, create=False) as store:
        return predictions.of_run(record, store)
