"""HTTP downloads with time-outs, retries and resumption, remembering hosts that are down."""

__lazy_modules__ = ["benchmark.data.tls", "requests", "urllib3.exceptions", "urllib3.util"]

import os
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from http.client import responses
from pathlib import Path
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader, ProtocolError, ReadTimeoutError
from urllib3.util import Retry

from benchmark.data.limits import check_bytes
from benchmark.data.tls import diagnose_failure, open_session
from benchmark.errors import DataError, DataUnavailableError, describe
from benchmark.observer import Observer

ATTEMPTS = 3
STALLED_ATTEMPTS = 2
MOST_RESUMPTIONS = 20
STALLS_OF_A_DEAD_HOST = 2
BUSY_STATUSES = {408, 429, 500, 502, 503, 504}
MAX_REFUSAL_BYTES = 4096
MAX_REASON_LENGTH = 300
_CUT_SHORT = "the connection closed before the file ended"

type Explain = Callable[[str], DataError | None]


class TransientError(DataUnavailableError):
    """A fault that another attempt may not meet. `wait` is what the server asked for."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class StallError(TransientError):
    """Each costs a whole timeout, so it gets fewer attempts."""

    @classmethod
    def from_timeout(cls, timeout: float) -> StallError:
        """Return the error for a server that sent nothing for `timeout` seconds."""
        return cls(f"the server stalled for {timeout:g} s")


class HostUnreachableError(DataUnavailableError):
    """No connection could be made, so the host is not tried again."""


@dataclass
class _Transfer:
    """`version` identifies the body whose start is in `file`, if the rest can be asked for."""

    url: str
    file: Path
    version: str = ""

    @property
    def held(self) -> int:
        return self.file.stat().st_size if self.version else 0

    def headers(self) -> dict[str, str]:
        rest = {"Range": f"bytes={self.held}-", "If-Range": self.version}
        return rest | {"Accept-Encoding": "identity"} if self.held else {}


def offline_by_environment() -> bool:
    return os.environ.get("BENCH_OFFLINE", "").lower() not in ("", "0", "false", "no")


@dataclass
class Downloader:
    observer: Observer = field(default_factory=Observer)
    offline: bool = field(default_factory=offline_by_environment)
    connect_seconds: float = 4
    stall_seconds: float = 10
    pause_seconds: float = 0.5
    longest_wait_seconds: float = 60
    _unreachable: dict[str, str] = field(default_factory=dict)
    _stalls: Counter[str] = field(default_factory=Counter)

    def get(self, url: str, destination: Path, explain: Explain = lambda _: None) -> None:
        """Write the whole body of `url` to `destination`, or raise an error that says why not.

        `explain` may find a better reason than the status in the body of a refusal.
        """
        transfer = _Transfer(url, destination)
        self.call_with_retries(
            url, partial(self._attempt, transfer, explain), lambda: transfer.held
        )
        with destination.open("rb") as file:
            if file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise DataError("the server sent a web page in place of the file")

    def call_with_retries(
        self, url: str, request: Callable[[], None], count_bytes: Callable[[], int] = lambda: 0
    ) -> None:
        """Call `request`, which contacts the host of `url`, again after each TransientError.

        An attempt that raises the value of `count_bytes` has made progress, and is no failure.
        """
        if self.offline:
            raise DataUnavailableError("not tried, as the run is offline")
        host = urlsplit(url).netloc
        if reason := self._unreachable.get(host):
            raise DataUnavailableError(reason)
        failures = resumptions = 0
        while True:
            byte_count = count_bytes()
            try:
                return request()
            except HostUnreachableError as error:
                self._unreachable[host] = str(error)
                raise
            except TransientError as error:
                if count_bytes() > byte_count and resumptions < MOST_RESUMPTIONS:
                    resumptions += 1
                else:
                    failures += 1
                stalled = isinstance(error, StallError)
                if failures >= (STALLED_ATTEMPTS if stalled else ATTEMPTS):
                    self._stalls[host] += stalled
                    if self._stalls[host] >= STALLS_OF_A_DEAD_HOST:
                        self._unreachable[host] = "not tried, as the host keeps stalling"
                    attempts = failures + resumptions
                    raise DataUnavailableError(f"{error}, in {attempts} attempts") from error
                self._wait(error, host, failures)

    def _wait(self, error: TransientError, host: str, failures: int) -> None:
        if error.wait > self.longest_wait_seconds:
            raise DataUnavailableError(f"{error}; try again in {error.wait:,.0f} s") from error
        if error.wait:
            self.observer.message(f"{host} is busy, and asks for a wait of {error.wait:.0f} s.")
        time.sleep(max(error.wait, self.pause_seconds * failures))

    def _attempt(self, transfer: _Transfer, explain: Explain) -> None:
        timeout, headers = (self.connect_seconds, self.stall_seconds), transfer.headers()
        try:
            with (
                open_session() as session,
                session.get(transfer.url, headers=headers, stream=True, timeout=timeout) as reply,
            ):
                if reply.status_code == 200:
                    length = reply.headers.get("Content-Length", "")
                    transfer.version = _version(reply)
                    self._receive(reply, transfer.file, 0, int(length) if length.isdecimal() else 0)
                elif headers and reply.status_code in (206, 416):
                    self._resume(reply, transfer)
                else:
                    body = next(reply.iter_content(MAX_REFUSAL_BYTES), b"").decode(errors="replace")
                    retry_after = reply.headers.get("Retry-After", "")
                    raise explain(body) or make_status_error(reply.status_code, body, retry_after)
        except requests.RequestException as error:
            raise convert_request_error(error, self.stall_seconds) from error

    def _resume(self, reply: requests.Response, transfer: _Transfer) -> None:
        held = transfer.held
        part = re.fullmatch(rf"bytes {held}-\d+/(\d+)", reply.headers.get("Content-Range", ""))
        if not part or _version(reply) not in ("", transfer.version):
            transfer.version = ""
            raise TransientError("the server sent another part of the file than was asked for")
        self._receive(reply, transfer.file, held, int(part[1]))
        if transfer.held < int(part[1]):
            raise TransientError(_CUT_SHORT)

    def _receive(self, reply: requests.Response, destination: Path, start: int, total: int) -> None:
        with (
            destination.open("ab" if start else "wb") as file,
            self.observer.progress(destination.name, total or None, "bytes") as advance,
        ):
            check_bytes(total)
            advance(start)
            for chunk in reply.iter_content(1 << 16):
                advance(file.write(chunk))
                check_bytes(file.tell())


def convert_request_error(error: requests.RequestException, timeout: float) -> DataError:
    """Return the DataError for a failure of requests, whose read timeout was `timeout` seconds."""
    cause = error.args[0] if error.args else None
    if isinstance(cause, ProtocolError):
        return TransientError(_CUT_SHORT)
    if isinstance(cause, ReadTimeoutError):
        return StallError.from_timeout(timeout)
    if isinstance(error, requests.exceptions.SSLError):
        reason, lasting = diagnose_failure(cause if isinstance(cause, Exception) else error)
        return DataUnavailableError(reason) if lasting else TransientError(reason)
    if isinstance(error, requests.ConnectionError):
        return HostUnreachableError("the host cannot be reached")
    return DataUnavailableError(describe(error))


def make_status_error(status: int, body: str, retry_after: str = "") -> DataUnavailableError:
    """Return the error for an HTTP `status` other than 200, with its `body` if it is plain text."""
    reason = f"HTTP {status} {responses.get(status, '')}".rstrip()
    if text := extract_plain_text(body):
        reason += f": {text}"
    if status not in BUSY_STATUSES:
        return DataUnavailableError(reason)
    try:
        return TransientError(reason, Retry().parse_retry_after(retry_after))
    except ValueError, InvalidHeader:
        return TransientError(reason)


def extract_plain_text(body: str) -> str:
    """Return the start of a reply's `body` on one line, or "" if it is markup or not printable."""
    text = " ".join(body[:MAX_REASON_LENGTH].split())
    return text if text.isprintable() and not text.startswith("<") else ""


def _version(reply: requests.Response) -> str:
    """What If-Range takes. Ranges count packed bytes, so a body that was unpacked has none."""
    if reply.headers.get("Content-Encoding", "identity") != "identity":
        return ""
    tag = reply.headers.get("ETag", "")
    return "" if tag.startswith("W/") else tag or reply.headers.get("Last-Modified", "")
