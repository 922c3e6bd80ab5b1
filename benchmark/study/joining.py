"""Several runs as one. Methods are paired only where the data and the splits are the same."""

from collections import defaultdict
from collections.abc import Mapping
from copy import replace
from pathlib import PurePath
from typing import NamedTuple

from benchmark.engine.store import Store
from benchmark.names import unused
from benchmark.study import history
from benchmark.study.record import CaseRecord, EntryRecord, ForClaim, ForTable, ForVerdict, Run

_APART = "Other data or other splits than those of {}, so the two are not paired."


class _Version(NamedTuple):
    """A method as one run had it. `files` are the digests of what it loaded."""

    source: str
    digest: str
    files: dict[str, str]

    def agrees_with(self, other: _Version) -> bool:
        shared = self.files.keys() & other.files.keys()
        return self.digest == other.digest and all(self.files[f] == other.files[f] for f in shared)


def join(sources: Mapping[str, Store], into: Store) -> None:
    """Copy each source's last run, and record them together. `sources` go by their names."""
    runs, versions = {}, defaultdict[tuple[str, str], list[_Version]](list)
    cases: list[CaseRecord] = []
    for source, store in sources.items():
        outcomes, loads = store.outcomes(), store.loads()
        runs[source] = run = history.last_run(store, set(outcomes.index.tolist()))[0]
        loaded = outcomes["loaded"].dropna().to_dict()
        # One key may stand for two results, if a package was edited between the runs.
        keys = {key: f"{key[:32]}{loaded.get(key, '')}" for key in run.trial_keys()}
        into.take_from(store, keys)
        for case in run.cases:
            entries = []
            for entry in case.entries:
                used = {loaded.get(key) for series in entry.series for key in series.keys} - {None}
                files = {_tail(f): d for one in sorted(used) for f, d in loads[one].files.items()}
                known = versions[case.data.task, entry.method]
                entries += _as_version(entry, _Version(source, entry.version, files), known, keys)
            _add(replace(case, entries=tuple(entries)), cases)
    by_claims = sorted(
        (p for run in runs.values() for p in run.papers), key=lambda p: len(p.claims)
    )
    manifests = {source: run.manifest for source, run in runs.items()}
    history.save_run(
        into,
        Run(
            papers=tuple({paper.name: paper for paper in by_claims}.values()),
            cases=tuple(_labelled(case, versions) for case in cases),
            manifest={"joined": manifests, "versions": {}},
        ),
    )


def _tail(path: str) -> str:
    """The part of a path that is the same on another machine."""
    return "/".join(PurePath(path).parts[-2:])


def _as_version(
    entry: EntryRecord, version: _Version, known: list[_Version], keys: Mapping[str, str]
) -> list[EntryRecord]:
    """A method's first version keeps its name and its printed scores; a later one gets neither."""
    series = tuple(replace(one, keys=[keys[key] for key in one.keys]) for one in entry.series)
    same = next((other for other in known if other.agrees_with(version)), None)
    if not (same or not entry.series):
        known.append(same := version)
    if not same or same is known[0]:
        return [replace(entry, series=series)]
    method, label = (f"{name} ({same.source})" for name in (entry.method, entry.label))
    return (
        []
        if entry.variant
        else [replace(entry, method=method, label=label, printed=(), series=series)]
    )


def _labelled(case: CaseRecord, versions: Mapping[tuple[str, str], list[_Version]]) -> CaseRecord:
    def labelled(entry: EntryRecord) -> EntryRecord:
        known = versions.get((case.data.task, entry.method), [])
        return (
            replace(entry, label=f"{entry.label} ({known[0].source})") if len(known) > 1 else entry
        )

    return replace(case, entries=tuple(map(labelled, case.entries)))


def _add(case: CaseRecord, cases: list[CaseRecord]) -> None:
    for i, other in enumerate(cases):
        if (other.paper, other.data.name) == (case.paper, case.data.name) and (
            other.missing or case.missing
        ):
            cases[i] = case if other.missing else other
            return
        if _is_alike(case, other):
            cases[i] = _merged(other, case)
            return
    name = unused(case.data.name, [other.data.name for other in cases if other.paper == case.paper])
    if name != case.data.name:
        title = case.data.title + name.removeprefix(case.data.name)
        notes = (*case.notes, _APART.format(case.data.name))
        case = replace(case, data=replace(case.data, name=name, title=title), notes=notes)
    cases.append(case)


def _is_alike(one: CaseRecord, other: CaseRecord) -> bool:
    shorter, longer = sorted((case.design.fingerprint for case in (one, other)), key=len)
    setting = [(c.data.digest, c.paper, c.target_scaling, c.design.pairing) for c in (one, other)]
    return setting[0] == setting[1] and longer.startswith(shorter)


def _merged(one: CaseRecord, other: CaseRecord) -> CaseRecord:
    """Of a row that both have, the one with more trials stays."""
    rows: dict[tuple[str, str], list[EntryRecord]] = defaultdict(list)
    for entry in (*one.entries, *other.entries):
        rows[entry.method, entry.full_variant].append(entry)
    merged = replace(
        one,
        design=max(one.design, other.design, key=lambda design: design.rounds),
        evidence=one.evidence or other.evidence,
        metrics=tuple(dict.fromkeys(one.metrics + other.metrics)),
        in_tables=one.in_tables or other.in_tables,
        entries=tuple(max(found, key=_trials) for found in rows.values()),
    )
    return merged if one.evidence and other.evidence else _drop_partial_evidence(merged)


def _drop_partial_evidence(case: CaseRecord) -> CaseRecord:
    """Return `case` without its verdicts' fresh splits if a row lacks them, so all can be paired.

    They stay if variants or claims rest on them.
    """
    purposes = [{type(series.purpose) for series in entry.series} for entry in case.entries]
    is_partial = any(ForTable in types and ForVerdict not in types for types in purposes)
    is_needed = any(ForClaim in types for types in purposes) or any(e.variant for e in case.entries)
    if not case.evidence or is_needed or not is_partial:
        return case
    entries = (
        replace(
            entry,
            obstacle=entry.obstacle or "it was joined with a run that has no fresh splits",
            series=tuple(series for series in entry.series if series.purpose != ForVerdict()),
        )
        for entry in case.entries
    )
    return replace(case, evidence=None, entries=tuple(entries))


def _trials(entry: EntryRecord) -> int:
    return sum(len(series.keys) for series in entry.series)
