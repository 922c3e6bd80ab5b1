"""The data cache, which processes share: checked files, and datasets parsed from them once."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from benchmark.data.dataset import Dataset, is_mapped
from benchmark.errors import DataError


class Cache:
    def __init__(self) -> None:
        chosen = os.environ.get("BENCH_DATA")
        self.root = Path(chosen or user_cache_path("basisbench") / "data").expanduser().absolute()
        self.files = self.root / "files"
        self.differing = self.root / "differing"
        self.added = self.root / "added"
        self.parsed = self.root / "parsed"

    def read(self, name: str, key: str) -> Dataset | None:
        """The dataset parsed under `key`, unless it is absent or no longer what was written."""
        folders = sorted(self.parsed.glob(f"{name}.{key}.*"))
        return _intact(folders[-1]) if folders else None

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Hold the lock on `name` and lend an empty folder on the cache's own file system."""
        scratch = self.root / "partial" / name
        try:
            self.files.mkdir(parents=True, exist_ok=True)
            scratch.parent.mkdir(exist_ok=True)
            with FileLock(scratch.with_name(f"{name}.lock")):
                shutil.rmtree(scratch, ignore_errors=True)  # left by a killed process
                scratch.mkdir()
                try:
                    yield scratch
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
        except OSError as error:
            raise DataError(
                f"Cannot write to the data cache {self.root}: {error.strerror or error}. "
                "Set BENCH_DATA to a folder that can be written."
            ) from error

    def keep_files(self, files: list[Path], folder: Path | None = None) -> None:
        """Move checked downloads out of the folder that `writing` lent."""
        folder = folder or self.files
        folder.mkdir(exist_ok=True)
        for file in files:
            file.replace(folder / file.name)

    def keep(self, dataset: Dataset, key: str, scratch: Path) -> Dataset:
        """Store a parsed dataset, and return it mapped from the cache."""
        name = dataset.info.name
        older = list(self.parsed.glob(f"{name}.*"))
        # A folder of its own, as Windows and NFS will not give up a file that is mapped.
        folder = self.parsed / f"{name}.{key}.{time.time_ns()}"
        dataset.save(scratch / "parsed")
        self.parsed.mkdir(exist_ok=True)
        (scratch / "parsed").rename(folder)
        for stale in older:
            if not is_mapped(stale):
                shutil.rmtree(stale, ignore_errors=True)
        return Dataset.open(folder)

    def added_files(self, name: str) -> list[Path]:
        """The files that were last added as `name`, in their order."""
        try:
            folder = self.added / (self.added / f"{name}.txt").read_text("utf-8").strip()
        except OSError, ValueError:
            return []
        return sorted(folder.glob("*/*"))

    def keep_added(
        self, names: list[str], files: Sequence[Path], digest: str, scratch: Path
    ) -> None:
        """Copy the files of the datasets `names`, so that a later parser can read them again."""
        for position, file in enumerate(files):
            folder = self.added / digest / str(position)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, scratch / "copy")
            (scratch / "copy").replace(folder / file.name)
        for name in names:
            (scratch / "pointer").write_text(digest, "utf-8")
            (scratch / "pointer").replace(self.added / f"{name}.txt")


def _intact(folder: Path) -> Dataset | None:
    try:
        dataset = Dataset.open(folder)
    except OSError, ValueError, EOFError:
        return None
    return dataset if dataset.is_intact() else None
