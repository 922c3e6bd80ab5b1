"""Time and memory at the sizes of MSD and CT slices, on generated files of the same format.

The files go through the real download, parse and trial code. Their scores mean nothing, so none
is printed or kept. With the paper's settings this takes about 90 minutes on one core.
"""

import argparse
import functools
import hashlib
import http.server
import multiprocessing
import os
import resource
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from copy import replace
from pathlib import Path

for library in ("OMP", "OPENBLAS"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmark import units
from benchmark.data.builtin import fetch
from benchmark.data.builtin.cards import Source, all_cards, find_card
from benchmark.data.download import Downloader
from benchmark.engine.fitting import run_trial
from benchmark.study.request import Request
from benchmark.study.resolve import resolve

MEMORY = 8e9


def generate(card, file):
    """Correlated features and a smooth target, on the real files' scales."""
    random = np.random.default_rng(0)
    latent = random.normal(size=(card.rows, 12))
    X = latent @ random.normal(size=(12, card.features)) / 3
    X += random.normal(size=X.shape)
    signal = np.tanh(latent[:, 0] + latent[:, 1] * latent[:, 2])
    if card.group is None:
        years = (1998 + 8 * signal + 9 * random.normal(size=card.rows)).round()
        columns = {"year": years} | {str(i): x for i, x in enumerate((200 * X).round(5).T)}
    else:
        values = np.clip(X[:, 1:] / 3, -0.25, 1).round(6).T
        columns = {"patientId": np.sort(random.integers(97, size=card.rows))}
        columns |= {f"value{i}": x for i, x in enumerate(values)}
        columns["reference"] = (47 + 30 * signal + random.normal(size=card.rows)).round(6)
    options = csv.WriteOptions(include_header=card.group is not None)
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(card.member, "w") as member,
    ):
        csv.write_csv(pa.table(columns), member, options)


def peak_memory():
    return units.gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def load(card):
    started = time.perf_counter()
    fetch.load(card, Downloader(offline=False))
    return f"{time.perf_counter() - started:.1f} |  | {peak_memory()}"


def fit(card, name, params, share):
    all_cards()[card.name] = card
    request = Request(datasets=((None, card.name),), methods=((None, name),))
    case = resolve(request, Downloader())[0].within(MEMORY)
    entry = case.entries[0].but(params, train_share=case.entries[0].train_share * share)
    outcome = run_trial(trial := case.trial(entry, case.resampling, 0))
    if outcome.status != "ok":
        return outcome.error
    estimate = f"{trial.seconds:.0f} s, {units.gigabytes(trial.memory)}"
    return f"{outcome.fit_seconds:.1f} | {estimate} | {peak_memory()}"


def alone(function, *arguments):
    """In a new process, so that the peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(card, methods, trees, report):
    report("download and parse", alone(load, card))
    report("open from the cache", alone(load, card))
    for name in methods:
        if name == "svr":
            for share in (0.025, 0.05, 0.1) if card.group is None else (0.25, 0.5):
                report(f"svr, {share:.1%} of its rows", alone(fit, card, name, {}, share))
        elif name == "rf" and trees:
            report(f"rf, {trees} trees", alone(fit, card, name, {"n_estimators": trees}, 1))
        else:
            report(name, alone(fit, card, name, {}, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["msd", "ct-slices"])
    parser.add_argument("--methods", nargs="*", default=["lpbn", "nn", "rbf", "elm", "rf", "svr"])
    parser.add_argument("--trees", type=int, help="a smaller forest than the paper's")
    arguments = parser.parse_args()
    print(
        "| Size of | Step | Seconds | Estimate | Peak memory |\n| --- | --- | ---: | ---: | ---: |"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"BENCH_DATA": f"{folder}/cache", "BENCH_MIRROR": "", "NO_PROXY": "127.0.0.1"}
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in arguments.datasets:
            card, file = find_card(name), Path(folder, f"{name}.zip")
            alone(generate, card, file)
            address = f"http://127.0.0.1:{server.server_port}/{file.name}"
            with file.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
            card = replace(card, sources=(Source(urls=(address,), sha256=digest),))

            def report(step, figures, name=name):
                print(f"| {name} | {step} | {figures} |", flush=True)

            measure(card, arguments.methods, arguments.trees, report)


if __name__ == "__main__":
    main()
