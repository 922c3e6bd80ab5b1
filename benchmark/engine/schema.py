"""The store's tables, and the migration of those that earlier releases wrote."""

import io
import sqlite3
from pathlib import Path

import numpy as np

from benchmark.engine.packing import pack, pack_prediction
from benchmark.errors import StoreError
from benchmark.prediction import Prediction

FORMAT = 2
APPLICATION_ID = 0x42617369

# A new store takes every step, so that it cannot differ from a migrated one.
_FORMAT_1 = [
    """CREATE TABLE trials (
        key TEXT PRIMARY KEY, dataset TEXT, method TEXT, status TEXT NOT NULL,
        train_score REAL, test_score REAL, fit_seconds REAL, model_size REAL,
        params TEXT, error TEXT, finished TEXT, arrays BLOB)""",
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, record BLOB NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
]
_FORMAT_2 = [
    *(
        f"ALTER TABLE trials ADD {name} TEXT"
        for name in ("targets", "split", "loaded", "remark", "chosen")
    ),
    *(f"ALTER TABLE trials ADD {name} BLOB" for name in ("test", "train")),
    "ALTER TABLE trials RENAME arrays TO surface",
    "CREATE TABLE loads (digest TEXT PRIMARY KEY, files TEXT NOT NULL, packages TEXT NOT NULL)",
    "ALTER TABLE runs ADD format INTEGER NOT NULL DEFAULT 1",
    *(
        f"CREATE TABLE {name} (digest TEXT PRIMARY KEY, arrays BLOB NOT NULL)"
        for name in ("targets", "splits", "memos")
    ),
]


def bring_up_to_date(db: sqlite3.Connection, file: Path) -> None:
    """Create or migrate the tables in one transaction, or refuse the file and leave it as it is."""
    application, version, changes = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "schema_version")
    )
    if version > FORMAT:
        raise StoreError(
            f"{file} has format {version}, from a newer release; this one reads {FORMAT}. "
            "Upgrade basisbench, or give another --out."
        )
    if (application or version or changes) and application != APPLICATION_ID:
        raise StoreError(f"{file} is not a basisbench store. Give another --out.")
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))
    if version < FORMAT:
        with db:
            db.execute("BEGIN")
            for step in [_FORMAT_1, _FORMAT_2][version:]:
                for statement in step:
                    db.execute(statement)
            _move_single_runs(db)
            db.execute(f"PRAGMA user_version = {FORMAT}")


def _move_single_runs(db: sqlite3.Connection) -> None:
    """Format 1 kept test predictions for a paper's single runs alone, among the figures' arrays."""
    query = "SELECT key, test_score, surface FROM trials WHERE surface NOT NULL"
    for key, score, content in db.execute(query).fetchall():
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        if "truth" not in arrays:
            continue
        truth, values, rows = arrays["truth"], arrays["predicted"], np.arange(len(arrays["truth"]))
        if np.isclose(score, 100 * np.mean(truth != values)):  # an error rate, so these are labels
            truth, values = np.unique([truth, values], return_inverse=True)[1].reshape(2, -1)
        db.execute("INSERT INTO targets VALUES (?, ?)", (key, pack({"truth": truth})))
        db.execute(
            "INSERT INTO splits VALUES (?, ?)", (key, pack({"train": rows[:0], "test": rows}))
        )
        db.execute(
            "UPDATE trials SET targets = key, split = key, test = ?, surface = NULL WHERE key = ?",
            (pack_prediction(Prediction(values), truth), key),
        )
