"""A digest of a module's source together with the code beside it that it imports."""

import ast
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path


def source_digest(file: Path) -> str:
    """Hash `file` and every module of its own package or folder that it reaches by imports."""
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in source_files(file))
    return hashlib.sha256(b"".join(digests)).hexdigest()


def source_files(file: Path) -> set[Path]:
    """`file` and the modules of its own package or folder that it imports, however indirectly."""
    root, package = import_root(file), ""
    if root != file.parent:
        package = file.relative_to(root).parts[0]
    found, waiting = {file}, [file]
    while waiting:
        for path in _imported_files(waiting.pop(), root):
            own = not package or path.relative_to(root).parts[0] == package
            if own and path not in found and path.is_file():
                found.add(path)
                waiting.append(path)
    return found


def import_root(file: Path) -> Path:
    """The folder from which `file` is imported: the first above it that is not a package."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def _imported_files(file: Path, root: Path) -> Iterator[Path]:
    for level, name in _imports(file.read_bytes()):
        path = (file.parents[level - 1] if level else root).joinpath(*name.split("."))
        if root in path.parents:
            yield path.with_name(f"{path.name}.py")
            yield path / "__init__.py"


@lru_cache(maxsize=512)
def _imports(source: bytes) -> list[tuple[int, str]]:
    """Each (relative level, dotted name) that the source may import."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            names += [(node.level, f"{module}.{alias.name}") for alias in node.names]
            names.append((node.level, module))
    return names
