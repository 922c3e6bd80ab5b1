"""LIBSVM files: a target and then index:value pairs, in each row."""

import io
import re

import numpy as np
import pandas as pd

from benchmark.data.limits import check_cells
from benchmark.data.own.cells import Cells
from benchmark.errors import DataError

_ROW = re.compile(rb"\s*[-+\d.eE,]*+((?:\s+(?:\d+|qid):[-+\w.]+)*+)\s*(#.*)?")
_CLOCK = re.compile(rb"\s+\d\d?:[0-5]\d")


def is_libsvm(text: bytes) -> bool:
    lines = text[: 1 << 20].splitlines()[:200] if b":" in text[: 1 << 20] else []
    rows = [_ROW.fullmatch(line) for line in lines if line.strip() and not line.startswith(b"#")]
    pairs = [row[1] for row in rows if row and row[1]]
    # 12:30 alone in each row is a time of day.
    return sum(map(bool, rows)) >= len(rows) / 2 and not all(map(_CLOCK.fullmatch, pairs))


def read_libsvm(text: bytes) -> Cells:
    from sklearn.datasets import load_svmlight_file

    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        X, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
    except (ValueError, OverflowError) as error:
        if several := re.search(rb"(?m)^[-+\d.]+(,[-+\d.]+)+", text):
            row = text.count(b"\n", 0, several.start()) + 1
            raise DataError(
                f"row {row} has several labels, {several[0].decode()}, where one target is needed"
            ) from error
        raise DataError(f"it is not a readable LIBSVM file ({error})") from error
    first = int(0 not in X.indices)
    check_cells(len(y), X.shape[1] - first)
    names = [f"feature {i}" for i in range(first, X.shape[1])] + ["target"]
    values = np.column_stack([X[:, first:].toarray(), y])
    frame = pd.DataFrame(values, range(1, len(y) + 1), names, copy=False)
    return Cells(frame, target=len(names) - 1, sparse=True)
