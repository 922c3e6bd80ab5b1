"""The figures of a table row, and which rows may be set against each other."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from benchmark.metrics import Metric
from benchmark.names import replace_surrogates
from benchmark.study.scoring import Sample


class Summary(NamedTuple):
    """A trial with no score is counted, never averaged. `blank` is why one that ran has none."""

    rounds_ok: int
    rounds_failed: int
    train_mean: float
    test_mean: float
    test_sd: float
    test_min: float
    test_max: float
    fit_seconds: float
    size_mean: float
    size_sd: float
    rounds_blank: int
    first_error: str
    blank: str
    remarks: dict[str, int]
    choices: dict[str, tuple[Any, int]]


def summarise(sample: Sample, metric: Metric) -> Summary:
    trials, scores = sample.trials, sample.scores[metric.name]
    errors, blanks = (
        trials["error"][trials["status"] != "ok"],
        scores["blank"][scores["blank"] != ""],
    )
    test, size = scores["test"], trials["model_size"]
    return Summary(
        len(trials) - len(errors), len(errors),
        scores["train"].mean(), test.mean(), test.std(), test.min(), test.max(),
        trials["fit_seconds"].mean(), size.mean(), size.std(),
        len(blanks), next(iter(errors), ""), next(iter(blanks), ""),
        dict(Counter(filter(None, trials["remark"].tolist()))), _choices(trials["chosen"].tolist()),
    )  # fmt: skip


def _choices(chosen: list[str]) -> dict[str, tuple[Any, int]]:
    """For each parameter that was searched, its commonest value and how often that won."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for text, times in Counter(filter(None, chosen)).items():
        for key, value in replace_surrogates(json.loads(text)).items():
            counts[key][json.dumps(value)] += times
    commonest = ((key, *found.most_common(1)[0]) for key, found in counts.items())
    return {key: (json.loads(value), times) for key, value, times in commonest}


def by_split(values: pd.Series, sample: Sample, one_split: bool) -> pd.Series:
    """A mean over the seeds of each split that has a value, by round."""
    rounds = sample.trials["round"]
    return values.groupby(0 * rounds if one_split else rounds).mean().dropna()


def comparable_means(splits: Mapping[str, pd.Series]) -> pd.Series:
    """The mean of each method that has a score on every split on which any has one.

    Splits that a method fails on tend to be the hard ones, so its mean is comparable to no other.
    """
    table = pd.DataFrame(splits)
    return table.dropna(axis="columns").mean().dropna()
