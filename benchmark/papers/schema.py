"""The format of a paper file. docs/papers.md explains each key."""

from copy import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from benchmark.data.own.roles import ColumnType
from benchmark.metrics import Metric, default_metric, find_metric
from benchmark.names import SchemeName

FORMAT = 2

Params = dict[str, Any]
Grid = dict[str, Annotated[list[Any], Meta(min_length=1)]]
Factors = dict[str, Annotated[float, Meta(gt=0)]]
Count = Annotated[int, Meta(ge=1)]
Name = Annotated[str, Meta(min_length=1)]
Spread = Annotated[float, Meta(ge=0)]
ScalingName = Literal["none", "zscore", "unit", "symmetric"]
TuningName = Literal["validation", "median-cv", "inside"]


class _Keys(Struct, forbid_unknown_fields=True):
    """A table of a paper file, in which an unknown key is an error."""


class Recipe(_Keys):
    """Splits that one generator's successive permutations give."""

    generator: Literal["RandomState", "default_rng"]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]


class Protocol(_Keys):
    rounds: Count | None = None
    splits: SchemeName = "fresh"
    folds: Annotated[int, Meta(ge=2)] | None = None
    recipe: Recipe | None = None
    train_fraction: Annotated[float, Meta(gt=0, lt=1)] = 0.8
    stratify: bool = False
    target_scaling: ScalingName = "none"
    tuning: TuningName = "validation"
    retune_printed: bool = True


class Judging(_Keys):
    printed_as: Literal["mean-over-splits", "mean-over-seeds"] | None = None
    splits: Annotated[int, Meta(ge=5)] = 30
    widest_interval: Annotated[float, Meta(gt=0)] | None = None
    judge_unverified: bool = False


class PaperMethod(_Keys):
    name: Name
    estimator: str = ""
    label: str = ""
    quoted: bool = False
    scaling: ScalingName = "zscore"
    scale_target: bool = False
    params: Params = {}
    grid: Grid = {}
    factors: Factors = {}
    borrow: dict[str, str] = {}
    seeds: Annotated[int, Meta(ge=2)] = 3
    symbols: dict[str, str] = {}


class Printed(_Keys):
    test: float
    sd: Spread | None = None
    train: float | None = None
    range: tuple[float, float] | None = None
    seconds: Spread | None = None
    size: Spread | None = None
    size_sd: Spread | None = None
    metric: str = ""
    se: Spread | None = None
    decimals: Annotated[int, Meta(ge=0, le=30)] | None = None

    @property
    def rounding(self) -> float:
        """How far the true figure may lie from the printed one."""
        return 0 if self.decimals is None else 0.5 * 10.0**-self.decimals


class Row(_Keys):
    method: str
    params: Params = {}
    tuned: Params = {}
    grid: Grid | None = None
    train_share: Annotated[float, Meta(gt=0, le=1)] = 1.0
    printed: Printed | tuple[Printed, ...] | None = None


class PaperDataset(_Keys):
    name: Name
    file: str = ""
    target: str | None = None
    group: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()
    types: dict[str, ColumnType] = {}
    header: bool | None = None
    test_file: str = ""
    train_rows: Count | None = None
    train_indices: str = ""
    test_indices: str = ""
    index_base: Literal[0, 1] = 0
    rounds: Count | None = None
    in_tables: bool = True
    rows: tuple[Row, ...] = ()

    def row(self, method: str) -> Row:
        return next((row for row in self.rows if row.method == method), Row(method=method))


class Variant(_Keys):
    name: Name
    methods: tuple[str, ...]
    datasets: tuple[str, ...] = ()
    why: str = ""
    scaling: ScalingName | None = None
    scale_test_by_itself: bool = False
    params: Params = {}
    factors: Factors = {}
    settings: tuple[Params, ...] = ()
    tuning: Literal["inside"] | None = None
    by_group: bool = False
    realisations: Literal["original", "redrawn"] | None = None
    best_of: Annotated[int, Meta(ge=2, le=1000)] | None = None
    rounds: Annotated[int, Meta(ge=5)] | None = None


class Claim(_Keys):
    text: Name
    method: str
    rivals: tuple[str, ...] = ()
    measure: Literal["score", "size", "score-and-size"] = "score"
    metric: str = ""
    count: Count | None = None
    datasets: tuple[str, ...] = ()
    params: dict[str, Params] = {}


class Panel(_Keys):
    method: str
    params: Params = {}
    variant: str = ""
    rounds: Count | None = None


class Figure(_Keys):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
    kind: Literal["fit", "sweep"]
    caption: str
    datasets: Annotated[tuple[str, ...], Meta(min_length=1)]
    panels: Annotated[tuple[Panel, ...], Meta(min_length=1)]


class Paper(_Keys):
    name: Name
    title: str
    task: Literal["regression", "classification"]
    format: Count = FORMAT
    citation: str = ""
    metrics: tuple[str, ...] = ()
    compare: tuple[str, ...] = ()
    only_when_named: bool = False
    protocol: Protocol = field(default_factory=Protocol)
    verdicts: Judging = field(default_factory=Judging)
    assumptions: dict[str, str] = {}
    methods: tuple[PaperMethod, ...] = ()
    datasets: tuple[PaperDataset, ...] = ()
    variants: tuple[Variant, ...] = ()
    claims: tuple[Claim, ...] = ()
    figures: tuple[Figure, ...] = ()

    def method(self, name: str) -> PaperMethod | None:
        return next((entry for entry in self.methods if entry.name == name), None)

    @property
    def run_methods(self) -> tuple[PaperMethod, ...]:
        return tuple(method for method in self.methods if not method.quoted)

    def dataset(self, name: str) -> PaperDataset:
        return next((d for d in self.datasets if d.name == name), PaperDataset(name=name))

    def metric(self, name: str = "") -> Metric:
        """The one named, or else the paper's leading one."""
        name = name or next(iter(self.metrics), "")
        return find_metric(name) if name else default_metric(self.task)

    def printed(self, dataset: str, method: str) -> tuple[Printed, ...]:
        """A row's printed scores, each with its metric's name."""
        given = self.dataset(dataset).row(method).printed or ()
        cells = given if isinstance(given, tuple) else (given,)
        return tuple(replace(cell, metric=self.metric(cell.metric).name) for cell in cells)

    def variants_of(self, dataset: str, method: str) -> tuple[Variant, ...]:
        """One that names no dataset is for each on which the method has a printed score."""
        printed = bool(self.dataset(dataset).row(method).printed)
        return tuple(
            variant
            for variant in self.variants
            if method in variant.methods
            and (dataset in variant.datasets if variant.datasets else printed)
        )

    def claim_datasets(self, claim: Claim) -> tuple[str, ...]:
        """Those that the claim names, or else all with a printed score for its method."""
        printed = (d.name for d in self.datasets if d.row(claim.method).printed)
        return claim.datasets or tuple(printed)

    def claim_rivals(self, claim: Claim) -> tuple[str, ...]:
        return claim.rivals or tuple(m.name for m in self.run_methods if m.name != claim.method)
