"""The results as DataFrames, and as CSV that is safe to open in a spreadsheet."""

import math
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmark.analysis.comparisons import TESTS
from benchmark.analysis.findings import CaseFindings, Findings
from benchmark.analysis.leaderboard import against_quoted
from benchmark.metrics import METRICS, Metric
from benchmark.report import wording
from benchmark.study.record import ForTable, ForVerdict

# A negative number is no formula.
_FORMULA = re.compile(r"(?!-[\d.,]+([eE][-+]?\d+)?\Z)(\s*[-=+@]|[\t\r])")

# fmt: off
SCORE_COLUMNS = [
    "dataset", "method", "variant", "splits", "round", "seed", "metric", "train_score",
    "test_score",
]
TRIAL_COLUMNS = [
    *SCORE_COLUMNS[:6], "status", *SCORE_COLUMNS[6:], "fit_seconds", "model_size", "params", "error"
]
SUMMARY_COLUMNS = [
    "paper", "dataset", "method", "variant", "splits", "metric", "rounds_ok", "rounds_failed",
    "train_mean", "test_mean", "test_sd", "test_min", "test_max", "fit_seconds",
    "size_mean", "size_sd", "published", "params", "note",
]
VERDICT_COLUMNS = [
    "paper", "dataset", "method", "published", "ours", "low", "high", "verdict",
    "split_sd", "seed_sd", "note", "metric", "explanation",
    "train_published", "train_ours", "train_agrees", "size_published", "size_ours", "size_agrees",
]
VARIANT_COLUMNS = [
    "paper", "dataset", "method", "variant", "published", "ours", "low", "high", "verdict", "metric"
]
COMPARISON_COLUMNS = [
    "paper", "dataset", "method", "rival", "splits", "difference", "p", "p_holm",
    "metric", "low", "high", "wins", "losses", "test",
]
# fmt: on


def trials_sheet(findings: Findings) -> pd.DataFrame:
    """The fits behind the tables and verdicts, and one `skipped` line for each row not run."""
    fits = [fit for case in findings.tabled() for fit in _fits(case, case.lead)]
    skipped = [
        {
            "dataset": case.record.data.name,
            "method": entry.method,
            "variant": entry.full_variant,
            "splits": case.record.design.name,
            "status": "failed" if entry.failed else "skipped",
            "metric": case.lead.column,
            "params": "",
            "error": reason,
        }
        for case in findings.tabled()
        for entry in case.record.entries
        if (reason := case.record.missing or entry.skipped) and not entry.quoted
    ]
    return _joined([*fits, pd.DataFrame(skipped)], TRIAL_COLUMNS)


def scores_sheet(findings: Findings) -> pd.DataFrame:
    cases = findings.tabled()
    fits = [fit for case in cases for metric in case.scored.metrics for fit in _fits(case, metric)]
    return _joined(fits, SCORE_COLUMNS)


def _fits(case: CaseFindings, metric: Metric) -> Iterator[pd.DataFrame]:
    designs = {ForTable(): case.record.design, ForVerdict(): case.record.paired}
    for entry in case.scored.entries:
        for purpose, sample in entry.samples.items():
            if purpose in designs:
                trials = sample.on(metric)
                further = f"{entry.record.full_variant}, further seed".removeprefix(", ")
                yield trials.assign(
                    dataset=case.record.data.name,
                    method=entry.record.method,
                    variant=(trials["repeat"] > 0).map(
                        {False: entry.record.full_variant, True: further}
                    ),
                    splits=designs[purpose].name,
                    metric=metric.column,
                ).rename(columns={"train": "train_score", "test": "test_score"})


def _joined(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    sheet = pd.concat([*frames, pd.DataFrame()], ignore_index=True).reindex(columns=columns)
    return sheet.astype({"round": "Int64", "seed": "Int64"})


def summary_sheet(findings: Findings) -> pd.DataFrame:
    rows = []
    for case in findings.tabled():
        record = case.record
        about = [f"not run: {record.missing}" * bool(record.missing), wording.provenance(record)]
        for metric in case.scored.metrics:
            for entry in record.entries:
                found = case.summary(entry, metric)
                notes = [
                    *wording.row_notes(case, entry, metric),
                    wording.blank_note(case, entry, metric),
                ]
                printed = (p.test for p in entry.printed if p.metric == metric.name)
                rows.append(
                    _place(case, metric)
                    | (found._asdict() if found else {"rounds_ok": 0, "rounds_failed": 0})
                    | {
                        "method": entry.method,
                        "variant": entry.full_variant,
                        "splits": (record.paired if entry.variant else record.design).name,
                        "published": next(printed, math.nan),
                        "params": wording.parameters(case, entry),
                        "note": "; ".join(filter(None, [*about, *notes])),
                    }
                )
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)


def verdict_sheet(findings: Findings) -> pd.DataFrame:
    rows = []
    for case in findings.tabled():
        for item in case.judged:
            _, entry, printed, (verdict, interval, reason), *_ = item
            metric = METRICS[printed.metric]
            found = case.summary(entry, metric) if metric in case.standings else None
            row = _place(case, metric) | {
                "method": entry.method,
                "published": printed.test,
                "ours": found.test_mean if found else math.nan,
                "verdict": verdict,
                "explanation": wording.explanation(item),
                "note": "; ".join(filter(None, [reason, wording.provenance(case.record)])),
            }
            for name, check in item.checks.items():
                row |= zip(
                    (f"{name}_{end}" for end in ("published", "ours", "agrees")), check, strict=True
                )
            if interval:
                row |= interval._asdict()
                row |= {"ours": interval.centre, "low": interval.low, "high": interval.high}
            rows.append(row)
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def variant_sheet(findings: Findings) -> pd.DataFrame:
    rows = [
        _place(case, METRICS[item.printed.metric])
        | {"method": item.entry.method, "variant": variant.name, "published": item.printed.test}
        | {"ours": interval and interval.centre, "low": low, "high": high, "verdict": verdict}
        for case in findings.tabled()
        for item in case.judged
        for variant, (verdict, interval, _), _, _, low, high in item.variants
    ]
    return pd.DataFrame(rows, columns=VARIANT_COLUMNS)


def comparison_sheet(findings: Findings) -> pd.DataFrame:
    rows = [
        _place(case, metric)
        | pair._asdict()
        | pair.found._asdict()
        | {"test": TESTS[case.record.paired.pairing]}
        for case in findings.tabled()
        for metric, standing in case.standings.items()
        for pair in standing.pairs
    ]
    rows += [
        _place(case, metric)
        | {"method": ours.method, "rival": quoted.method, "test": "unpaired, against a quoted row"}
        | {"difference": difference, "low": difference - reach, "high": difference + reach}
        for case in findings.tabled()
        for ours, quoted, metric, difference, reach in against_quoted(case)
    ]
    counts = dict.fromkeys(["splits", "wins", "losses"], "Int64")
    return pd.DataFrame(rows, columns=COMPARISON_COLUMNS).astype(counts)


def _place(case: CaseFindings, metric: Metric) -> dict[str, Any]:
    return {"paper": case.record.paper, "dataset": case.record.data.name, "metric": metric.column}


def as_csv(sheet: pd.DataFrame) -> bytes:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    guarded = sheet.set_axis([_guarded(name) for name in sheet.columns], axis="columns")
    for i, (_, column) in enumerate(sheet.items()):
        if not pd.api.types.is_numeric_dtype(column):
            changes = {text: new for text in column.unique() if (new := _guarded(text)) is not text}
            if changes:
                guarded.isetitem(i, column.astype(object).replace(changes))
    return guarded.to_csv(index=False, lineterminator="\n").encode()


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
