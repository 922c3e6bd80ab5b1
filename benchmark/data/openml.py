"""Fetching OpenML's datasets and tasks.

Their descriptions come from the `openml` package, which runs in `openml_client`. Data and splits
are downloaded as ARFF files, which keeps MinIO, liac-arff and the package's pickles out of it.
"""

import hashlib
import os
import pickle
import re
import subprocess
import sys
from copy import replace
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import msgspec

from benchmark.data.dataset import Task
from benchmark.data.download import Downloader, TransientError
from benchmark.errors import DataError, DataUnavailableError, UsageError

DATABASE_BUSY_CODE = 107
# Multiples of the downloader's stall timeout. A task's description takes up to three requests, and
# OpenML builds its splits on the first request for them, before it sends a byte.
TASK_TIMEOUT_FACTOR = 2
SPLITS_TIMEOUT_FACTOR = 6
_HOME_VARIABLES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR")


class DatasetDescription(msgspec.Struct, frozen=True):
    """`target` and each of `ignored` may join several column names with commas."""

    name: str
    url: str
    md5: str
    target: str
    ignored: list[str]
    status: str
    credit: str
    licence: str


class TaskDescription(msgspec.Struct, frozen=True):
    """`procedure` is OpenML's name for the scheme of splits. A count that is not stated is 0."""

    dataset_id: int
    task: Task
    target: str
    splits_url: str
    procedure: str
    repeat_count: int
    fold_count: int


class DescriptionRequest(NamedTuple):
    """What `openml_client` is to fetch, within `timeout` seconds."""

    server_url: str
    is_task: bool
    number: int
    output_directory: Path
    timeout: float


def is_openml(text: str) -> bool:
    """Whether `text` is meant as "openml:ID" or "openml-task:ID"."""
    return text.lower().startswith(("openml:", "openml-task:"))


def identify(text: str) -> tuple[bool, int]:
    """Whether `text` names a task, and its number."""
    if not (match := re.fullmatch(r"openml(-task)?:\s*([0-9]{1,12})", text, re.IGNORECASE)):
        raise UsageError("OpenML's data go by number, as in openml:507 or openml-task:1882")
    return bool(match[1]), int(match[2])


def data_file(dataset_id: int) -> str:
    return f"openml-{dataset_id}.arff"


def get_description_name(is_task: bool, number: int) -> str:
    """Return the name of the file that holds a task's or a dataset's description."""
    return f"openml-task-{number}.json" if is_task else f"openml-{number}.json"


def make_server_error(message: str, code: int | None) -> DataUnavailableError:
    """Return the error for a refusal in OpenML's own format. Only a busy database is retried."""
    reason = f"OpenML says: {message} (code {code})" if code else f"OpenML says: {message}"
    return TransientError(reason) if code == DATABASE_BUSY_CODE else DataUnavailableError(reason)


@dataclass(frozen=True)
class OpenML:
    """Takes each file from `cache_directory` if it is there, or else downloads it to `scratch`."""

    downloader: Downloader
    scratch: Path
    cache_directory: Path | None = None

    def fetch_dataset(self, dataset_id: int) -> tuple[DatasetDescription, Path]:
        """Return the dataset's description, and its ARFF file, which has the listed MD5."""
        description = self._fetch_description(DatasetDescription, dataset_id)
        file = self._fetch_file(description.url, data_file(dataset_id), self.downloader)
        with file.open("rb") as stream:
            md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
        if description.md5 not in ("", md5.hexdigest()):
            reason = f"its MD5 is {md5.hexdigest()}, where OpenML lists {description.md5}"
            raise self.make_file_error(file, reason)
        return description, file

    def fetch_task(self, task_id: int) -> tuple[TaskDescription, Path]:
        """Return the task's description and the ARFF file of its splits."""
        description = self._fetch_description(TaskDescription, task_id)
        timeout = SPLITS_TIMEOUT_FACTOR * self.downloader.stall_seconds
        downloader = replace(self.downloader, stall_seconds=timeout)
        name = f"openml-task-{task_id}.arff"
        return description, self._fetch_file(description.splits_url, name, downloader)

    def list_downloads(self) -> list[Path]:
        """Return the files that were downloaded to `scratch`."""
        return sorted(self.scratch.glob("openml-*"))

    def make_file_error(self, file: Path, reason: str) -> DataError:
        """Return the error that refuses `file`, with advice to delete it if it is in the cache."""
        if file.parent == self.scratch:
            return DataError(reason)
        return DataError(f"{reason}; delete {file} to fetch it again")

    def _find_file(self, name: str) -> Path:
        if self.cache_directory and (self.cache_directory / name).is_file():
            return self.cache_directory / name
        return self.scratch / name

    def _fetch_file(self, url: str, name: str, downloader: Downloader) -> Path:
        if not (file := self._find_file(name)).is_file():
            downloader.get(url, file, _parse_server_error)
        return file

    def _fetch_description[T](self, description_type: type[T], number: int) -> T:
        is_task = description_type is TaskDescription
        if not (file := self._find_file(get_description_name(is_task, number))).is_file():
            server = (os.environ.get("BENCH_OPENML") or "https://www.openml.org").rstrip("/")
            timeout = self.downloader.stall_seconds * (TASK_TIMEOUT_FACTOR if is_task else 1)
            request = DescriptionRequest(
                f"{server}/api/v1/xml", is_task, number, self.scratch.absolute(), timeout
            )
            self.downloader.call_with_retries(server, partial(_run_client, request))
        try:
            return msgspec.json.decode(file.read_bytes(), type=description_type)
        except msgspec.DecodeError as error:
            raise self.make_file_error(file, f"its description is invalid ({error})") from error


def _run_client(request: DescriptionRequest) -> None:
    """Run `openml_client` with a temporary home directory, and raise any error that it reports."""
    (home := request.output_directory / "home").mkdir(exist_ok=True)
    environment = os.environ | dict.fromkeys(_HOME_VARIABLES, str(home))
    environment["OPENML_SKIP_PARQUET"] = "true"
    # With another home directory, the child would not find packages that the user installed there.
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    process = subprocess.run(
        [sys.executable, "-P", "-m", "benchmark.data.openml_client"],
        input=pickle.dumps(request),
        capture_output=True,
        env=environment,
    )
    if process.returncode:
        last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DataError(f"the openml package exited with status {process.returncode}: {last_line}")
    if error := pickle.loads(process.stdout):
        raise error


def _parse_server_error(body: str) -> DataError | None:
    """Return the error that the `body` of a refusal describes, if it has OpenML's XML format."""
    try:
        root = ElementTree.fromstring(body)
        return make_server_error(root.findtext("{*}message", ""), int(root.findtext("{*}code", "")))
    except ElementTree.ParseError, ValueError:
        return None
