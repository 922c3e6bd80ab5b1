"""What the programs that race the estimators share. Import it before numpy."""

import argparse
import os
import time

# The libraries size their thread pools when they load.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from tabulate import tabulate


def options(description, random):
    """The generator, and how many shapes to draw with it, from the command line."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="seeds the data and random shapes")
    parser.add_argument("--random", type=int, default=random, metavar="N", help="random shapes")
    arguments = parser.parse_args()
    return np.random.default_rng(arguments.seed), arguments.random


def log_uniform(low, high, rng):
    return round(low * (high / low) ** rng.random())


def draw_data(n_rows, n_features, rng):
    X = rng.normal(size=(n_rows, n_features))
    return X, np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=n_rows)


def least_seconds(*functions, budget=1.0):
    """Each one's shortest CPU time, called in turn at least twice and until `budget` is spent."""
    times = []
    while len(times) < 2 or np.sum(times) < budget:
        times.append([])
        for function in functions:
            start = time.process_time()
            function()
            times[-1].append(time.process_time() - start)
    return np.min(times, axis=0)


def against(peer, ours):
    """Cells for both times in milliseconds, and their ratio."""
    theirs, mine = least_seconds(peer, ours)
    return f"{1e3 * theirs:,.1f}", f"{1e3 * mine:,.1f}", f"{theirs / mine:.1f}"


def print_table(headers, rows, labels=1):
    """As Markdown, with the figures after the first `labels` columns aligned right."""
    alignment = ["left"] * labels + ["right"] * (len(headers) - labels)
    print(tabulate(rows, headers, "pipe", disable_numparse=True, colalign=alignment), end="\n\n")
