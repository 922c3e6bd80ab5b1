"""trials.sqlite: every finished trial and every run's record. docs/outputs.md has the format."""

import hashlib
import io
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from benchmark.data.dataset import Array
from benchmark.engine import schema
from benchmark.engine.packing import pack, pack_prediction, unpack, unpack_prediction
from benchmark.engine.trial import Outcome, Trial
from benchmark.engine.watching import digest_of, package_versions
from benchmark.errors import StoreError
from benchmark.files import cannot_write
from benchmark.names import replace_surrogates
from benchmark.prediction import Prediction

FILE_NAME = "trials.sqlite"
_LOCK_NAME = ".basisbench.lock"
_TEXTS = ["key", "status", "params", "error", "remark", "chosen", "finished", "loaded"]
_NUMBERS = ["fit_seconds", "model_size", "train_score", "test_score"]


class Tested(NamedTuple):
    """A trial's predictions beside the truth. The rest is about its test rows.

    `rows` are their positions in the user's table, and `classes` the values that codes stand for.
    """

    train_truth: Array
    test_truth: Array
    train: Prediction | None
    test: Prediction
    groups: Array | None
    rows: Array
    classes: Array | None


class Loads(NamedTuple):
    """The digest of each file that a user's method had loaded, and those packages' versions."""

    files: dict[str, str]
    packages: dict[str, str]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._targets: dict[str, dict[str, Array]] = {}

    def reusable(self) -> set[str]:
        """The keys of the trials that succeeded, and whose methods' files are as they were."""
        unchanged, digest_now = set[str | None]([None]), cache(digest_of)
        for digest, (files, _) in self.loads().items():
            if all(digest_now(path) == then for path, then in files.items()):
                unchanged.add(digest)
        trials = self._db.execute("SELECT key, loaded FROM trials WHERE status = 'ok'")
        return {key for key, loaded in trials if loaded in unchanged}

    def expect(self, trials: Sequence[Trial]) -> None:
        """Keep the targets and the splits that the predictions of `trials` will refer to."""
        datasets, splits = {}, {}
        for trial in trials:
            datasets[trial.data.info.digest], splits[trial.split.digest] = trial.data, trial.split
        with self._db:
            self._db.execute("BEGIN")
            for digest, data in datasets.items():
                kept = {name: data.arrays[name] for name in ("groups", "rows") & data.arrays.keys()}
                kept |= {"classes": data.classes} if data.info.classes else {}
                row = digest, pack(kept | {"truth": data.truth})
                self._db.execute("INSERT OR IGNORE INTO targets VALUES (?, ?)", row)
            rows = ((s.digest, pack({"train": s.train, "test": s.test})) for s in splits.values())
            self._db.executemany("INSERT OR IGNORE INTO splits VALUES (?, ?)", rows)

    def save(self, trial: Trial, outcome: Outcome) -> None:
        data, split = trial.data, trial.split
        row = outcome._asdict() | {
            "key": trial.key,
            "dataset": data.info.name,
            "method": trial.method,
            "error": replace_surrogates(outcome.error),
            "remark": replace_surrogates(outcome.remark),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "targets": data.info.digest,
            "split": split.digest,
            "train": outcome.train and pack_prediction(outcome.train, data.truth[split.train]),
            "test": outcome.test and pack_prediction(outcome.test, data.truth[split.test]),
            "surface": outcome.surface and _npz(outcome.surface),
            "loaded": self._save_loads(outcome.loaded) if outcome.loaded else None,
        }
        slots = ", ".join(f":{name}" for name in row)
        self._db.execute(f"INSERT OR REPLACE INTO trials ({', '.join(row)}) VALUES ({slots})", row)

    def _save_loads(self, loaded: dict[str, str]) -> str:
        files = json.dumps(loaded, sort_keys=True)
        digest = hashlib.sha256(files.encode()).hexdigest()[:32]
        if not self._db.execute("SELECT 1 FROM loads WHERE digest = ?", (digest,)).fetchall():
            row = digest, files, json.dumps(package_versions(loaded))
            self._db.execute("INSERT INTO loads VALUES (?, ?, ?)", row)
        return digest

    def outcomes(self) -> pd.DataFrame:
        """Every trial, by key. Only those from format 1 have scores here."""
        rows = self._db.execute(f"SELECT {', '.join(_TEXTS + _NUMBERS)} FROM trials").fetchall()
        kinds = dict.fromkeys(_TEXTS, "str") | dict.fromkeys(_NUMBERS, "float")
        return pd.DataFrame(rows, columns=_TEXTS + _NUMBERS).astype(kinds).set_index("key")

    def loads(self) -> dict[str, Loads]:
        """By the digests in the column `loaded`."""
        rows = self._db.execute("SELECT digest, files, packages FROM loads")
        return {digest: Loads(*map(json.loads, texts)) for digest, *texts in rows}

    def take_from(self, other: Store, keys: Mapping[str, str]) -> None:
        """Copy the trials of `keys`, each under the key that it maps to, and what they need."""
        with self._db:
            self._db.execute("BEGIN")
            for table in ("targets", "splits", "loads", "trials"):
                rows = other._db.execute(f"SELECT * FROM {table}")
                slots = ", ".join("?" * len(rows.description))
                if table == "trials":
                    wanted = [(keys[key], *rest) for key, *rest in rows if key in keys]
                    unfinished = "DELETE FROM trials WHERE key = ? AND status != 'ok'"
                    self._db.executemany(unfinished, (row[:1] for row in wanted))
                else:
                    wanted = rows.fetchall()
                self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({slots})", wanted)

    def tested(self, key: str) -> Tested | None:
        query = "SELECT targets, arrays, train, test FROM trials JOIN splits ON split = digest"
        row = self._db.execute(f"{query} WHERE key = ? AND test NOT NULL", (key,)).fetchone()
        if row is None:
            return None
        digest, split, train, test = row
        rows = unpack(split)
        if digest not in self._targets:
            found = self._db.execute("SELECT arrays FROM targets WHERE digest = ?", (digest,))
            self._targets[digest] = unpack(found.fetchone()[0])
        targets = self._targets[digest]
        truth, groups = targets["truth"], targets.get("groups")
        train_truth, test_truth = truth.take(rows["train"]), truth.take(rows["test"])
        return Tested(
            train_truth,
            test_truth,
            train and unpack_prediction(train, train_truth),
            unpack_prediction(test, test_truth),
            None if groups is None else groups[rows["test"]],
            targets["rows"].take(rows["test"]) if "rows" in targets else rows["test"],
            targets.get("classes"),
        )

    def surface(self, key: str) -> dict[str, Array]:
        row = self._db.execute("SELECT surface FROM trials WHERE key = ?", (key,)).fetchone()
        return dict(np.load(io.BytesIO(row[0]), allow_pickle=False)) if row and row[0] else {}

    def remember(self, digest: str, compute: Callable[[], Array]) -> Array:
        """What `compute` gives, which must depend on nothing that `digest` leaves out."""
        row = self._db.execute("SELECT arrays FROM memos WHERE digest = ?", (digest,)).fetchone()
        if row:
            return unpack(row[0])["values"]
        values = compute()
        self._db.execute("INSERT INTO memos VALUES (?, ?)", (digest, pack({"values": values})))
        return values

    def save_record(self, record: bytes) -> None:
        if (schema.FORMAT, record) != next(self.records(), None):
            row = schema.FORMAT, record
            self._db.execute("INSERT INTO runs (format, record) VALUES (?, ?)", row)

    def records(self) -> Iterator[tuple[int, bytes]]:
        """Each run's format and record, the latest first."""
        for (run,) in self._db.execute("SELECT id FROM runs ORDER BY id DESC").fetchall():
            query = "SELECT format, record FROM runs WHERE id = ?"
            yield self._db.execute(query, (run,)).fetchall()[0]


def _npz(arrays: dict[str, Array]) -> bytes:
    np.savez_compressed(stream := io.BytesIO(), allow_pickle=False, **arrays)
    return stream.getvalue()


@contextmanager
def open_store(folder: Path, create: bool = True) -> Iterator[Store]:
    """Lock `folder` and open its store. Without `create`, an absent one is empty and in memory.

    Faults of the database, here or in the caller's block, become a StoreError.
    """
    file = folder / FILE_NAME
    with ExitStack() as stack:
        if on_disk := create or file.exists():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(_lock_directory(folder))
            except OSError as error:
                raise cannot_write(folder, error) from error
        yield stack.enter_context(_open_database(file if on_disk else ":memory:", file))


@contextmanager
def open_store_copy(directory: Path) -> Iterator[Store]:
    """Open a temporary copy of the store in `directory`, which may therefore be read-only."""
    with TemporaryDirectory() as temporary_directory:
        _copy_store_files(directory, Path(temporary_directory))
        with _open_database(Path(temporary_directory, FILE_NAME), directory / FILE_NAME) as store:
            yield store


def _copy_store_files(source: Path, destination: Path) -> None:
    """Copy the database in `source` and its log, which has the latest trials after a killed run."""
    files = [source / f"{FILE_NAME}{suffix}" for suffix in ("", "-wal", "-journal")]
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only directory cannot be locked
            stack.enter_context(_lock_directory(source))
        for file in filter(Path.exists, files):
            try:
                file.copy_into(destination)
            except OSError as error:
                raise StoreError(f"Cannot copy {file}: {error.strerror}.") from error


@contextmanager
def _open_database(database: Path | str, file: Path) -> Iterator[Store]:
    """Open and migrate `database`, which error messages call `file`."""
    try:
        with closing(sqlite3.connect(database, isolation_level=None)) as db:
            # With this, the log needs no shared memory, which network file systems lack.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("PRAGMA page_size = 1024")  # a larger page is left half empty by a trial
            schema.bring_up_to_date(db, file)
            # The log makes each trial's commit cheap, and it survives a killed process.
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            try:
                yield Store(db)
            finally:
                with suppress(sqlite3.Error):  # one plain file can be read from any medium
                    db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError as error:
        raise cannot_write(file.parent, error) from error
    except sqlite3.DatabaseError as error:
        raise StoreError(
            f"{file} is damaged ({error}), and is left as it is. Move it away to start afresh, or "
            "give another --out."
        ) from error


def _lock_directory(directory: Path) -> AbstractContextManager[object]:
    """Acquire the lock of `directory`, and return the context that releases it."""
    try:
        return FileLock(directory / _LOCK_NAME).acquire(timeout=0)
    except Timeout as error:
        message = f"Another run is using {directory}. Wait, or give another --out."
        raise StoreError(message) from error
