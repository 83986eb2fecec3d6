"""Everything that a run found, as stored in `results.json`. Computing ends here, and drawing starts here."""

import json
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1
# Raised when a release corrects how intervals, tests or notes are made, so that `verify` can tell that from damage.
METHODS_REVISION = 3
Unit = Literal["fraction", "number", "target"]  # a target's unit may have any scale, so rounding follows the value
Slice = dict[str, str | None]
Parameter = int | float | str | list[str] | None


class Record(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, allow_inf_nan=False)


class Measure(Record):
    """A value and its interval, or the reason for the lack of either."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    undefined: str | None = None
    no_interval: str | None = None


class Subject(Record):
    model: str
    metric: str
    class_: str | None = Field(default=None, alias="class")
    slice: Slice | None = None


class Estimate(Measure, Subject):
    split: Literal["train"] | None = None
    n: int
    undefined_resamples: int = 0
    runs: int | None = None  # None for a model that was given once
    run_sd: float | None = None


class Difference(Record):
    difference: float | None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    test: str | None = None
    no_interval: str | None = None


class Pair(Record):
    metric: str
    model: str
    against: str


class Comparison(Difference, Pair):
    undefined_resamples: int = 0


class SliceComparison(Comparison):
    slice: Slice
    flagged: bool = False  # the model is clearly worse here


class Gap(Difference, Subject):
    """Some rows against others: a slice minus the other slices."""

    value: float
    other: float
    flagged: bool = False


class TrainGap(Gap):
    """Test minus training."""


class Spread(Record):
    """The highest slice of a column minus the lowest."""

    model: str
    metric: str
    column: str
    value: float
    ratio: float | None
    low: float | None
    high: float | None
    highest: Slice
    lowest: Slice


class Condition(Record):
    """One of `values`, or from `low` up to but not including `high`."""

    column: str
    values: list[str | None] | None = None
    low: float | None = None
    high: float | None = None


class Segment(Record):
    """`value` and `other` come from the rows that the search did not see, `n_tested` of which lie in the segment."""

    model: str
    conditions: list[Condition]
    n: int
    n_tested: int
    metric: str
    value: float
    other: float
    p_adjusted: float


class SegmentSearch(Record):
    columns: list[str]
    candidates: int


class Resolution(Record):
    """What a tie on the primary metric leaves open."""

    model: str
    against: str
    detectable: float  # the difference that this test set shows four times in five
    rows_needed: int | None  # to show the observed one as often; None if no number of rows would


class RunSpread(Record):
    model: str
    metric: str
    values: list[float]
    share_of_runs: float | None  # of the variance of their mean; the rest is that of the rows


class Standing(Record):
    """Who leads on a metric, and whom the evidence cannot tell from the leader."""

    metric: str
    best: str | None
    tied_with: list[str] | None


class Note(Record):
    code: str
    model: str | None = None
    variant: str | None = None
    params: dict[str, Parameter] = {}
    slice: Slice | None = None


class GateOutcome(Subject):
    against: str | None
    at_least: float | None
    at_most: float | None
    judge: str
    value: float | None
    low: float | None
    high: float | None
    judged: float | None
    passed: bool
    each: str | None = None  # then `slice` is the one that does worst
    across: str | None = None
    failed_slices: list[Slice] = []


class Confusion(Record):
    """True classes are the rows. With very many classes, `cells` holds (row, column, count) in place of `counts`."""

    model: str
    class_: str | None = Field(default=None, alias="class")
    classes: list[str]
    counts: list[list[int]] | None
    weighted_counts: list[list[float]] | None = None
    cells: list[tuple[int, int, int]] | None = None


class Band(Record):
    x: list[float]
    low: list[float]
    high: list[float]


class Curve(Record):
    model: str
    class_: str | None = Field(default=None, alias="class")
    kind: Literal["roc", "pr"]
    x: list[float]
    y: list[float]
    prevalence: float
    operating_point: tuple[float, float] | None
    band: Band | None


class CalibrationBin(Record):
    index: int
    share: float
    predicted: float
    observed: Measure


class Calibration(Record):
    model: str
    bins: list[CalibrationBin]
    p_value: float | None


class OperatingPoint(Record):
    rule: str
    threshold: float | None
    measures: dict[str, Measure]


class Thresholds(Record):
    model: str
    thresholds: list[float]
    series: dict[str, list[float | None]]
    net_benefit: list[float] | None
    net_benefit_of_all: list[float] | None
    points: list[OperatingPoint]
    cost: list[float] | None = None
    cost_of_all: float | None = None
    cost_of_none: float | None = None


class ThresholdChoice(Record):
    """A threshold rule, settled on the validation rows."""

    model: str
    rule: str  # the metric that has a bar, or that is made best
    bar: float | None
    threshold: float
    on_validation: float
    on_test: Measure | None = None
    held: bool | None = None


class Trend(Record):
    """The primary metric in each period."""

    model: str
    times: list[float]
    values: list[float | None]


class Trace(Record):
    """One series over time, averaged where rows share a point."""

    series: str | None
    times: list[float]
    truth: list[float]
    forecasts: dict[str, list[float | None]]


class Coverage(Record):
    """How often the truth lay below a quantile, or inside an interval."""

    model: str
    kind: Literal["quantile", "interval"]
    promised: float
    observed: Measure


class Cloud(Record):
    """Points, or for a large set their counts on a grid, one list for each step of y."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x: list[float] | None = None
    y: list[float] | None = None
    counts: list[list[int]] | None = None


class Residuals(Record):
    model: str
    fit: Cloud
    residual: Cloud
    edges: list[float]
    shares: list[float]


class Mistake(Record):
    model: str
    row: str | None
    truth: float | str | list[str]
    prediction: float | str | list[str]
    size: float | None
    kind: str | None = None  # what `size` is
    context: Slice = {}  # the row's slice and segment columns
    more_tied: int = 0  # on the last of a list: the rows left out that are just as wrong


class Disagreement(Record):
    model: str
    against: str
    row: str | None
    value: float
    other: float
    context: Slice = {}
    more_tied: int = 0


class ConfusedPair(Record):
    model: str
    truth: str
    prediction: str
    count: int
    share: float


class Change(Record):
    model: str
    against: str
    fixed: int
    broken: int


class SliceInfo(Record):
    slice: Slice
    n: int
    small: bool
    positive_share: float | None = None


class FoldSummary(Record):
    model: str
    metric: str
    mean: float
    spread: float | None
    folds: int


class MetricInfo(Record):
    key: str
    direction: Literal["higher", "lower", "target", "none"]
    target: float | None
    in_target_units: bool
    name: str | None = None  # in English, for a catalogue that lacks its family
    family: str | None = None  # its entry in the catalogues; None for a name that the user gave
    average: str | None = None
    parameter: str | None = None
    bounds: tuple[float | None, float | None] | None = None
    unit: Unit | None = None
    binned: bool = False
    linearised: bool = False
    users_own: bool = False  # it came from code that the folder does not hold


class ModelInfo(Record):
    name: str
    gives: list[str]
    threshold: float | dict[str, float] | None
    n_features: int | None
    estimator: str | None
    params: str | None
    runs: int | None = None
    run_thresholds: list[float] = []  # where the runs differ in it
    report: str | None = None


class Fitting(Record):
    scheme: Literal["holdout", "folds", "split_column", "fold_column"]
    folds: int | None
    stratified: bool
    numeric: list[str]
    categorical: list[str]


class TimeInfo(Record):
    column: str
    is_date: bool
    steps: int
    batches: int
    correlation_steps: float
    series: int | None
    season: int | None
    clustered: Literal["series", "groups"] | None = None  # what was resampled besides time


class DataInfo(Record):
    n: int
    n_train: int | None
    groups: int | None
    weighted: bool
    classes: list[str]
    class_counts: list[int]
    positive: str | None
    row_names: str | None
    fold_column: str | None
    fingerprint: str
    n_validation: int | None = None
    time: TimeInfo | None = None
    groups_estimated: bool = False
    counted_rows: int | None = None  # the file's rows, where each stands for a count of cases
    balanced: str | None = None  # the column whose values weigh the same


class Settings(Record):
    level: float
    resamples: int
    blocks: int | None
    seed: int
    baseline: str | None
    headline: list[str]
    revision: int = 1
    streamed: bool = False
    trivial: Literal["seasonal", "cheapest"] | None = None  # where it is not the mean or the commonest class
    costs: dict[str, float | str | dict[str, float]] | None = None


class Topic(StrEnum):
    """The sections that only some tasks have."""

    CONFUSION = "confusion"
    CLASSES = "classes"
    LABELS = "labels"
    CURVES = "curves"
    RESIDUALS = "residuals"
    COVERAGE = "coverage"
    CALIBRATION = "calibration"
    THRESHOLDS = "thresholds"
    MISTAKES = "mistakes"
    DISAGREEMENTS = "disagreements"


class CrossCheck(Record):
    checked: int
    agreed: int
    row_limit: int
    skipped: bool


class Findings(Record):
    schema_version: int = SCHEMA_VERSION
    task: str
    title: str | None
    description: str | None
    language: str
    data: DataInfo
    settings: Settings
    models: list[ModelInfo]
    metrics: list[MetricInfo]
    fitting: Fitting | None = None
    verdict: Standing
    notes: list[Note]
    gates: list[GateOutcome]
    cross_check: CrossCheck
    estimates: list[Estimate]
    trivial: dict[str, float | None]
    comparisons: list[Comparison]
    standings: list[Standing]
    slices: list[SliceInfo]
    slice_gaps: list[Gap]
    folds: list[FoldSummary]
    train_gaps: list[TrainGap]
    confusions: list[Confusion]
    confused_pairs: list[ConfusedPair]
    curves: list[Curve]
    calibration: list[Calibration]
    thresholds: list[Thresholds]
    residuals: list[Residuals]
    mistakes: list[Mistake]
    changes: list[Change]
    sections: list[str]  # the task's topics, in order
    resolutions: list[Resolution] = []
    run_spreads: list[RunSpread] = []
    threshold_choices: list[ThresholdChoice] = []
    slice_comparisons: list[SliceComparison] = []
    spreads: list[Spread] = []
    segment_search: SegmentSearch | None = None
    segments: list[Segment] = []
    trends: list[Trend] = []
    traces: list[Trace] = []
    coverages: list[Coverage] = []
    disagreements: list[Disagreement] = []

    def to_json(self) -> str:
        """One record a line, so that two runs compare well in a diff."""

        def compact(value: Any) -> str:
            return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))

        def lines(value: Any) -> str:
            if isinstance(value, list) and value:
                return "[\n" + ",\n".join(f"  {compact(item)}" for item in value) + "\n ]"
            return compact(value)

        return "{\n" + ",\n".join(f' "{key}": {lines(value)}' for key, value in self.model_dump().items()) + "\n}\n"
