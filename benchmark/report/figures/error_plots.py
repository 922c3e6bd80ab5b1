"""What the figures of a comparison's errors show, from the stored predictions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmark.analysis.findings import CaseFindings
from benchmark.data.dataset import Array
from benchmark.study.scoring import SEEN_ROWS, ScoredEntry

LEADERS = 3
CALIBRATION_BINS = 10
MOST_CLASSES = 12


def leaders(case: CaseFindings) -> Iterator[tuple[str, str, Any]]:
    """A panel for each of the leading methods, with its first rounds' test rows pooled."""
    gains = case.lead.sign * case.standings[case.lead].means
    entries = {e.record.method: e for e in case.scored.entries if e.seen and not e.record.variant}
    for method in gains.sort_values(ascending=False, kind="stable").index[:LEADERS]:
        if entry := entries.get(method):
            content = _classes(case, entry) if case.record.data.classes else _amounts(entry)
            yield entry.record.label, case.record.data.target or "target", content


def _amounts(entry: ScoredEntry) -> dict[str, Array]:
    truth = np.concatenate([test.test_truth for test in entry.seen])
    values = np.concatenate([test.test.values for test in entry.seen])
    step = max(1, len(truth) // SEEN_ROWS)
    return {"truth": truth[::step], "values": values[::step]}


def _classes(case: CaseFindings, entry: ScoredEntry) -> dict[str, Any]:
    """With more classes, ROC is of each against the rest, and calibration of the likeliest."""
    truth = np.concatenate([test.test_truth for test in entry.seen])
    values = np.concatenate([test.test.values for test in entry.seen])
    count = max(case.record.data.classes, truth.max() + 1, values.max() + 1)
    labels = case.record.data.labels or [f"class {i}" for i in range(count)]
    confusion = np.bincount(truth * count + values, minlength=count * count).reshape(count, count)
    shown = np.sort(np.argsort(-confusion.sum(axis=1), kind="stable")[:MOST_CLASSES])
    content: dict[str, Any] = {"confusion": confusion[np.ix_(shown, shown)]}
    content["labels"] = [labels[i] for i in shown]
    scores = [found for test in entry.seen if (found := test.test.get("scores")) is not None]
    if len(scores) < len(entry.seen) or len({found.shape[1] for found in scores}) > 1:
        return content
    pooled = np.concatenate(scores)
    columns = {1: -1} if count == 2 else {c: c for c in shown[:6]}
    content["roc"] = {labels[c]: _roc(truth == c, pooled[:, at]) for c, at in columns.items()}
    if all(test.test.probabilities is not None for test in entry.seen):
        said, right = pooled[:, -1], truth == 1
        if count > 2:
            said, right = pooled.max(axis=1), truth == pooled.argmax(axis=1)
        bins = np.array_split(np.argsort(said, kind="stable"), min(CALIBRATION_BINS, len(said)))
        content["calibration"] = np.array([(said[b].mean(), right[b].mean()) for b in bins]).T
        content["event"] = labels[1] if count == 2 else "the likeliest class"
    return content


def _roc(positive: Array, scores: Array) -> Array:
    """False and true positive rates, at no more than about 200 thresholds."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(scores[order]), 1))
    ends = np.append(ends[:-1][:: max(1, len(ends) // 200)], ends[-1])
    rates = [np.cumsum(side[order])[ends] / max(side.sum(), 1) for side in (~positive, positive)]
    return np.insert(rates, 0, 0, axis=1)
