"""Importing users' files from memory, so that neither a later edit nor a stale .pyc counts."""

import os
import sys
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location, spec_from_loader
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

# Each module's (path, source), by module name.
type Snapshots = dict[str, tuple[str, bytes]]

# This makes the module a package, the parent of those that `make_module_name` names.
__path__: list[str] = []


def make_module_name(file: Path, digest: str) -> str:
    """Return a module name for `file` that no other module has, as its stem may be `random`.

    The name encodes the path. A process that the method starts has no snapshots, and imports the
    file from disk by that name alone when it unpickles one of the file's functions or classes.
    """
    return f"{__name__}.{quote(os.fsencode(file)).replace('.', '%2E')}@{digest[:16]}"


def activate_snapshots(snapshots: Snapshots, directory: str) -> None:
    """Serve imports from `snapshots`, and others from `directory` before other methods' ones."""
    if directory not in sys.path:
        sys.path.append(directory)
        _added_directories.append(directory)
    for other in _added_directories:
        if other != directory and other in sys.path[: sys.path.index(directory)]:
            sys.path.remove(other)
            sys.path.append(other)
    active = _importer.snapshots
    if any(active.get(name) != snapshot for name, snapshot in snapshots.items()):
        for name in snapshots.keys() & active.keys():
            sys.modules.pop(name, None)
            del active[name]
        active |= snapshots


def get_original_sys_path() -> list[str]:
    """Return `sys.path` without the directories that `activate_snapshots` added."""
    return [str(entry) for entry in sys.path if entry not in _added_directories]


def is_snapshot(module: object) -> bool:
    """Return whether `module` was imported from a snapshot, so that a method's digest covers it."""
    return getattr(module, "__loader__", None) is _importer


class _SnapshotImporter(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    def __init__(self) -> None:
        self.snapshots: Snapshots = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.snapshots:
            return spec_from_loader(name, self)
        package, _, module = name.rpartition(".")
        if package != __name__:
            return None
        encoded_path = module.rpartition("@")[0]
        return spec_from_file_location(name, os.fsdecode(unquote_to_bytes(encoded_path)))

    def get_filename(self, name: str) -> str:
        return self.snapshots[name][0]

    def get_data(self, path: str) -> bytes:
        return next(source for file, source in reversed(self.snapshots.values()) if file == path)


_added_directories: list[str] = []
_importer = _SnapshotImporter()
sys.meta_path.insert(0, _importer)
