"""Running trials on a Dask cluster whose workers share no disk with this machine."""

import hashlib
import math
import pickle
import time
import uuid
import warnings
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from copy import replace
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.data.dataset import Dataset
from benchmark.engine.fitting import run_trial
from benchmark.engine.machine import versions
from benchmark.engine.trial import Outcome, Trial, failure
from benchmark.errors import BenchError, describe
from benchmark.estimators._numerics.source import source_digest
from benchmark.methods.code import Code
from benchmark.observer import Observer

CONNECT_SECONDS = 10


@cache
def environment() -> dict[str, str]:
    """What a worker must share with the coordinator for its scores to deserve their keys."""
    package = Path(__file__).parents[2]
    files = [
        package / "engine" / "fitting.py",
        package / "metrics.py",
        *sorted(package.glob("estimators/**/*.py")),
    ]
    source = hashlib.sha256("".join(map(source_digest, files)).encode()).hexdigest()[:12]
    found = versions() | {"basisbench's source": source}
    return found | {"python": found["python"].rpartition(".")[0]}


def _refuse_if_different(worker: str, found: Any, expected: dict[str, str]) -> None:
    if isinstance(found, BaseException):
        raise BenchError(
            f"Worker {worker} is refused: it cannot run basisbench ({describe(found)})."
        )
    for name, version in expected.items():
        if found.get(name) != version:
            raise BenchError(
                f"Worker {worker} is refused: it has {name} {found.get(name)}, "
                f"and this machine has {version}. Install the same on both."
            )


def _run_remotely(
    expected: dict[str, str], data: Dataset, code: Code, fields: dict[str, Any]
) -> Outcome:
    from distributed import get_worker

    _refuse_if_different(str(get_worker().name), environment(), expected)  # it may have just joined
    return run_trial(Trial(data, code, **fields))


class Cluster:
    """A back end on the Dask scheduler at `address`."""

    def __init__(self, address: str, observer: Observer) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise BenchError('--cluster needs Dask: pip install ".[cluster]"') from error
        try:
            with warnings.catch_warnings(action="ignore"):  # versions are compared below
                self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise BenchError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self._observer, self._run = observer, uuid.uuid4().hex
        self._shared: dict[str, Any] = {}
        self._tasks: set[Any] = set()
        self._threads, self._counted = 0, -math.inf
        self.total_memory = math.inf  # each thread has its own share, `trial_memory`
        try:
            self.trial_memory = self._admit_workers()
        except BaseException:
            self.close()
            raise

    @property
    def slots(self) -> int:
        if time.monotonic() - self._counted > 1:
            try:
                threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._lost() from error
            if self._threads and not threads:
                self._observer.message("The cluster has no workers left; waiting for one.")
            self._threads, self._counted = threads, time.monotonic()
        return self._threads

    def get_ready(self, trials: Sequence[Trial]) -> None:
        """Each worker imports and compiles for itself."""

    def submit(self, trial: Trial) -> Future[Outcome]:
        data = self._share(trial.data.info.digest, replace(trial.data, folder=None))
        code = self._share(trial.code.digest, trial.code)
        arguments = environment(), data, code, trial.light_fields()
        task = self._client.submit(_run_remotely, *arguments, key=f"trial-{uuid.uuid4().hex}")
        future: Future[Outcome] = Future()

        def settle(task: Any) -> None:
            try:
                future.set_result(task.result())
            except BenchError as error:
                future.set_exception(error)
            except CancelledError:
                future.set_exception(self._lost())
            except Exception as error:  # such as a trial that killed each worker that it reached
                future.set_result(failure(trial, describe(error)))
            self._tasks.discard(task)

        self._tasks.add(task)
        task.add_done_callback(settle)
        return future

    def close(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=CONNECT_SECONDS)

    def _share(self, digest: str, value: Dataset | Code) -> Any:
        """Send `value` once. As a task's result, Dask restores it even if every worker dies."""
        if digest not in self._shared:
            key = f"shared-{self._run}-{len(self._shared)}"
            with warnings.catch_warnings(action="ignore"):  # "sending a large graph"
                self._shared[digest] = self._client.submit(
                    pickle.loads, pickle.dumps(value), key=key
                )
        return self._shared[digest]

    def _admit_workers(self) -> float:
        """Check each worker, and return the smallest memory that a thread has."""
        if not self._client.nthreads():
            self._observer.message("Waiting for the cluster's first worker.")
            self._client.wait_for_workers(1)
        found = self._client.run(environment, on_error="return")
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        for address, answer in found.items():
            name = workers.get(address, {}).get("name", address)
            _refuse_if_different(str(name), answer, environment())
        return min((w["memory_limit"] or math.inf) / w["nthreads"] for w in workers.values())

    def _lost(self) -> BenchError:
        return BenchError("The Dask scheduler was lost. Finished trials are stored; run again.")
