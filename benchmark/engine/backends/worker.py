"""A local worker: answers pickled calls on its standard input until that closes."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from benchmark.data.dataset import Dataset
from benchmark.engine.fitting import run_trial
from benchmark.engine.trial import Outcome, Trial
from benchmark.files import Forgiving
from benchmark.methods.code import Code

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# Apple's Accelerate heeds only the first. LightGBM and joblib count the cores through the second.
ONE_THREAD |= {"VECLIB_MAXIMUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}

_open_dataset = cache(Dataset.open)


def run_on_folder(folder: Path, code: Code, fields: dict[str, Any]) -> Outcome:
    return run_trial(Trial(_open_dataset(folder), code, **fields))


def serve() -> None:
    # The pipes move to private descriptors, out of reach of a method's print() and input().
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere, pipes = os.open(os.devnull, os.O_RDWR), (requests.fileno(), replies.fileno())
    if hasattr(os, "register_at_fork"):  # a child that held a pipe would hide this one's death
        os.register_at_fork(after_in_child=lambda: [os.dup2(nowhere, pipe) for pipe in pipes])
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = Forgiving(sys.stderr)
    gc.set_threshold(50_000)  # at the default, imports spend a fifth of their time collecting
    calls: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            function, arguments = calls.get()
            pickle.dump(function(*arguments), replies)
            replies.flush()
    _end()


def _listen(requests: BinaryIO, calls: SimpleQueue[Any]) -> None:
    """The pipe closes when the coordinator dies, however it dies; this process then follows."""
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        _end()


def _end() -> None:
    """Take along any process that a method started."""
    try:
        kill_family(os.getpid())
    finally:
        os._exit(0)


def kill_family(leader: int) -> None:
    """End a worker's descendants, and its process group, which holds those that it has orphaned."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(leader).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
