"""Durations, sizes and parameters as people read and type them."""

import re
from collections.abc import Mapping
from typing import Any

from benchmark.errors import UsageError

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_duration(given: str | float) -> float:
    """Seconds, from a number or from text such as 90s, 10m or 1h30m."""
    part = r"\s*(\d+\.?\d*|\.\d+)\s*(min|[smhd]|$)"
    text = str(given).strip().lower()
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
    if not (re.fullmatch(f"(?:{part})+", text) and 0 < seconds < 1e9):
        raise UsageError(f"{given!r} is no time limit; write it as 90s, 10m or 2h.")
    return seconds


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def parameters(params: Mapping[str, Any], symbols: Mapping[str, str]) -> str:
    def short(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    return ", ".join(f"{symbols.get(name, name)}={short(value)}" for name, value in params.items())
