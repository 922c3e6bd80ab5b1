"""The places where a card's files may be, and the checks that those files must pass."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmark.data.builtin.cards import FOLDER, Card, PartialCopy, Source
from benchmark.data.builtin.parse import parse
from benchmark.data.dataset import Dataset
from benchmark.data.download import Downloader
from benchmark.data.openml import OpenML
from benchmark.errors import DataError, DataUnavailableError

PARTIAL_COPY = "bundled partial copy"
DIFFERS = (
    "The publisher's file is used, but its values or their order differ from those of the "
    "second-hand copy that this suite was checked with."
)


class Place(NamedTuple):
    """`label` goes into reports, so it holds no local path."""

    label: str
    where: str
    source: Source
    get_files: Callable[[], list[Path]]
    may_differ: bool = False


def mirrored(card: Card, scratch: Path, downloader: Downloader) -> Iterator[Place]:
    mirror = os.environ.get("BENCH_MIRROR", "").rstrip("/")
    for source in (source for source in card.sources if mirror and source.urls):
        names = source.file_names
        if mirror.startswith(("http://", "https://")):
            urls = [f"{mirror}/{name}" for name in names]
            look = partial(_download, urls, names, scratch, downloader)
        else:
            look = partial(_in_folder, Path(mirror).expanduser(), names)
        yield Place(f"mirror file {names[0]}", f"{mirror}/{names[0]}", source, look)


def upstream(card: Card, scratch: Path, downloader: Downloader) -> Iterator[Place]:
    for source in card.sources:
        if source.urls:
            look = partial(_download, source.urls, source.file_names, scratch, downloader)
            yield Place(source.urls[0], source.urls[0], source, look, card.second_hand)
        elif source.openml:
            label = f"OpenML {source.openml}"
            look = partial(_from_openml, source.openml, scratch, downloader)
            yield Place(label, label, source, look)


def checked(card: Card, source: Source, files: list[Path], label: str) -> Dataset:
    if source.sha256 and (found := sha256(files[0])) != source.sha256:
        raise DataError(f"its SHA-256 is {found[:12]}…, not {source.sha256[:12]}…")
    verified = bool(source.sha256 or card.fingerprint)
    return Dataset.build(card.describe(label, verified), **parse(card, files, source.target))


def differing(card: Card, source: Source, files: list[Path]) -> Dataset:
    """The publisher's own file, which has the card's shape but not its fingerprint."""
    info = replace(card.describe(source.urls[0], verified=False), warnings=(DIFFERS,))
    return Dataset.build(info, **parse(replace(card, fingerprint=()), files, source.target))


def load_partial_copy(card: Card, partial_copy: PartialCopy) -> Dataset:
    """Return the dataset in `partial_copy`, marked as unverified and as a partial copy."""
    source, file = Source(sha256=partial_copy.sha256), FOLDER / partial_copy.bundled
    dataset = checked(card, source, [file], PARTIAL_COPY)
    return replace(dataset, info=replace(dataset.info, verified=False, notes=(partial_copy.note,)))


def sha256(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"it cannot be read ({error.strerror})") from error


def _download(
    urls: Sequence[str], names: list[str], scratch: Path, downloader: Downloader
) -> list[Path]:
    for url, name in zip(urls, names, strict=True):
        downloader.get(url, scratch / name)
    return [scratch / name for name in names]


def _from_openml(dataset_id: int, scratch: Path, downloader: Downloader) -> list[Path]:
    _, file = OpenML(downloader, scratch).fetch_dataset(dataset_id)
    return [file]


def _in_folder(folder: Path, names: list[str]) -> list[Path]:
    for name in names:
        if not (folder / name).is_file():
            raise DataUnavailableError(f"no file {name} there")
    return [folder / name for name in names]
