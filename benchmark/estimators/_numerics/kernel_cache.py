"""The directories in which numba caches kernels, and a checksum that detects damage to each.

numba loads its files unchecked, and damaged machine code would crash the process. So a directory's
checksum is updated after each save, and its files are deleted if they no longer match it.
"""

import os
import tempfile
import threading
import zlib
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numba
from filelock import FileLock
from numba.core import event
from platformdirs import user_cache_path

from benchmark.estimators._numerics.source import source_digest

# About the size of all kernels. If numba cannot save one, it raises from the kernel's first call.
REQUIRED_BYTES = 5_000_000
_CHECKSUM_NAME, _LOCK_NAME = "checksum.nbmeta", "lock.nbmeta"
_verified_directories: set[str] = set()


@cache
def choose_cache_root(source_file: str) -> str | None:
    """Return numba's CACHE_DIR for `source_file`, or None if it cannot be written."""
    base = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("basisbench") / "compiled"
    # numba watches one file only, so the directory's name stands for the imported helpers too.
    root = Path(base, f"{numba.__version__}-{source_digest(Path(source_file))[:16]}")
    return str(root) if _can_store_kernels(Path(base)) else None


@cache
def _can_store_kernels(directory: Path) -> bool:
    """Return whether REQUIRED_BYTES can be written there, which a quota may forbid on any disk."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=directory) as file:
            file.write(bytes(REQUIRED_BYTES))
    except OSError:
        return False
    return True


def delete_if_damaged(cache_path: str) -> None:
    """Delete numba's files in `cache_path` unless they match its checksum. It checks only once."""
    if cache_path in _verified_directories:
        return
    _verified_directories.add(cache_path)
    directory = Path(cache_path)
    with suppress(OSError), FileLock(directory / _LOCK_NAME):
        with suppress(OSError):
            if (directory / _CHECKSUM_NAME).read_bytes() == _compute_checksum(directory):
                return
        for file in _list_cache_files(directory):
            file.unlink()


def _list_cache_files(directory: Path) -> list[Path]:
    return sorted(directory.glob("*.nb[ic]"))


def _compute_checksum(directory: Path) -> bytes:
    checksums = (zlib.crc32(file.read_bytes()) for file in _list_cache_files(directory))
    return b" ".join(b"%08x" % checksum for checksum in checksums)


def _write_checksum(directory: Path) -> None:
    (directory / _CHECKSUM_NAME).write_bytes(_compute_checksum(directory))


class _SaveListener(event.Listener, threading.local):
    """Holds a directory's lock while numba saves a kernel there, and then updates its checksum.

    numba saves between the end of a compilation and the next release of its compiler lock. Without
    the directory's lock, two processes could give one file name to different signatures.
    """

    def __init__(self) -> None:
        self._after_save = ExitStack()

    def on_start(self, compiler_event: event.Event) -> None:
        """Do nothing; numba requires the method."""

    def on_end(self, compiler_event: event.Event) -> None:
        with suppress(OSError):  # the next process finds a wrong checksum, and compiles again
            self._after_save.close()
            if compiler_event.kind == "numba:compile":
                cache_path = compiler_event.data["dispatcher"].stats.cache_path
                if cache_path in _verified_directories:
                    self._after_save.enter_context(FileLock(Path(cache_path, _LOCK_NAME)))
                    self._after_save.callback(_write_checksum, Path(cache_path))


_listener = _SaveListener()
event.register("numba:compile", _listener)
event.register("numba:compiler_lock", _listener)
