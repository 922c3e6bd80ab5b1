"""Matching the names that users type."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any, Literal

from benchmark.errors import UsageError

SchemeName = Literal["fixed", "fresh", "kfold", "forward"]


def canonical(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def resolve(name: str, known: Iterable[str], kind: str) -> str:
    """The known name that `name` spells, whatever its letter case and with `_` for `-`."""
    spellings = {canonical(candidate): candidate for candidate in known}
    if canonical(name) not in spellings:
        raise UsageError(f"Unknown {kind} {name!r}. {suggest(name, spellings.values())}")
    return spellings[canonical(name)]


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known names, or failing that the first twenty."""
    spellings = {canonical(candidate): candidate for candidate in known}
    if nearest := get_close_matches(canonical(name), spellings):
        return f"Did you mean {' or '.join(repr(spellings[match]) for match in nearest)}?"
    return f"Choose from: {abridged(spellings.values(), 20)}."


def abridged(names: Iterable[str], most: int = 6) -> str:
    """A comma-separated list, cut after `most` names."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def unused(name: str, taken: Collection[str]) -> str:
    """`name`, or if that is taken, the first of name-2, name-3 and so on that is not."""
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def replace_surrogates(value: Any) -> Any:
    """Return `value` with U+FFFD for each lone surrogate in its strings, also in lists and dicts.

    Python reads the bytes of a file name that is not UTF-8 as such, and they cannot be encoded.
    """
    match value:
        case str() if not value.isascii():
            return re.sub("[\ud800-\udfff]", "\ufffd", value)
        case list() | tuple():
            return list(map(replace_surrogates, value))
        case dict():
            return {
                replace_surrogates(key): replace_surrogates(item) for key, item in value.items()
            }
    return value


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
