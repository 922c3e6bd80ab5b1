"""Dataset cards: where a dataset comes from, how to read it and how to recognise it."""

from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from benchmark.data.dataset import DatasetInfo, Task
from benchmark.names import replace_surrogates, resolve

_PACKAGE = Path(__file__).parents[2]
# The wheel carries the folder inside the package; a checkout keeps it at the root.
FOLDER = next(p / "datasets" for p in (_PACKAGE, _PACKAGE.parent) if (p / "datasets").is_dir())


class Source(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A bundled file, an OpenML dataset, or addresses whose rows join in order.

    A mirror and the cache hold the files under `names`, if the addresses' own would clash.
    """

    bundled: str = ""
    openml: int = 0
    urls: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    sha256: str = ""
    target: int | None = None

    @property
    def file_names(self) -> list[str]:
        return list(self.names) or [Path(urlsplit(url).path).name for url in self.urls]


class PartialCopy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A bundled file with only some of the realisations. `note` tells reports what it holds."""

    bundled: str
    sha256: str
    note: str


class Card(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One file of `datasets/`; docs/data.md describes the keys."""

    name: str
    title: str
    task: Task
    paper: str
    rows: int
    features: int
    collection: str
    credit: str
    licence: str
    sources: tuple[Source, ...] = ()
    partial_copy: PartialCopy | None = None
    generator: str = ""
    member: str = ""
    variable: str = ""
    target: int = -1
    group: int | None = None
    train_rows: int = 0
    realisations: int = 0
    large: bool = False
    second_hand: bool = False
    fingerprint: tuple[tuple[float, float, float], ...] = ()

    @property
    def has_official_split(self) -> bool:
        """One split that every round shares, as against a split for each round."""
        return self.train_rows > 0 and not self.realisations

    def describe(self, source: str = "", verified: bool = True) -> DatasetInfo:
        return DatasetInfo(
            name=self.name,
            title=self.title,
            task=self.task,
            rows=self.rows,
            features=self.features,
            collection=self.collection,
            credit=self.credit,
            licence=self.licence,
            source=replace_surrogates(source),
            verified=verified,
            generated=bool(self.generator),
            classes=2 if self.task == "classification" else 0,
        )


@cache
def all_cards() -> dict[str, Card]:
    files = sorted(FOLDER.glob("*.toml"))
    cards = (msgspec.toml.decode(file.read_bytes(), type=Card) for file in files)
    return {card.name: card for card in cards}


def find_card(name: str) -> Card:
    return all_cards()[resolve(name, all_cards(), "dataset")]
