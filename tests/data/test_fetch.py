import hashlib
import io
import multiprocessing
import socket
import zipfile
from copy import replace

import numpy as np
import pytest
import requests
from scipy.io import savemat

from benchmark.data.builtin import fetch
from benchmark.data.builtin.audit import audit
from benchmark.data.builtin.cards import Card, Source, find_card
from benchmark.data.builtin.parse import fingerprint
from benchmark.data.cache import Cache
from benchmark.data.download import Downloader
from benchmark.errors import DataError, DataUnavailableError
from data.openml_replies import serve_dataset
from data.own_files import online

VALUES = np.random.default_rng(0).normal(size=(50, 3)).round(6)


def as_csv(values):
    return "".join(",".join(map(str, row)) + "\n" for row in values).encode()


GOOD = as_csv(VALUES)


def card(*sources):
    return Card(
        name="toy", title="Toy", task="regression", paper="lpbn2015", rows=50, features=2,
        collection="", credit="", licence="", fingerprint=fingerprint(VALUES).tolist(),
        sources=tuple(s if isinstance(s, Source) else Source(urls=(s,)) for s in sources),
    )  # fmt: skip


FAULTS = {
    "404": (404, "HTTP 404"),
    "busy": (503, "HTTP 503 Service Unavailable, in 3 attempts"),
    "cut": (("cut", GOOD), "closed before the file ended"),
    "cut without a length": (("unsized", GOOD), "row"),
    "stalled in the body": (("stall", GOOD), "stalled"),
    "stalled before it": (("silent", GOOD), "stalled"),
    "too large": (("huge", GOOD), "larger than the limit"),
    "error page": (b"\n<!DOCTYPE html><html>Sorry</html>", "web page"),
    "empty": (b"", "empty"),
    "changed value": (as_csv(VALUES + np.eye(50, 3) * 0.01), "differ from the published"),
    "reordered": (as_csv(VALUES[::-1]), "row order"),
}


@pytest.mark.parametrize(("reply", "said"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_source_is_named_never_cached_and_passed_over(server, reply, said):
    server.routes = {"/bad/toy.csv": [reply], "/good/toy.csv": [GOOD]}
    bad, good = f"{server.url}/bad/toy.csv", f"{server.url}/good/toy.csv"
    with pytest.raises(DataError) as refusal:
        fetch.load(card(bad), online())
    assert said in str(refusal.value).partition(f"{bad}: ")[2].splitlines()[0]
    assert f"Put toy.csv in {Cache().files}" in str(refusal.value)
    assert [p for p in Cache().root.rglob("*") if p.is_file() and p.suffix != ".lock"] == []

    dataset = fetch.load(card(bad, good), online())
    assert dataset.info.source == good
    assert np.array_equal(np.column_stack([dataset.X, dataset.y]), VALUES)


def test_a_passing_fault_is_retried_and_the_cache_then_serves(server):
    server.routes = {"/toy.csv": [503, ("cut", GOOD), GOOD]}
    first = fetch.load(card(f"{server.url}/toy.csv"), online())
    again = fetch.load(card(f"{server.url}/toy.csv"), online())
    assert len(server.requests) == 3
    assert again.info.digest == first.info.digest


def test_a_pinned_hash_refuses_other_bytes(server):
    server.routes = {"/toy.csv": [GOOD + b"\n"]}
    pinned = Source(urls=(f"{server.url}/toy.csv",), sha256=hashlib.sha256(GOOD).hexdigest())
    with pytest.raises(DataError, match="SHA-256"):
        fetch.load(card(pinned), online())


def test_an_unreachable_host_is_tried_once(server, monkeypatch):
    calls, get = [], requests.Session.get
    monkeypatch.setattr(requests.Session, "get", lambda *a, **kw: calls.append(a) or get(*a, **kw))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host, downloader = f"http://127.0.0.1:{deaf.getsockname()[1]}", online()
        for _ in range(2):
            with pytest.raises(DataUnavailableError, match="cannot be reached"):
                fetch.load(card(f"{host}/a.csv", f"{host}/b.csv"), downloader)
    assert len(calls) == 1


def test_offline_uses_a_mirror_folder_but_no_server(server, tmp_path, monkeypatch):
    toy = card(f"{server.url}/toy.csv")
    monkeypatch.setenv("BENCH_MIRROR", server.url)
    with pytest.raises(DataUnavailableError, match="offline"):
        fetch.load(toy, Downloader())
    (tmp_path / "toy.csv").write_bytes(GOOD)
    monkeypatch.setenv("BENCH_MIRROR", str(tmp_path))
    assert fetch.load(toy, Downloader()).info.source == "mirror file toy.csv"
    assert server.requests == []
    assert (tmp_path / "toy.csv").exists()


def test_a_mirror_address_comes_before_upstream(server, monkeypatch):
    server.routes = {"/mirror/toy.csv": [GOOD]}
    monkeypatch.setenv("BENCH_MIRROR", f"{server.url}/mirror/")
    fetch.load(card(f"{server.url}/toy.csv"), online())
    assert server.requests == ["/mirror/toy.csv"]


def test_a_file_put_by_hand_is_used():
    Cache().files.mkdir(parents=True)
    (Cache().files / "toy.csv").write_bytes(GOOD)
    assert len(fetch.load(card("http://127.0.0.1/toy.csv"), Downloader()).y) == 50


@pytest.mark.parametrize("part", ["y.npy", "info.json"])
def test_a_damaged_cache_is_rebuilt(server, part):
    server.routes = {"/toy.csv": [GOOD]}
    toy = card(f"{server.url}/toy.csv")
    file = fetch.load(toy, online()).folder / part
    file.write_bytes(file.read_bytes()[:-8] + bytes(8))
    assert np.array_equal(fetch.load(toy, online()).y, VALUES[:, 2])


def test_a_zip_member_is_read_in_place(server):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("README", "about")
        archive.writestr("toy.txt", as_csv(np.roll(VALUES, 1, axis=1)))
    server.routes = {"/toy.zip": [stream.getvalue()]}
    toy = replace(card(f"{server.url}/toy.zip"), member="toy.txt", target=0)
    assert np.array_equal(fetch.load(toy, online()).y, VALUES[:, 2])


def test_two_processes_download_once(server):
    server.routes = {"/toy.csv": [GOOD]}
    arguments = card(f"{server.url}/toy.csv"), online()
    context = multiprocessing.get_context("spawn")
    processes = [context.Process(target=fetch.load, args=arguments) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert server.requests == ["/toy.csv"]


def serve_openml(server):
    header = "@relation toy\n" + "".join(f"@attribute {name} real\n" for name in "tab") + "@data\n"
    serve_dataset(server, header.encode() + as_csv(np.roll(VALUES, 1, axis=1)))


def second_hand(*sources):
    return replace(card(*sources), second_hand=True)


def test_openml_is_a_further_source_and_wins_over_a_file_that_differs(server):
    server.routes = {"/toy.csv": [as_csv(VALUES[::-1])]}
    serve_openml(server)
    toy = second_hand(f"{server.url}/toy.csv", Source(openml=7, target=0))
    assert fetch.load(toy, online(10)).info.source == "OpenML 7"


def test_the_publishers_file_overrules_a_second_hand_fingerprint_and_is_labelled(server):
    server.routes = {"/toy.csv": [as_csv(VALUES[::-1])]}
    toy = second_hand(f"{server.url}/toy.csv", Source(openml=7, target=0))
    edited = replace(toy, title="Parsed again, offline")
    for dataset in (fetch.load(toy, online()), fetch.load(edited, Downloader())):
        assert np.array_equal(dataset.y, VALUES[::-1, 2])
        assert not dataset.info.verified
        assert "differ" in dataset.info.warnings[0]
    assert fetch.status(edited) == "cached, differs from the fingerprint"


@pytest.mark.parametrize("values", [VALUES[1:], np.hstack([VALUES, VALUES])])
def test_neither_a_mirror_nor_another_shape_overrules_it(server, monkeypatch, values):
    server.routes = {"/toy.csv": [as_csv(values)], "/mirror/toy.csv": [as_csv(VALUES[::-1])]}
    monkeypatch.setenv("BENCH_MIRROR", f"{server.url}/mirror")
    with pytest.raises(DataError, match=r"(?s)row order.*expected 50 rows"):
        fetch.load(second_hand(f"{server.url}/toy.csv"), online())


def test_the_audit_tries_every_address_and_fetches_a_shared_file_once(server, capsys):
    server.routes = {"/a/toy.csv": [GOOD], "/c/toy.csv": [as_csv(VALUES[::-1])]}
    serve_openml(server)
    toy = second_hand(*(f"{server.url}/{x}/toy.csv" for x in "abc"), Source(openml=7, target=0))
    assert audit([toy, replace(toy, name="twin")], online(10)) == 4
    verdicts = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["ok", "FAILED", "FAILED", "ok"] * 2
    assert server.requests.count("/a/toy.csv") == 1


def test_add_takes_realisations_as_an_unverified_copy(tmp_path):
    order = np.arange(1, 216.0)[None]
    struct = {"x": np.ones((215, 5)), "t": np.resize([1, -1], (215, 1))}
    savemat("part.mat", {"thyroid": struct | {"train": order[:, :140], "test": order[:, 140:]}})
    (added,) = fetch.add(find_card("thyroid"), [tmp_path / "part.mat"])
    assert added.arrays["train"][0, 0] == 0
    assert fetch.status(find_card("thyroid")) == "unverified local copy, 1 of 100 realisations"
    with pytest.raises(DataError, match="no set named heart"):
        fetch.add(find_card("heart"), [tmp_path / "part.mat"])


def test_the_partial_copy_serves_only_until_the_official_file_can_be_downloaded(server):
    order = np.tile(np.arange(1, 216.0), (100, 1))
    struct = {"x": np.ones((215, 5)), "t": np.resize([1, -1], (215, 1))}
    struct |= {"train": order[:, :140], "test": order[:, 140:]}
    savemat(stream := io.BytesIO(), {"thyroid": struct})
    official, url = stream.getvalue(), f"{server.url}/benchmarks.mat"
    source = Source(urls=(url,), sha256=hashlib.sha256(official).hexdigest())
    thyroid = replace(find_card("thyroid"), sources=(source,))
    for reply in (404, b"another file"):
        server.routes = {"/benchmarks.mat": [reply]}
        dataset = fetch.load(thyroid, online())
        assert (dataset.info.source, dataset.info.verified) == ("bundled partial copy", False)
        assert dataset.stored_splits == 20
        with pytest.raises(DataError, match="No source gave thyroid"):
            fetch.load(thyroid, online(), insist_on_verified=True)
    server.routes = {"/benchmarks.mat": [official]}
    for downloader in (online(), Downloader()):
        dataset = fetch.load(thyroid, downloader)
        assert (dataset.info.source, dataset.info.verified) == (url, True)
        assert dataset.stored_splits == 100


def test_add_refuses_other_values(tmp_path):
    (tmp_path / "mg").write_bytes(as_csv(np.random.default_rng(0).normal(size=(1385, 7))))
    with pytest.raises(DataError, match="differ from the published"):
        fetch.add(find_card("mg"), [tmp_path / "mg"])
