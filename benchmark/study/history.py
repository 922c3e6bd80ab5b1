"""Saving a run's record in the store, and reading records of any format."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import replace
from typing import Any

import msgspec
import pandas as pd

from benchmark.data.dataset import DatasetInfo
from benchmark.engine.store import Store
from benchmark.errors import StoreError
from benchmark.metrics import default_metric
from benchmark.names import counted, replace_surrogates
from benchmark.papers.schema import Paper
from benchmark.study import record
from benchmark.study.plan import obstacle_to_verdicts
from benchmark.study.record import CaseRecord, Design, EntryRecord, Run, Series


def save_run(store: Store, run: Run) -> None:
    content = msgspec.json.encode(replace_surrogates(msgspec.to_builtins(run)))
    store.save_record(zlib.compress(content, level=1))


def last_run(store: Store, tried: Collection[str]) -> tuple[Run, bool]:
    """The latest run whose trials were all `tried`, or else the latest; and if it is the latest."""
    latest = None
    for run in _runs(store):
        if all(key in tried for key in run.trial_keys()):
            return run, latest is None
        latest = latest or run
    if latest is None:
        raise StoreError("The store holds no run to report; repeat the command that made it.")
    return latest, True


def with_packages(run: Run, outcomes: pd.DataFrame, store: Store) -> Run:
    """Its manifest with the packages that users' methods loaded, which only running them shows."""
    if not (loads := store.loads()):
        return run
    used = outcomes["loaded"].reindex([*run.trial_keys()]).dropna().unique()
    packages = {name: found for one in sorted(used) for name, found in loads[one].packages.items()}
    return replace(run, manifest=run.manifest | {"versions": run.manifest["versions"] | packages})


def _runs(store: Store) -> Iterator[Run]:
    for version, content in store.records():
        try:
            text = zlib.decompress(content)
            if version == 1:
                yield _from_format_1(msgspec.json.decode(text))
            else:
                yield msgspec.json.decode(text, type=Run)
        except (zlib.error, msgspec.DecodeError) as error:
            raise sqlite3.DatabaseError(f"a run's record is unreadable: {error}") from error


def _from_format_1(old: dict[str, Any]) -> Run:
    """It listed tables as `blocks` of `cells`, and every trial in one list of `slots`."""
    own = ("own regression", "own classification")  # these stood for users' data
    papers = {p["name"]: msgspec.convert(p, Paper) for p in old["papers"] if p["name"] not in own}
    if not old["whole_papers"]:
        papers = {name: replace(p, claims=()) for name, p in papers.items()}
    series: dict[tuple[str, str], dict[tuple[str, str], dict[record.Purpose, Series]]]
    series = defaultdict(lambda: defaultdict(dict))
    for key, paper, dataset, method, variant, role, _, *numbers in old["slots"]:
        purpose = _purpose(role, variant)
        found = series[paper, dataset][method, variant if role == "table" else ""]
        one = found.setdefault(purpose, Series(purpose, [], [], [], []))
        for column, value in zip(msgspec.structs.astuple(one)[1:], [key, *numbers], strict=True):
            column.append(value)
    blocks = {(block["paper"], block["data"]["name"]): block for block in old["blocks"]}
    labels = {
        c["method"]: c["label"] for b in old["blocks"] for c in b["cells"] if not c["variant"]
    }
    for paper, dataset in sorted(series.keys() - blocks.keys()):  # in a figure, and in no table
        blocks[paper, dataset] = {
            "data": next(info for info in old["data"] if info["name"] == dataset),
            "cells": [{"method": m, "label": labels.get(m, m)} for m, _ in series[paper, dataset]],
        }
    seed = old["manifest"].get("seed")
    cases = (
        _case(block, papers.get(place[0]), series[place], seed) for place, block in blocks.items()
    )
    return Run(papers=tuple(papers.values()), cases=tuple(cases), manifest=old["manifest"])


def _purpose(role: str, variant: str) -> record.Purpose:
    if role == "figure":
        name, _, panel = variant.rpartition("/")
        return record.ForFigure(name, int(panel))
    if role == "claim":
        return record.ForClaim(int(variant))
    return record.ForTable() if role == "table" else record.ForVerdict()


def _case(
    block: dict[str, Any],
    paper: Paper | None,
    series: dict[tuple[str, str], dict[record.Purpose, Series]],
    seed: object,
) -> CaseRecord:
    info, rounds = msgspec.convert(block["data"], DatasetInfo), block.get("rounds", 1)
    one_split, realisations = block.get("one_split"), block.get("realisations", 0)
    design = Design(
        name=block.get("splits", "fixed"),
        summary=counted(rounds, "round" if one_split or realisations else "fresh split")
        + " on one split" * bool(one_split),
        pairing="rows" if one_split else "overlapping",
        rounds=rounds,
        train_rows=block.get("train_rows", 0),
        test_rows=block.get("test_rows", 0),
        fingerprint=f"format 1, {block.get('splits')}, seed {seed}.",
        known_rows=block.get("official_split", False),
        originals=realisations if realisations or block.get("redrawn") else None,
    )
    evidence = None
    if paper and one_split and any(record.ForVerdict() in found for found in series.values()):
        splits = paper.verdicts.splits
        evidence = replace(design,
            name="fresh", summary=counted(splits, "fresh split"), pairing="overlapping",
            rounds=splits, known_rows=False,
        )  # fmt: skip
    case = CaseRecord(
        data=info,
        design=design,
        metrics=(default_metric(info.task).name,),
        entries=(),
        paper=paper.name if paper else "",
        evidence=evidence,
        printed_rounds=(paper.dataset(info.name).rounds or paper.protocol.rounds)
        if paper
        else None,
        printed_over_seeds=bool(paper and paper.verdicts.printed_as == "mean-over-seeds"),
        in_tables="rounds" in block,
        missing=block.get("missing", ""),
    )
    entries = []
    for cell in block["cells"]:
        found = series[cell["method"], variant := cell.get("variant", "")]
        changed, untried = cell.get("changed", False), record.ForVerdict() not in found
        entries.append(
            replace(
                msgspec.convert(
                    cell | {"printed": (), "label": cell["label"].removesuffix(f", {variant}")},
                    EntryRecord,
                ),
                printed=paper.printed(info.name, cell["method"]) if paper else (),
                obstacle=obstacle_to_verdicts(paper, case, changed, tuned=untried and not variant)
                if paper
                else "",
                notes=(*cell.get("notes", ()), *[record.CHANGED] * changed),
                series=tuple(found.values()),
                repeatable=not any(seed for one in found.values() for seed in one.seeds),
            )
        )
    return replace(case, entries=tuple(entries))
