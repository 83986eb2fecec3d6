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
Shown = float | str | list[str]
Parameter = int | float | str | list[str] | None


class Record(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, allow_inf_nan=False)


class Finding(Record):
    test_set: str | None = None  # None in a run without test sets


class Measure(Record):
    """A value and its interval, or the reason for the lack of either."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    undefined: str | None = None
    no_interval: str | None = None


class Subject(Finding):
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

    @property
    def is_overall(self) -> bool:
        return self.class_ is None and self.slice is None and self.split is None


class Difference(Record):
    difference: float | None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    test: str | None = None
    no_interval: str | None = None

    @property
    def measure(self) -> Measure:
        return Measure(value=self.difference, low=self.low, high=self.high, no_interval=self.no_interval)


class Pair(Finding):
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


class WithinGap(Difference, Subject):
    """A slice minus the other slices within the same groups, so that the groups' own levels cancel."""


class Spread(Finding):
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


class Segment(Finding):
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


class Resolution(Finding):
    """What a tie on the primary metric leaves open."""

    model: str
    against: str
    detectable: float  # the difference that this test set shows four times in five
    rows_needed: int | None  # to show the observed one as often; None if no number of rows would


class RunSpread(Finding):
    model: str
    metric: str
    values: list[float]
    share_of_runs: float | None  # of the variance of their mean; the rest is that of the rows


class Standing(Finding):
    """Who leads on a metric, and whom the evidence cannot tell from the leader."""

    metric: str
    best: str | None
    tied_with: list[str] | None


class Note(Finding):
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


class Confusion(Finding):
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


class Curve(Finding):
    model: str
    class_: str | None = Field(default=None, alias="class")
    kind: Literal["roc", "pr"]
    horizon: float | None = None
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


class SmoothCurve(Band):
    y: list[float]


class Calibration(Finding):
    model: str
    bins: list[CalibrationBin]  # of equal width, as ECE has them
    p_value: float | None
    horizon: float | None = None
    groups: list[CalibrationBin] = []  # of risks: about equal in size
    curve: SmoothCurve | None = None
    edges: list[float] = []  # of the spread of the risks
    shares: list[float] = []


class OperatingPoint(Record):
    rule: str
    threshold: float | None
    measures: dict[str, Measure]
    counts: dict[str, float] = {}  # tp, fp, fn and tn; under weights, scaled to add up to the rows
    cost: float | None = None


class Thresholds(Finding):
    model: str
    thresholds: list[float]
    series: dict[str, list[float | None]]
    net_benefit: list[float] | None
    net_benefit_of_all: list[float] | None
    points: list[OperatingPoint]
    cost: list[float] | None = None
    cost_of_all: float | None = None
    cost_of_none: float | None = None
    horizon: float | None = None


class ThresholdChoice(Finding):
    """A threshold rule, settled on the validation rows."""

    model: str
    rule: str  # the metric that has a bar, or that is made best
    bar: float | None
    threshold: float
    on_validation: float
    on_test: Measure | None = None
    held: bool | None = None


class Trend(Finding):
    """The primary metric in each period."""

    model: str
    times: list[float]
    values: list[float | None]


class Trace(Finding):
    """One series over time, averaged where rows share a point."""

    series: str | None
    times: list[float]
    truth: list[float]
    forecasts: dict[str, list[float | None]]


class Coverage(Finding):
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


class Residuals(Finding):
    model: str
    fit: Cloud
    residual: Cloud
    edges: list[float]
    shares: list[float]


class Mistake(Finding):
    model: str
    row: str | None
    truth: float | str | list[str]
    prediction: float | str | list[str]
    size: float | None
    kind: str | None = None  # what `size` is
    context: Slice = {}  # the row's slice and segment columns
    more_tied: int = 0  # on the last of a list: the rows left out that are just as wrong


class Disagreement(Finding):
    """Only older folders have these; `ChangedRow` took their place."""

    model: str
    against: str
    row: str | None
    value: float
    other: float
    context: Slice = {}
    more_tied: int = 0


class ChangedRow(Finding):
    """One of the rows whose loss fell or rose most from the baseline's."""

    model: str
    against: str
    kind: Literal["fixed", "broken"]
    row: str | None
    truth: Shown | None
    output: Shown
    other: Shown
    loss: float | None
    other_loss: float | None
    context: Slice = {}
    other_context: Slice = {}  # where the baseline's own file says otherwise
    more_tied: int = 0


class SuspectLabel(Finding):
    """A row on which all models give the same wrong label, and those with probabilities are sure of it."""

    row: str | None
    truth: Shown
    prediction: Shown
    confidence: float | None  # the lowest
    context: Slice = {}
    more_tied: int = 0


class DepthCurve(Finding):
    """A family of ranking metrics against k."""

    model: str
    metric: str
    depths: list[int]
    values: list[float]


class CaseDifferences(Finding):
    """The primary metric of each case less the baseline's, sorted; of many cases, evenly spaced quantiles."""

    model: str
    against: str
    differences: list[float]


class SpanErrors(Finding):
    """The first three sort the true spans that were not found; the last are predicted spans that touch none."""

    model: str
    wrong_type: int
    wrong_boundary: int
    missed: int
    spurious: int


class HorizonInfo(Record):
    time: float
    events: int  # by then
    censored: int
    at_risk: int  # after it
    risk: float | None  # Kaplan and Meier's


class FollowUpInfo(Finding):
    events: int
    censored: int  # as all counts here, without rows of weight 0
    median: float | None  # by the reverse Kaplan–Meier curve
    longest: float
    horizons: list[HorizonInfo]


class RiskGroup(Finding):
    """The Kaplan–Meier curve of the cases that one model ranks alike. Group 1 has the lowest risk."""

    model: str
    group: int
    times: list[float]
    survival: list[float]  # from each time on
    ticks: list[float]
    at_risk: list[int]  # at each tick


class Shift(Difference, Finding):
    """One test set minus the first."""

    model: str
    metric: str
    flagged: bool = False  # the model is clearly worse here


class Pooled(Record):
    """A value or a paired difference over sites, by random effects. `tau2` is on the `scale` of the pooling."""

    model: str
    against: str | None
    metric: str
    value: float
    low: float
    high: float
    prediction_low: float
    prediction_high: float
    tau2: float
    scale: Literal["logit", "log", "plain"]
    sets: int  # those that had an interval
    p_value: float | None = None
    p_adjusted: float | None = None


class ConfusedPair(Finding):
    model: str
    truth: str
    prediction: str
    count: int
    share: float


class Change(Finding):
    model: str
    against: str
    fixed: int
    broken: int


class SliceInfo(Finding):
    slice: Slice
    n: int
    small: bool
    positive_share: float | None = None


class FoldSummary(Finding):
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
    is_score: bool = False  # one of the config's `scores`, or a percentile of one
    unit_name: str | None = None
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
    missing: str | float | None = None  # what no output counts as, where that is no error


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


class RowFlow(Record):
    """From the main file's rows to the cases. Those that are left are `n`, `n_train` and `n_validation`."""

    read: int
    selected: int  # the rows that `where` and the test set keep
    in_no_split: int
    dropped: int  # for an empty cell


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
    flow: RowFlow | None = None
    no_answer: str | None = None  # the class that stands for a missing output
    step_column: str | None = None  # the slice column that `data.origin` gives
    follow_up_column: str | None = None  # that of the time to the event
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
    terms: Literal["general", "clinical"] = "general"
    columns: list[str] = []  # the user's own, in the `context` of listed rows
    options: dict[str, float | bool] = {}  # the task's own: `relevant`, `strict`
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
    DISAGREEMENTS = "disagreements"  # in older folders
    DEPTH = "depth"
    SPANS = "spans"
    SURVIVAL = "survival"


class CrossCheck(Record):
    checked: int
    agreed: int
    row_limit: int
    skipped: bool


class TestSetInfo(Record):
    """The fields of `Findings` that are no lists of findings, for one test set."""

    name: str
    data: DataInfo
    settings: Settings
    models: list[ModelInfo]
    metrics: list[MetricInfo]
    fitting: Fitting | None
    cross_check: CrossCheck
    trivial: dict[str, float | None]
    segment_search: SegmentSearch | None
    has_other_truth: bool = False  # than the first set


class Findings(Record):
    """With test sets, each list holds the findings of all sets, and the other fields are the first set's."""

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
    within_gaps: list[WithinGap] = []
    spreads: list[Spread] = []
    segment_search: SegmentSearch | None = None
    segments: list[Segment] = []
    trends: list[Trend] = []
    traces: list[Trace] = []
    coverages: list[Coverage] = []
    disagreements: list[Disagreement] = []
    changed_rows: list[ChangedRow] = []
    suspect_labels: list[SuspectLabel] = []
    depth_curves: list[DepthCurve] = []
    case_differences: list[CaseDifferences] = []
    span_errors: list[SpanErrors] = []
    follow_up: list[FollowUpInfo] = []
    risk_groups: list[RiskGroup] = []
    test_sets: list[TestSetInfo] = []
    verdicts: list[Standing] = []
    shifts: list[Shift] = []
    pooled: list[Pooled] = []

    def by_set(self) -> dict[str, "Findings"]:
        """Each test set, as a run on it alone would have found it."""
        lists = {key: own for key, own in self if isinstance(own, list) and own and isinstance(own[0], Finding)}
        fields: dict[str, dict[str, Any]] = {
            info.name: {key: [] for key in (*lists, "test_sets", "pooled")}
            | {key: own for key, own in info if key in Findings.model_fields}
            for info in self.test_sets
        }
        for key, records in lists.items():
            for record in records:
                if record.test_set in fields:
                    fields[record.test_set][key].append(record)
        return {name: self.model_copy(update=own | {"verdict": own["verdicts"][0]}) for name, own in fields.items()}

    def to_json(self) -> str:
        """One record a line, so that two runs compare well in a diff."""

        def compact(value: Any) -> str:
            return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))

        def lines(value: Any) -> str:
            if isinstance(value, list) and value:
                return "[\n" + ",\n".join(f"  {compact(item)}" for item in value) + "\n ]"
            return compact(value)

        return "{\n" + ",\n".join(f' "{key}": {lines(value)}' for key, value in self.model_dump().items()) + "\n}\n"
