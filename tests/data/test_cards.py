import zipfile
from copy import replace
from pathlib import Path

import numpy as np
import pytest

from benchmark.data.builtin import fetch
from benchmark.data.builtin.cards import all_cards, find_card
from benchmark.data.cache import Cache
from benchmark.data.download import Downloader
from support import SHARED, needs_shared


@pytest.mark.parametrize(
    "name",
    ["concrete", "abalone", "energy-heating", "energy-cooling", "ripley-sim", "synthetic-1d"],
)
def test_bundled_and_generated_data_need_no_cache(name):
    found = find_card(name)
    assert fetch.load(found, Downloader()).X.shape == (found.rows, found.features)
    assert not Cache().root.exists()


@pytest.mark.parametrize("name", [c.name for c in all_cards().values() if c.fingerprint])
def test_real_files_pass_their_cards(mirror, name):
    assert fetch.load(find_card(name), Downloader()).info.verified


@needs_shared
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("concrete", "samples/concrete_data.csv"),
        ("abalone", "mirror/abalone"),
        ("space-ga", "samples/space_ga.arff"),
        ("energy-cooling", "mirror/ENB2012_data.xlsx"),
    ],
)
def test_every_source_of_a_dataset_passes_the_same_check(name, file):
    assert fetch.add(find_card(name), [SHARED / file])[0].info.verified


@needs_shared
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("energy-heating", "mirror/ENB2012_data.xlsx"),
        ("energy-cooling", "mirror/energy+efficiency.zip"),
        ("breast-cancer", "samples/ida_partial.mat"),
        ("diabetis", "samples/ida_partial.mat"),
        ("thyroid", "samples/ida_partial.mat"),
    ],
)
def test_a_bundled_file_has_exactly_the_values_of_its_origin(name, file):
    bundled = fetch.load(find_card(name), Downloader())
    assert bundled.info.source.startswith("bundled")
    assert bundled.info.digest == fetch.add(find_card(name), [SHARED / file])[0].info.digest


@needs_shared
def test_the_ct_card_reads_the_real_layout():
    head = replace(find_card("ct-slices"), rows=200)
    file = SHARED / "samples/ct_slices_head.csv"
    dataset, values = fetch.add(head, [file])[0], np.loadtxt(file, delimiter=",", skiprows=1)
    assert np.array_equal(dataset.X, values[:, :385])
    assert np.array_equal(dataset.y, values[:, 385])


@needs_shared
def test_the_msd_card_reads_the_real_layout():
    head = replace(find_card("msd"), rows=1176, train_rows=1000)
    file = SHARED / "samples/msd_head.csv"
    with zipfile.ZipFile("msd.zip", "w") as archive:
        archive.write(file, "YearPredictionMSD.txt")
    dataset = fetch.add(head, [Path("msd.zip")])[0]
    assert np.array_equal(np.column_stack([dataset.y, dataset.X]), np.loadtxt(file, delimiter=","))
    ((train, test),) = dataset.splits
    assert (list(train), list(test)) == (list(range(1000)), list(range(1000, 1176)))


@pytest.mark.parametrize("name", ["uci-boston", "uci-naval", "uci-yacht"])
def test_files_that_share_a_name_upstream_have_their_own_in_a_mirror(mirror, name):
    dataset = fetch.load(find_card(name), Downloader())
    values, width = np.loadtxt(SHARED / f"mirror/{name}.txt"), dataset.info.features
    assert np.array_equal(np.column_stack([dataset.X, dataset.y]), values[:, : width + 1])
