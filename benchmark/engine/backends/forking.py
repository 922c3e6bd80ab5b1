"""Workers as copies of this process, which spares each the seconds that its imports take."""

import gc
import os
import signal
import sys
import threading
import warnings
from contextlib import suppress
from typing import NoReturn

from benchmark.engine.backends import worker


def is_safe() -> bool:
    """A copy has one thread, so no other may hold a lock, and no library may keep a pool."""
    alone = all(os.environ.get(f"{name}_NUM_THREADS") == "1" for name in ("OMP", "OPENBLAS"))
    return sys.platform == "linux" and alone and threading.active_count() == 1


class Fork:
    """The part of `subprocess.Popen` that the pool uses."""

    def __init__(self) -> None:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        gc.freeze()  # the copy must not finalise this process's files
        with warnings.catch_warnings(action="ignore"):  # about Arrow's threads, which allow for it
            self.pid = os.fork()
        if not self.pid:
            _serve(their_requests, their_replies)
        gc.unfreeze()
        os.close(their_requests)
        os.close(their_replies)
        self.stdin, self.stdout = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        self._status: int | None = None

    def poll(self) -> int | None:
        return self._wait(os.WNOHANG)

    def wait(self) -> int:
        return self._wait(0) or 0

    def kill(self) -> None:
        if self._status is None:
            os.kill(self.pid, signal.SIGKILL)

    def _wait(self, options: int) -> int | None:
        if self._status is None:
            with suppress(ChildProcessError):
                ended, status = os.waitpid(self.pid, options)
                self._status = os.waitstatus_to_exitcode(status) if ended else None
        return self._status


def _serve(requests: int, replies: int) -> NoReturn:
    """As a new process would be: in a session of its own, and with none of the other files."""
    try:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.environ.update(worker.ONE_THREAD)
        os.dup2(requests, 0)
        os.dup2(replies, 1)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
            if descriptor > 2 and descriptor != nowhere:
                os.dup2(nowhere, descriptor)
        sys.stderr = os.fdopen(2, "w", closefd=False)
        worker.serve()
    finally:
        os._exit(1)
