"""What a user says about the columns of their own data."""

import shlex
from dataclasses import dataclass
from typing import Literal

from benchmark.data.dataset import Task

ColumnType = Literal["number", "label", "date"]


@dataclass(frozen=True)
class Roles:
    """Columns go by name or by position from 1. What is None or empty is inferred."""

    target: str | None = None
    task: Task | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    time: str | None = None
    types: tuple[tuple[str, ColumnType], ...] = ()
    header: bool | None = None


def type_option(column: object, kind: ColumnType) -> str:
    """The option that gives a column its type, as a shell takes it."""
    return f"--type {shlex.quote(f'{column}={kind}')}"
