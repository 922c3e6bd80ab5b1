"""Where trials run: in local processes, or on a Dask cluster."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol

from benchmark.engine.trial import Outcome, Trial
from benchmark.observer import Observer


class Backend(Protocol):
    """Somewhere to run trials. Memory is in bytes."""

    trial_memory: float
    total_memory: float

    @property
    def slots(self) -> int:
        """How many trials may be under way at once."""

    def get_ready(self, trials: Sequence[Trial]) -> None:
        """Called before any of `trials` is submitted."""

    def submit(self, trial: Trial) -> Future[Outcome]: ...

    def close(self) -> None:
        """Stop whatever still runs."""


def open_backend(
    cluster: str | None, jobs: int | None, timeout: float | None, scratch: Path, observer: Observer
) -> Backend:
    if cluster:
        from benchmark.engine.backends.cluster import Cluster

        return Cluster(cluster, observer)
    from benchmark.engine.backends.local import LocalPool

    return LocalPool(jobs, timeout, scratch)
