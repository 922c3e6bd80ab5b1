"""Local worker processes that can be killed and replaced one at a time.

Each has pipes of its own, so a death costs one trial and can leave no shared lock held. None
imports the caller's main module, so scripts and notebooks need no `__main__` guard.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmark.data.dataset import Dataset
from benchmark.engine.backends import forking, worker
from benchmark.engine.backends.forking import Fork
from benchmark.engine.fitting import prepare_method
from benchmark.engine.machine import cores, free_memory
from benchmark.engine.trial import Outcome, Trial, failure
from benchmark.engine.watching import is_of_the_system
from benchmark.files import cannot_write
from benchmark.methods.code import Code
from benchmark.methods.snapshots import get_original_sys_path

_START = f"import sys; sys.path[:] = sys.argv[1:]; import {worker.__name__} as w; w.serve()"


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _START, *get_original_sys_path()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | worker.ONE_THREAD,
        start_new_session=True,  # Ctrl-C reaches the coordinator alone
    )


class _Process:
    """`holds_files_of` says whose files it has loaded, which could not be told from another's."""

    def __init__(self, handle: subprocess.Popen[bytes] | Fork, holds_files_of: str = "") -> None:
        self.handle, self.holds_files_of = handle, holds_files_of
        self.prepared: set[str] = set()
        self.timed_out = self._killed = False

    def can_run(self, code: Code) -> bool:
        clean = not code.is_users or self.holds_files_of in ("", code.digest)
        return clean and not self.timed_out and self.handle.poll() is None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        assert self.handle.stdin and self.handle.stdout
        pickle.dump((function, arguments), self.handle.stdin)
        self.handle.stdin.flush()
        return pickle.load(self.handle.stdout)

    def time_out(self) -> None:
        self.timed_out = True
        self.kill()

    def kill(self) -> None:
        """End the worker, and any process that its method started."""
        if not self._killed:  # its number may later be another process's
            self._killed = True
            worker.kill_family(self.handle.pid)
            self.handle.kill()

    def reap(self) -> str:
        """Release the process, and say how it ended."""
        self.kill()
        for pipe in filter(None, (self.handle.stdin, self.handle.stdout)):
            with suppress(OSError):
                pipe.close()
        status = self.handle.wait()
        return signal.Signals(-status).name if status < 0 else f"exit status {status}"


class LocalPool:
    """A back end whose workers start when first needed and map datasets from disk."""

    def __init__(self, slots: int | None, timeout: float | None, scratch: Path) -> None:
        self.slots, self._timeout, self._scratch = slots or cores(), timeout, scratch
        self.trial_memory = self.total_memory = free_memory()
        self._threads = ThreadPoolExecutor(self.slots)
        self._processes: list[_Process] = []
        self._idle: list[_Process] = []
        self._folders: dict[str, Path] = {}
        self._lock, self._closed = threading.Lock(), False

    def get_ready(self, trials: Sequence[Trial]) -> None:
        """Built-in methods are imported and compiled here, once, and the workers start as copies.

        A user's method needs a new process, in which all that it loads can be seen.
        """
        methods = {(trial.code, trial.data.info.task) for trial in trials}
        if self._processes or any(code.is_users for code, _ in methods) or not forking.is_safe():
            return
        for method in methods:
            prepare_method(*method)
        for _ in range(min(self.slots, len(trials))):
            self._processes.append(_Process(Fork(), holds_files_of="the coordinator"))
        self._idle = list(self._processes)

    def submit(self, trial: Trial) -> Future[Outcome]:
        return self._threads.submit(self._run, trial, self._folder(trial.data))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes:
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.reap()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _folder(self, data: Dataset) -> Path:
        digest = data.info.digest
        if digest not in self._folders:
            # A cached copy may be replaced during the run, so only a large one is used in place.
            in_place = data.folder if data.X.nbytes > 1 << 24 else None
            if not in_place:
                try:
                    data.save(self._scratch / digest)
                except OSError as error:
                    raise cannot_write(self._scratch.parent, error) from error
            self._folders[digest] = (in_place or self._scratch / digest).absolute()
        return self._folders[digest]

    def _take_process(self, code: Code) -> _Process:
        """An idle worker that can run `code`, or else a new one in the place of one that cannot."""
        with self._lock:
            if self._closed:
                raise RuntimeError("the pool is closed")
            if process := next((p for p in self._idle if p.can_run(code)), None):
                self._idle.remove(process)
                return process
            if len(self._processes) >= self.slots:
                self._processes.remove(unfit := self._idle.pop())
                unfit.reap()
            self._processes.append(process := _Process(_spawn()))
            return process

    def _run(self, trial: Trial, folder: Path) -> Outcome:
        process = self._take_process(trial.code)
        alarm = threading.Timer(self._timeout or 0, process.time_out)
        try:
            if trial.code.digest not in process.prepared:
                process.call(prepare_method, trial.code, trial.data.info.task)
                process.prepared.add(trial.code.digest)
            if self._timeout:
                alarm.start()
            outcome = process.call(worker.run_on_folder, folder, trial.code, trial.light_fields())
            # A pool that the method left running may keep the modules beside its file.
            has_sibling_modules = len(trial.code.modules) > 1
            if has_sibling_modules or not all(map(is_of_the_system, outcome.loaded or ())):
                process.holds_files_of = trial.code.digest
            return outcome
        except EOFError, OSError, pickle.UnpicklingError:
            for _ in range(200):  # its pipes close just before it ends
                if process.handle.poll() is not None:
                    break
                time.sleep(0.01)
            ending = process.reap()
            if process.timed_out:
                return failure(trial, f"stopped after {self._timeout:g} s", "timeout")
            return failure(trial, f"the worker died ({ending})")
        finally:
            alarm.cancel()
            with self._lock:
                self._idle.append(process)
