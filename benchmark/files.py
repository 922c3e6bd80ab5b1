"""Reading users' text files, and writing so that a fault loses nothing."""

__lazy_modules__ = ["charset_normalizer"]

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from charset_normalizer import from_bytes

from benchmark.errors import StoreError, UsageError

TEXT_ENCODINGS = "UTF-8, UTF-16 or Windows-1252"
_CODECS = ["utf_8", "utf_16", "cp1252"]


def decode_text(content: bytes) -> str | None:
    """Return `content` as text, or None if it is in none of TEXT_ENCODINGS."""
    matches = from_bytes(content, cp_isolation=_CODECS, threshold=1)
    # The library's own ranking can take valid UTF-8, such as rare Chinese characters, for cp1252.
    match = min(matches, key=lambda match: _CODECS.index(match.encoding), default=None)
    return None if match is None else str(match)


def read_text(file: Path) -> str:
    """Return the text of `file`, or raise UsageError if it cannot be read or decoded."""
    try:
        text = decode_text(file.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    if text is None:
        raise UsageError(f"Cannot read {file}: it is not text in {TEXT_ENCODINGS}.")
    return text


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, leaving it untouched if it holds that already."""
    partial = path.with_name(f".{path.name}.basisbench-partial")
    try:
        if path.is_file() and path.read_bytes() == content:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise cannot_write(path.parent, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


class Forgiving:
    """A text stream that goes quiet when it cannot be written, as after `| head`, and says why."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            self.error = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)


def cannot_write(folder: Path, error: Exception) -> StoreError:
    return StoreError(
        f"Cannot write to {folder}: {getattr(error, 'strerror', None) or error}. Trials stored so "
        "far are kept; make room, mend the permissions or give another --out."
    )
