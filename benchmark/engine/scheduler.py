"""The one loop through which every trial runs: longest first, within the memory at hand."""

from collections import defaultdict, deque
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from benchmark import units
from benchmark.engine.backends import Backend
from benchmark.engine.store import Store
from benchmark.engine.trial import Outcome, Trial
from benchmark.names import counted
from benchmark.observer import Observer

LONG_RUN_SECONDS = 30


def announce(
    trials: Iterable[Trial], backend: Backend, store: Store, observer: Observer, label: str
) -> list[Trial]:
    """Say how many distinct trials are stored and what the rest will cost, and return the rest."""
    distinct, done = {trial.key: trial for trial in trials}, store.reusable()
    waiting = [trial for key, trial in distinct.items() if key not in done]
    seconds, slots = [trial.seconds for trial in waiting] or [0], max(1, backend.slots)
    wall = max(sum(seconds) / slots, *seconds)
    text = f"{label.capitalize()}: {len(waiting):,} to run, {len(distinct) - len(waiting):,} stored"
    if wall > LONG_RUN_SECONDS:
        memory = units.gigabytes(max(trial.memory for trial in waiting))
        text += f"; about {units.duration(wall)} on {counted(slots, 'worker')}"
        text += f", and up to {memory} a trial"
    observer.message(f"{text}.")
    return waiting


def execute(
    trials: list[Trial], backend: Backend, store: Store, observer: Observer, label: str
) -> None:
    """Run `trials`, saving each outcome as it arrives."""
    if not trials:
        return
    store.expect(trials)
    backend.get_ready(trials)
    queues: dict[tuple[float, float], deque[Trial]] = defaultdict(deque)
    for trial in sorted(trials, key=lambda trial: (trial.seconds, trial.memory), reverse=True):
        queues[trial.seconds, trial.memory].append(trial)
    running: dict[Future[Outcome], Trial] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()

    def start_more() -> None:
        while queues and len(running) < backend.slots:
            free = backend.total_memory - sum(trial.memory for trial in running.values())
            cost = next((cost for cost in queues if cost[1] <= free or not running), None)
            if cost is None:
                return
            trial = queues[cost].popleft()
            if not queues[cost]:
                del queues[cost]
            future = backend.submit(trial)
            running[future] = trial
            future.add_done_callback(finished.put)

    work = sum(trial.seconds for trial in trials)
    with observer.progress(label, len(trials), "trials", work) as advance:
        while queues or running:
            start_more()
            with suppress(Empty):  # wakes now and then, since a cluster may have grown
                future = finished.get(timeout=1)
                trial = running.pop(future)
                store.save(trial, future.result())
                advance(trial.seconds)
