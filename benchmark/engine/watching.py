"""Which modules and files a user's method has loaded, so that an edit to any reruns its trials."""

import hashlib
import os
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path, PurePath
from typing import Any

from benchmark.methods.snapshots import is_snapshot

# Marks a path from the folder that its package is imported from, which differs between machines.
_INSTALLED = "installed:"
_ABSENT = ""
_SITES = {"site-packages", "dist-packages"}
_IN_THE_KEY = {"__main__", "benchmark", "numpy", "scipy", "sklearn", "numba", "llvmlite"}
_OWN = Path(__file__).parents[1]
_NOT_USERS = (
    *("/proc/", "/sys/", "/dev/", "/usr/share/zoneinfo/", f"{_OWN}{os.sep}"),
    sysconfig.get_path("stdlib") + os.sep,
    *(entry for entry in sys.path if entry.endswith(".zip") and entry.startswith(sys.base_prefix)),
)
_COMPILED = (".pyc", ".nbi", ".nbc", ".nbmeta")
# What the worker itself runs on, such as Dask.
_PRELOADED = frozenset(sys.modules)


class _Watcher:
    """It never forgets, since a module or a setting that one trial loaded may serve the next."""

    def __init__(self) -> None:
        self.loaded: dict[str, str] = {}
        self.active = 0
        self._written: set[str] = set()
        self._modules = set(_PRELOADED)
        self._hashing = threading.local()
        sys.addaudithook(self._hear)

    def note_modules(self) -> None:
        """These count whether or not this trial was the one to import them."""
        for name in sys.modules.keys() - self._modules:
            self._modules.add(name)
            file = getattr(module := sys.modules[name], "__dict__", {}).get("__file__")
            ours = name.startswith("benchmark.estimators")
            if not isinstance(file, str) or (name.partition(".")[0] in _IN_THE_KEY and not ours):
                continue
            if ours:
                self._note(_INSTALLED + Path(file).relative_to(_OWN.parent).as_posix())
            elif within := _within_site(file):
                self._note(_INSTALLED + within)
            elif not (file.startswith(_NOT_USERS) or is_snapshot(module)):
                self._note(file)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.active or event not in ("open", "sqlite3.connect"):
            return
        if getattr(self._hashing, "now", False) or isinstance(arguments[0], int):
            return
        path, flags = os.fsdecode(arguments[0]), arguments[2] if event == "open" else 0
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._written.add(path)
        elif not (path.startswith(_NOT_USERS) or path.endswith(_COMPILED) or _within_site(path)):
            self._note(path)

    def _note(self, path: str) -> None:
        if path not in self.loaded and path not in self._written:
            self._hashing.now = True
            self.loaded[path] = digest_of(path)
            self._hashing.now = False


_watcher = cache(_Watcher)


@contextmanager
def watching() -> Iterator[dict[str, str]]:
    """Yields, for use afterwards, each file's digest from when this process first loaded it."""
    watcher = _watcher()
    sys.dont_write_bytecode = True  # a .pyc would hide an edit made within the same second
    watcher.active += 1
    try:
        yield watcher.loaded
    finally:
        watcher.active -= 1
        watcher.note_modules()


def digest_of(path: str) -> str:
    places = [Path(path)]
    if path.startswith(_INSTALLED):
        roots = (*sys.path, str(_OWN.parent))
        places = [Path(root, path.removeprefix(_INSTALLED)) for root in roots]
    with suppress(OSError, ValueError, StopIteration):
        found = (file := next(filter(Path.is_file, places))).stat()
        return _digest(file, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return _ABSENT


def is_of_the_system(path: str) -> bool:
    """Whether it changes so seldom that another method's trials may as well depend on it."""
    return path.startswith((_INSTALLED, "/etc/", "/usr/lib/", "/usr/share/", sys.prefix + os.sep))


def package_versions(paths: Iterable[str]) -> dict[str, str]:
    """Of the packages, editable ones too, whose modules are among `paths`."""
    tops = {_top_package(path) for path in paths if path.endswith((".py", ".so", ".pyd"))}
    versions = {}
    for top in sorted(tops - _IN_THE_KEY):
        for name in _distributions().get(top, [top]):
            with suppress(PackageNotFoundError, ValueError):
                versions[name] = version(name)
    return versions


_distributions = cache(packages_distributions)


def _top_package(path: str) -> str:
    if path.startswith(_INSTALLED):
        return PurePath(path.removeprefix(_INSTALLED)).parts[0].partition(".")[0]
    packages = [folder for folder in Path(path).parents if (folder / "__init__.py").is_file()]
    return packages[-1].name if packages else Path(path).stem


def _within_site(path: str) -> str:
    parts = PurePath(path).parts
    return next(("/".join(parts[i + 1 :]) for i, part in enumerate(parts) if part in _SITES), "")


@lru_cache(maxsize=20_000)
def _digest(file: Path, stamp: tuple[int, ...]) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]
