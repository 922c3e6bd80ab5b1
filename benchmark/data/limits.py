"""The largest input that is read."""

from benchmark.errors import DataError

MAX_BYTES = 1 << 30
MAX_CELLS = 100_000_000
MAX_COLUMNS = 25_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB, unpacked")


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"{rows:,} rows × {columns:,} columns pass the limit of {MAX_CELLS:,} cells"
        )
    if columns > MAX_COLUMNS:
        raise DataError(f"its {columns:,} columns pass the limit of {MAX_COLUMNS:,}")
