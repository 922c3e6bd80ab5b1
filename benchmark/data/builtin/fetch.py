"""Getting a card's dataset: the cache, then each source in order, until one passes the checks."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from benchmark.data import openml
from benchmark.data.builtin.cards import FOLDER, Card, all_cards
from benchmark.data.builtin.parse import FingerprintError, cache_key, generate, parse
from benchmark.data.builtin.sources import (
    DIFFERS,
    PARTIAL_COPY,
    checked,
    differing,
    load_partial_copy,
    mirrored,
    sha256,
    upstream,
)
from benchmark.data.cache import Cache
from benchmark.data.dataset import Dataset
from benchmark.data.download import Downloader
from benchmark.errors import DataError, DataUnavailableError

LOCAL_COPY = "local copy"
UNVERIFIED = f"unverified {LOCAL_COPY}"
type Failures = list[tuple[str, DataError]]


def load(card: Card, downloader: Downloader, insist_on_verified: bool = False) -> Dataset:
    """Return the card's dataset, or its bundled partial copy if no source gives the full one.

    Raises DataUnavailableError, or DataError if a copy was refused.
    """
    try:
        return _load_from_sources(card, downloader, insist_on_verified)
    except DataError:
        if insist_on_verified or not card.partial_copy:
            raise
    dataset = load_partial_copy(card, card.partial_copy)
    downloader.observer.message(
        f"{card.name}: using the {PARTIAL_COPY}, with {dataset.stored_splits} of "
        f"{card.realisations} realisations. `bench data fetch {card.name}` says why the official "
        "file is unavailable."
    )
    return dataset


def _load_from_sources(card: Card, downloader: Downloader, insist_on_verified: bool) -> Dataset:
    if card.generator:
        return generate(card)
    failures: Failures = []
    for source in (source for source in card.sources if source.bundled):
        try:
            return checked(card, source, [FOLDER / source.bundled], "bundled")
        except DataError as error:
            failures.append(("the bundled file", error))

    cache, key = Cache(), cache_key(card)

    def cached() -> Dataset | None:
        dataset = cache.read(card.name, key)
        return dataset if dataset and (dataset.info.verified or not insist_on_verified) else None

    if dataset := cached():
        return dataset
    with cache.writing(_family(card)) as scratch:
        if dataset := cached():  # another process fetched it while this one waited
            return dataset
        if dataset := _parse_again(card, cache, failures):
            dataset = cache.keep(dataset, key, scratch)
            if dataset.info.verified or not insist_on_verified:
                return dataset
        if dataset := _fetch(card, cache, scratch, downloader, failures):
            return cache.keep(dataset, key, scratch)
    unreached = all(isinstance(error, DataUnavailableError) for _, error in failures)
    raise (DataUnavailableError if unreached else DataError)(_explain(card, cache, failures))


def add(card: Card, files: Sequence[Path]) -> list[Dataset]:
    """Take a local copy for `card`, and for each other dataset that the same file holds."""
    cache, accepted = Cache(), {}
    relatives = [c for c in all_cards().values() if c.sources == card.sources and c != card]
    if not card.sources:
        raise DataError(f"{card.name} is generated, so it takes no file.")
    with cache.writing(_family(card)) as scratch:
        for member in (card, *relatives):
            try:
                dataset = _from_local_copy(member, files)
                if not dataset.info.verified and _holds_verified(member, cache):
                    raise DataError("it fails the checksum, and the cache holds a verified copy")
            except DataError as error:
                if member is card:
                    raise DataError(f"{files[0]} is refused as {card.name}: {error}.") from error
                continue
            accepted[cache_key(member)] = dataset
        contents = repr([(file.name, sha256(file)) for file in files])
        digest = hashlib.sha256(contents.encode()).hexdigest()[:16]
        cache.keep_added([each.info.name for each in accepted.values()], files, digest, scratch)
        return [cache.keep(dataset, key, scratch) for key, dataset in accepted.items()]


def status(card: Card) -> str:
    if card.generator:
        return "generated"
    if card.sources[0].bundled:
        return "bundled"
    dataset = _held(card, Cache())
    if dataset is None:
        return f"not fetched; has a {PARTIAL_COPY}" if card.partial_copy else "not fetched"
    if DIFFERS in dataset.info.warnings:
        return "cached, differs from the fingerprint"
    held = f", {dataset.stored_splits} of {card.realisations} realisations"
    kind = "cached, verified" if dataset.info.verified else UNVERIFIED
    return kind + (held if card.realisations else "")


def _fetch(
    card: Card, cache: Cache, scratch: Path, downloader: Downloader, failures: Failures
) -> Dataset | None:
    """The first copy that passes, or else the publisher's if only a doubtful check refused it."""
    last_resort = None
    for place in chain(mirrored(card, scratch, downloader), upstream(card, scratch, downloader)):
        try:
            files = place.get_files()
            dataset = checked(card, place.source, files, place.label)
        except DataError as error:
            failures.append((place.where, error))
            if place.may_differ and isinstance(error, FingerprintError) and not last_resort:
                last_resort = differing(card, place.source, files)
                cache.keep_files(files, cache.differing)
            continue
        cache.keep_files([file for file in files if file.parent == scratch])
        return dataset
    return last_resort


def _held(card: Card, cache: Cache) -> Dataset | None:
    return cache.read(card.name, cache_key(card)) or _parse_again(card, cache, [])


def _holds_verified(card: Card, cache: Cache) -> bool:
    held = _held(card, cache)
    return held is not None and held.info.verified


def _parse_again(card: Card, cache: Cache, failures: Failures) -> Dataset | None:
    """The first verified copy among the files that the cache holds, or else the first copy."""
    readers: list[tuple[Path, Callable[[], Dataset]]] = []
    if added := cache.added_files(card.name):
        readers.append((added[0], partial(_from_local_copy, card, added)))
    for source in card.sources:
        names = [openml.data_file(source.openml)] if source.openml else source.file_names
        if names and all((cache.files / name).is_file() for name in names):
            files, label = [cache.files / name for name in names], f"cached file {names[0]}"
            readers.append((files[0], partial(checked, card, source, files, label)))
        files = [cache.differing / name for name in source.file_names]
        if card.second_hand and files and all(file.is_file() for file in files):
            readers.append((files[0], partial(checked, card, source, files, source.urls[0])))
            readers.append((files[0], partial(differing, card, source, files)))
    first = None
    for where, read in readers:
        try:
            dataset = read()
        except DataError as error:
            failures.append((str(where), error))
            continue
        if dataset.info.verified:
            return dataset
        first = first or dataset
    return first


def _from_local_copy(card: Card, files: Sequence[Path]) -> Dataset:
    errors = []
    for target in dict.fromkeys(source.target for source in card.sources):
        try:
            arrays = parse(card, files, target)
        except DataError as error:
            errors.append(error)
            continue
        known = card.fingerprint or sha256(files[0]) in {s.sha256 for s in card.sources}
        return Dataset.build(card.describe(LOCAL_COPY, bool(known)), **arrays)
    raise errors[0]


def _explain(card: Card, cache: Cache, failures: Failures) -> str:
    names = next(source.file_names for source in card.sources if source.urls)
    return "\n".join(
        [
            f"No source gave {card.name}:",
            *(f"  {where}: {error}" for where, error in failures),
            f"  Put {' and '.join(names)} in {cache.files} by hand, or run "
            f"`bench data add {card.name} {' '.join('FILE' for _ in names)}`.",
        ]
    )


def _family(card: Card) -> str:
    """Cards that share their files share a lock, so that each file is downloaded once."""
    return next((name for source in card.sources for name in source.file_names), card.name)
