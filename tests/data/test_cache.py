import gc
from copy import replace
from pathlib import Path

import numpy as np

from benchmark.data.builtin import fetch, parse
from benchmark.data.builtin.cards import Card, Source
from benchmark.data.cache import Cache
from benchmark.data.download import Downloader

VALUES = np.random.default_rng(0).normal(size=(30, 3)).round(4)
CARD = Card(
    name="toy", title="Toy", task="regression", paper="lpbn2015", rows=30, features=2,
    collection="", credit="", licence="", sources=(Source(urls=("http://127.0.0.1/toy.csv",)),),
)  # fmt: skip


def saved(path="mine.csv", values=VALUES):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, values, delimiter=",")
    return [Path(path)]


def load(**corrections):
    return fetch.load(replace(CARD, **corrections), Downloader())


def test_a_corrected_card_reaches_a_cached_file():
    saved(Cache().files / "toy.csv")
    assert np.array_equal(load().y, VALUES[:, 2])
    assert np.array_equal(load(target=0).y, VALUES[:, 0])
    assert len(list(Cache().parsed.iterdir())) == 1


def test_a_corrected_parser_reaches_an_added_copy_whose_original_is_gone(monkeypatch):
    fetch.add(CARD, saved())
    Path("mine.csv").unlink()
    monkeypatch.setattr(parse, "_code_digest", lambda: b"another release")
    monkeypatch.setattr(parse, "_read_numbers", lambda _, files: -np.loadtxt(*files, delimiter=","))
    assert fetch.status(CARD) == fetch.UNVERIFIED
    assert np.array_equal(load().y, -VALUES[:, 2])


def test_add_deletes_nothing_that_is_mapped():
    (first,) = fetch.add(CARD, saved())
    folder, view = first.folder, first.y[:5]
    del first
    fetch.add(CARD, saved(values=2 * VALUES))
    assert (folder / "y.npy").exists()
    assert np.array_equal(load().y, 2 * VALUES[:, 2])
    del view
    gc.collect()
    fetch.add(CARD, saved())
    assert len(list(Cache().parsed.iterdir())) == 1
