"""Reading a paper file, and naming any mistake in it by its key."""

import re
import tomllib
from copy import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
import msgspec.inspect

from benchmark.errors import UsageError
from benchmark.files import read_text
from benchmark.names import resolve
from benchmark.papers.mistakes import mistakes
from benchmark.papers.schema import FORMAT, Paper, Printed, Row

FOLDER = Path(__file__).parent


def built_in() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def locate(given: str | Path) -> Path:
    """The file of a built-in paper's name, or the path given."""
    if isinstance(given, Path) or given.lower().endswith(".toml") or Path(given).is_file():
        return Path(given).expanduser()
    return FOLDER / f"{resolve(given, built_in(), 'paper')}.toml"


def load(file: Path) -> Paper:
    try:
        document = tomllib.loads(text := read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from error
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise UsageError(f"{file} has format {version}, from a newer release; upgrade basisbench.")
    try:
        paper = msgspec.convert(document, Paper)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        key = _by_name(path := path.rstrip("`"), document) or "top level"
        raise UsageError(f"{file}: {key}: {problem}.{_allowed(path, problem)}") from error
    if found := list(mistakes(paper)):
        raise UsageError("\n".join(f"{file}: {mistake}" for mistake in found))
    return _with_decimals(paper, tomllib.loads(text, parse_float=Decimal))


def _with_decimals(paper: Paper, typed: dict[str, Any]) -> Paper:
    """Each printed score with as many decimals as it was typed with, which a float forgets."""

    def counted(cell: Printed, as_typed: dict[str, Any]) -> Printed:
        exponent = Decimal(as_typed["test"]).as_tuple().exponent
        return replace(cell, decimals=as_typed.get("decimals", min(max(-int(exponent), 0), 30)))

    def row(found: Row, cells: Any) -> Row:
        if isinstance(found.printed, tuple):
            return replace(found, printed=tuple(map(counted, found.printed, cells, strict=True)))
        return replace(found, printed=found.printed and counted(found.printed, cells))

    datasets = (
        replace(
            dataset,
            rows=tuple(
                map(row, dataset.rows, (r.get("printed") for r in d.get("rows", ())), strict=True)
            ),
        )
        for dataset, d in zip(paper.datasets, typed["datasets"], strict=True)
    )
    return replace(paper, datasets=tuple(datasets))


def _by_name(path: str, document: Any) -> str:
    """Turn `.datasets[0].rows[2]` into `datasets[concrete].rows[rf]`."""

    def step(match: re.Match[str]) -> str:
        nonlocal document
        document = document[match[1] or int(match[2])]
        name = isinstance(document, dict) and (document.get("name") or document.get("method"))
        return f"[{name}]" if match[2] and name else match[0]

    known, dots, rest = path.partition("[...]")
    return re.sub(r"\.(\w+)|\[(\d+)\]", step, known).lstrip(".") + dots + rest


def _allowed(path: str, problem: str) -> str:
    """The keys or the values that may stand at `path`, if `problem` is about one of those."""

    def kinds(kind: Any) -> list[Any]:
        """What is left once unions, lists and tables of any key are opened."""
        inner = getattr(kind, "item_type", None) or getattr(kind, "value_type", None)
        parts = [inner] if inner else getattr(kind, "types", ())
        return [leaf for part in parts for leaf in kinds(part)] or [kind]

    def keys(found: list[Any]) -> dict[str, Any]:
        return {field.name: field.type for kind in found for field in getattr(kind, "fields", ())}

    found = kinds(msgspec.inspect.type_info(Paper))
    for name in re.findall(r"\.(\w+)", path):
        found = kinds(keys(found).get(name))
    if "unknown field" in problem:
        return f" The keys here are: {', '.join(keys(found))}."
    values = [str(value) for kind in found for value in getattr(kind, "values", ())]
    return f" Choose from: {', '.join(values)}." if values else ""
