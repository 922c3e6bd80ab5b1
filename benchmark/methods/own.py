"""Users' methods: a class, an object or a function that returns one, in a file or in memory."""

import hashlib
import inspect
import io
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from benchmark.errors import UsageError, describe
from benchmark.estimators._numerics.source import (
    import_root,
    source_files,
)
from benchmark.methods.code import Code, quote_undefined_annotations
from benchmark.methods.registry import Method
from benchmark.methods.snapshots import make_module_name


def own_method(given: Any, folder: Path) -> Method:
    """`given` is "module:name", "file.py:name" relative to `folder`, or the thing itself."""
    text = isinstance(given, str)
    name = given.rpartition(":")[2] if text else getattr(given, "__name__", type(given).__name__)
    try:
        with redirect_stdout(sys.stderr):  # stdout is for tables
            code = _from_text(given, folder) if text else _from_object(given)
            found = given if code.pickled else code.load()
            if inspect.isfunction(found) or isinstance(found, partial):
                found = code.build({})
    except (Exception, SystemExit) as error:
        raise UsageError(f"Cannot load {given if text else name}: {describe(error)}") from error
    if not (hasattr(found, "fit") and hasattr(found, "predict")):
        raise UsageError(f"{name} is no estimator: it needs the methods fit and predict.")
    return Method(name, name, given if text else name, own_code=code)


def _from_text(given: str, folder: Path) -> Code:
    place, _, name = given.rpartition(":")
    if not place.endswith(".py") and (folder / f"{place}.py").is_file():
        place += ".py"
    if place.endswith(".py"):
        return _from_file((folder / Path(place).expanduser()).resolve(), name)
    return Code(_hash(given), given, folder=str(folder.resolve()))


def _from_file(file: Path, name: str) -> Code:
    root, files = import_root(file), source_files(file)
    packages = {folder for path in files for folder in path.parents if root in folder.parents}
    for package in packages:
        if (package / "__init__.py").is_file():
            files |= source_files(package / "__init__.py")

    def module_name(path: Path) -> str:
        return ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")

    modules = {module_name(path): (str(path), path.read_bytes()) for path in sorted(files)}
    sources = [(module, source) for module, (_, source) in modules.items()]
    digest, main = _hash(name, sources), module_name(file)
    if file.parent == root:
        snapshot, main = modules.pop(main), make_module_name(file, digest)
        modules[main] = snapshot
    return Code(digest, f"{main}:{name}", modules=modules, folder=str(root))


def _from_object(given: Any) -> Code:
    from sklearn.base import clone

    estimator = (
        clone(given, safe=False) if hasattr(given, "fit") and not inspect.isclass(given) else given
    )
    return Code(
        _hash(_DigestPickler.serialize_estimator(estimator)),
        pickled=_MethodPickler.serialize_estimator(estimator),
    )


class _MethodPickler(cloudpickle.Pickler):
    """Pickles a class of a notebook or script with its code."""

    @classmethod
    def serialize_estimator(cls, estimator: Any) -> bytes:
        cls(stream := io.BytesIO()).dump(estimator)
        return stream.getvalue()

    def reducer_override(self, value: Any) -> Any:
        quote_undefined_annotations(value)
        return super().reducer_override(value)


class _DigestPickler(_MethodPickler):
    """Writes every string in full, so that its output is the same for the same code.

    An ordinary pickle also shows which equal strings are one object, and interning changes that.
    """

    def persistent_id(self, value: Any) -> bytes | None:
        return value.encode(errors="surrogatepass") if type(value) is str else None


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
