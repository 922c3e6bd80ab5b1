"""What a run was, as the store keeps it: enough to write its report with no data and no refit."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from benchmark.data.dataset import DatasetInfo
from benchmark.papers.schema import Paper, Printed

# What makes two methods' scores a pair: splits whose rows overlap, stretches of time that follow
# one another, or the test rows of one split.
Pairing = Literal["overlapping", "consecutive", "rows"]
CHANGED = "no longer the paper's setting"


class Design(Struct, frozen=True):
    """What a report knows of a resampling. The sizes are the first round's.

    Two have the same splits, as far as both go, if one's `fingerprint` begins the other's.
    `known_rows` means that a paper tested on these very rows. `originals` is how many rounds use
    realisations that came with the data, if those are what the paper used.
    """

    name: str
    summary: str
    pairing: Pairing
    rounds: int
    train_rows: int
    test_rows: int
    fingerprint: str = ""
    known_rows: bool = False
    originals: int | None = None

    @property
    def redrawn(self) -> int:
        return 0 if self.originals is None else self.rounds - self.originals


class ForTable(Struct, frozen=True, tag=True):
    """The rounds of a table row."""


class ForVerdict(Struct, frozen=True, tag=True):
    """The further splits or seeds that a verdict needs."""


class ForClaim(Struct, frozen=True, tag=True):
    """The settings of a claim that compares others than the table's."""

    number: int


class ForFigure(Struct, frozen=True, tag=True):
    name: str
    panel: int


Purpose = ForTable | ForVerdict | ForClaim | ForFigure


class Series(Struct, frozen=True):
    """An entry's trials for one purpose. `repeats` count the seeds within a split."""

    purpose: Purpose
    keys: list[str]
    rounds: list[int]
    repeats: list[int]
    seeds: list[int]


class EntryRecord(Struct, frozen=True, kw_only=True):
    """One row of a table. `obstacle` says why it may carry no verdict and back no claim.

    It is `repeatable` if no seed enters its fits. A `quoted` row has only printed scores. One of
    the user's is `untuned` if the suite `searches` none of its parameters.
    """

    method: str
    label: str
    variant: str = ""
    setting: str = ""
    repeatable: bool = False
    quoted: bool = False
    untuned: bool = False
    searches: tuple[str, ...] = ()
    version: str = ""
    params: str = ""
    printed: tuple[Printed, ...] = ()
    obstacle: str = ""
    skipped: str = ""
    failed: bool = False
    notes: tuple[str, ...] = ()
    series: tuple[Series, ...] = ()

    @property
    def full_variant(self) -> str:
        return ": ".join(filter(None, [self.variant, self.setting]))


class CaseRecord(Struct, frozen=True, kw_only=True):
    """One dataset's rows. `missing` says why it was not run.

    `evidence` is the fresh splits behind the verdicts, where the table has one unknown split.
    `printed_rounds` is how many runs stand behind each printed score, and `printed_over_seeds`
    whether they share one split.
    """

    data: DatasetInfo
    design: Design
    metrics: tuple[str, ...]
    entries: tuple[EntryRecord, ...]
    paper: str = ""
    evidence: Design | None = None
    printed_rounds: int | None = None
    printed_over_seeds: bool = False
    target_scaling: str = "none"
    in_tables: bool = True
    missing: str = ""
    notes: tuple[str, ...] = ()

    @property
    def paired(self) -> Design:
        """The splits on which methods are judged and compared."""
        return self.evidence or self.design

    @property
    def is_judged_on_rows(self) -> bool:
        """Whether verdicts rest on the test rows of one split, and not on many splits."""
        one_known_split = self.design.pairing == "rows" and self.design.known_rows
        return not self.evidence and (self.printed_rounds == 1 or one_known_split)


class Run(Struct, frozen=True, kw_only=True):
    """`papers` hold only the claims, figures and variants that this run took on."""

    papers: tuple[Paper, ...]
    cases: tuple[CaseRecord, ...]
    manifest: dict[str, Any]

    def paper(self, name: str) -> Paper | None:
        return next((paper for paper in self.papers if paper.name == name), None)

    def trial_keys(self) -> Iterator[str]:
        entries = (entry for case in self.cases for entry in case.entries)
        return (key for entry in entries for series in entry.series for key in series.keys)
