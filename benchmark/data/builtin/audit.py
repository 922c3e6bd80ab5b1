"""For maintainers: try every address of every small dataset, with no cache and no mirror."""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.data.builtin.cards import Card, Source, all_cards
from benchmark.data.builtin.sources import checked, upstream
from benchmark.data.download import Downloader
from benchmark.errors import DataError


def audit(cards: Iterable[Card], downloader: Downloader) -> int:
    """Print a line for each source of each card, and return how many failed."""
    failures = 0
    fetched: dict[Source, list[Path]] = {}  # several cards share a file
    with TemporaryDirectory() as scratch:
        for card in cards:
            (folder := Path(scratch, card.name)).mkdir()
            for place in upstream(card, folder, downloader):
                try:
                    if place.source not in fetched:
                        # A card's next source may use the same name.
                        files = enumerate(place.get_files())
                        fetched[place.source] = [
                            file.rename(folder / f"{len(fetched)}-{i}-{file.name}")
                            for i, file in files
                        ]
                    checked(card, place.source, fetched[place.source], place.label)
                    print(f"ok      {card.name}: {place.where}", flush=True)
                except DataError as error:
                    failures += 1
                    print(f"FAILED  {card.name}: {place.where}: {error}", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(bool(audit((card for card in all_cards().values() if not card.large), Downloader())))
