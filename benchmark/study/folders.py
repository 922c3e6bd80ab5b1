"""The folder that a run writes to when none is named."""

import hashlib
import os
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from benchmark.files import write_atomically
from benchmark.study.case import Case
from benchmark.study.request import Request

RUNS = Path("results", "runs")
LONGEST_NAME = 100


def for_run(request: Request, cases: Sequence[Case], claim: bool) -> Path:
    """Named after the datasets, with a number if other data of the same names have that folder."""
    names = (re.sub(r"[^\w.-]+", "_", case.data.info.name).strip(".") for case in cases)
    name = "+".join(name or "data" for name in names)
    if len(name.encode()) > LONGEST_NAME:
        name = f"{name[:40]}+{_digest(name)[:8]}"
    sources = _digest(repr([_source(given) for _, given in request.datasets])).encode()
    marks = (RUNS / (f"{name}-{n}" if n > 1 else name) / ".sources" for n in count(1))
    mark = next(mark for mark in marks if not mark.is_file() or mark.read_bytes() == sources)
    if claim:
        write_atomically(mark, sources)
    return mark.parent


def _source(given: object) -> object:
    """What stays the same when the data are corrected, or the project's folder moves."""
    if isinstance(given, pd.DataFrame):
        return list(map(str, given.columns))
    if isinstance(given, str | Path) and (file := Path(given).expanduser()).is_file():
        local = file.resolve().is_relative_to(Path.cwd())
        return os.path.relpath(file.resolve()) if local else str(file.resolve())
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
