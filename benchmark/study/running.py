"""Taking cases through tuning, planning and execution, or only counting their trials."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from benchmark.engine import machine, scheduler
from benchmark.engine.backends import open_backend
from benchmark.engine.store import Store
from benchmark.engine.trial import Trial
from benchmark.errors import UsageError
from benchmark.observer import Observer
from benchmark.study import history, tuning
from benchmark.study.case import Case, Unavailable
from benchmark.study.plan import make_plan
from benchmark.study.request import check_count

# The trials of each pass, under its name.
type Passes = list[tuple[str, list[Trial]]]


@dataclass(frozen=True)
class Execution:
    """Where and how trials run. `timeout` is in seconds."""

    jobs: int | None = None
    cluster: str | None = None
    timeout: float | None = None
    dry_run: bool = False

    def __post_init__(self) -> None:
        check_count("jobs", self.jobs, 1)
        if self.cluster and self.jobs:
            raise UsageError("--jobs has no effect with --cluster, whose workers set it.")
        if self.cluster and self.timeout:
            raise UsageError("--timeout cannot go with --cluster, as Dask cannot stop a task.")


def carry_out(
    cases: Sequence[Case | Unavailable],
    manifest: dict[str, Any],
    execution: Execution,
    store: Store,
    folder: Path,
    observer: Observer,
) -> Passes:
    dry_run = execution.dry_run
    passes: Passes = []
    cluster, scratch = None if dry_run else execution.cluster, folder / ".basisbench-datasets"
    backend = open_backend(cluster, execution.jobs, execution.timeout, scratch, observer)

    def run_pass(name: str, trials: list[Trial]) -> None:
        passes.append((name, trials))
        waiting = scheduler.announce(trials, backend, store, observer, name)
        if not dry_run:
            scheduler.execute(waiting, backend, store, observer, name)

    with closing(backend):
        live = {
            i: c.within(backend.trial_memory) for i, c in enumerate(cases) if isinstance(c, Case)
        }
        for stage in zip_longest(*map(tuning.stages, live.values()), fillvalue=()):
            held = {i: tuning.contests(live[i], due) for i, due in zip(live, stage, strict=True)}
            if trials := [t for some in held.values() for c in some for t in c.all_trials()]:
                run_pass("tuning", trials)
            live = {i: tuning.decide(live[i], held[i], None if dry_run else store) for i in live}
        plan = make_plan([live.get(i, case) for i, case in enumerate(cases)], manifest)
        for case in plan.run.cases:
            for entry in (entry for entry in case.entries if entry.skipped):
                observer.message(f"{case.data.name}: skipping {entry.label}: {entry.skipped}.")
        if not dry_run:
            history.save_run(store, plan.run)
        run_pass("trials", plan.trials)
    return passes


def manifest(cases: Sequence[Case | Unavailable], command: str, seed: int) -> dict[str, Any]:
    used = (case.data.info for case in cases if isinstance(case, Case))
    return {
        "command": command,
        "seed": seed,
        "commit": machine.commit(),
        "versions": machine.versions(),
        "cpu": machine.processor(),
        "datasets": {
            info.name: {"digest": info.digest, "source": info.source, "verified": info.verified}
            for info in used
        },
    }


def estimate(passes: Passes, store: Store) -> pd.DataFrame:
    """By dataset, method and pass: trials, those stored, and the cost of the rest."""
    distinct = {trial.key: (name, trial) for name, trials in passes for trial in trials}
    stored = store.reusable()
    rows = [
        (t.data.info.name, t.method, name, 1, done, *((0, 0) if done else (t.seconds, t.memory)))
        for name, t in distinct.values()
        for done in [t.key in stored]
    ]
    names, sums = ["dataset", "method", "pass"], ["trials", "stored", "seconds"]
    frame = pd.DataFrame(rows, columns=[*names, *sums, "bytes"])
    totals = dict.fromkeys(sums, "sum") | {"bytes": "max"}
    return frame.groupby(names, sort=False).agg(totals).reset_index()
