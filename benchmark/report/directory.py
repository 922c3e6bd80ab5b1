"""The output directory, in which only files that the suite wrote are replaced or deleted."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from benchmark.errors import StoreError
from benchmark.files import write_atomically
from benchmark.names import abridged

FIGURE_DIRECTORY = "figures"
FIGURE_FORMATS = ("png", "pdf")
# The digest of each figure's inputs, by the figure's name.
FIGURE_INDEX = f"{FIGURE_DIRECTORY}/.drawn.json"
# The digests that each file may have, by its name.
_INDEX_NAME = ".basisbench-files.json"
_CSV_NAMES = ("trials", "scores", "summary", "verdicts", "variants", "comparisons")
# The files of every report. The patterns recognise them in a run's directory that has no index,
# because a release before 0.3.0 wrote it or because it was copied without its hidden files.
_REPORT_FILES = {
    **{
        f"{name}.csv": rb"\A(dataset,method,variant,splits|paper,dataset,method),"
        for name in _CSV_NAMES
    },
    "manifest.json": rb'\n +"basisbench": "',
    "report.html": rb" basisbench</title>",
    "tables.md": rb"(?m)^#+ (Data|Assumptions)$|\bNOT RUN: ",
    "tables.tex": rb"\n\\newlength\{\\rest\}\n",
    "leaderboard.md": rb"\A(# Leaderboard.*\n\nTest |\n\Z)",
    "leaderboard.tex": rb"\A% Needs \\usepackage\{booktabs\}\. Inside",
    FIGURE_INDEX: rb"\A\{",
}


class OutputDirectory:
    """Writes files under `path` and records their digests, so that it can tell them from a user's.

    File names are relative to `path`, with forward slashes. A file that was edited counts as the
    user's.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            content = (path / _INDEX_NAME).read_bytes()
            self._digests = msgspec.json.decode(content, type=dict[str, list[str]])
        except OSError, msgspec.DecodeError:
            self._digests = self._recognize_report_files()

    def check_report_files(self, figure_prefixes: Iterable[str] = ()) -> None:
        """Raise StoreError if a report would replace a user's file.

        The report's figures have names that start with one of `figure_prefixes`.
        """
        prefixes = tuple(f"{FIGURE_DIRECTORY}/{prefix}" for prefix in figure_prefixes)
        names = [*_REPORT_FILES, *(n for n in self.list_figure_files() if n.startswith(prefixes))]
        if not (self.path / FIGURE_DIRECTORY).is_dir():
            names.append(FIGURE_DIRECTORY)
        self.check_replaceable(names)

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Raise StoreError if any of the files `names` is a user's."""
        if user_files := [str(self.path / name) for name in names if self._is_user_file(name)]:
            pronoun = "it" if len(user_files) == 1 else "them"
            raise StoreError(
                f"The results would replace {abridged(user_files)}, which basisbench did not write "
                f"or which changed since it did. Give another --out, or move {pronoun} away."
            )

    def list_figure_files(self) -> list[str]:
        """Return the names of the files in the figure directory that have a figure's format."""
        files = (self.path / FIGURE_DIRECTORY).glob("*")
        figures = (file for file in files if file.suffix.removeprefix(".") in FIGURE_FORMATS)
        return sorted(f"{FIGURE_DIRECTORY}/{file.name}" for file in figures)

    def read_figure_index(self) -> dict[str, str]:
        """Return the contents of FIGURE_INDEX, or nothing if it is absent or damaged."""
        with suppress(OSError, msgspec.DecodeError):
            content = (self.path / FIGURE_INDEX).read_bytes()
            return msgspec.json.decode(content, type=dict[str, str])
        return {}

    def save_index(self) -> None:
        """Write the index. From then on, a file that it does not list is a user's."""
        write_atomically(self.path / _INDEX_NAME, msgspec.json.encode(self._digests))

    def write_file(self, name: str, content: bytes) -> None:
        """Write `content` to the file `name`, or raise StoreError if that is a user's."""
        self.check_replaceable([name])
        # The index goes first and keeps the previous digest, so an interruption leaves it right.
        digests = {hashlib.sha256(content).hexdigest(), self._compute_digest(name)}
        self._digests[name] = sorted(filter(None, digests))
        self.save_index()
        write_atomically(self.path / name, content)

    def delete_file(self, name: str) -> None:
        """Delete the file `name`, unless it is a user's."""
        if not self._is_user_file(name):
            (self.path / name).unlink(missing_ok=True)

    def _is_user_file(self, name: str) -> bool:
        exists = (self.path / name).exists(follow_symlinks=False)
        return exists and self._compute_digest(name) not in self._digests.get(name, ())

    def _compute_digest(self, name: str) -> str:
        """Return the SHA-256 of the file `name`, or "" if it is not a readable regular file."""
        if (self.path / name).is_file():
            with suppress(OSError), (self.path / name).open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        return ""

    def _recognize_report_files(self) -> dict[str, list[str]]:
        """Return an index of the files that a run wrote here, judged by their contents."""
        if not any((self.path / name).is_file() for name in ("trials.sqlite", ".lock")):
            return {}
        figure_names = self.read_figure_index()
        names = [name for name in self.list_figure_files() if Path(name).stem in figure_names]
        for name, pattern in _REPORT_FILES.items():
            if (self.path / name).is_file() and re.search(pattern, (self.path / name).read_bytes()):
                names.append(name)
        return {name: [self._compute_digest(name)] for name in names}
