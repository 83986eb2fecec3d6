"""Everything that a run found, as stored in `results.json`. Computing ends here, and drawing starts here."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1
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


class Gap(Difference, Subject):
    """Some rows against others: a slice minus the other slices, or test minus training."""

    value: float
    other: float
    flagged: bool = False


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


class Gate(Subject):
    against: str | None
    at_least: float | None
    at_most: float | None
    judge: str
    value: float | None
    low: float | None
    high: float | None
    judged: float | None
    passed: bool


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


class FoldSummary(Record):
    model: str
    metric: str
    mean: float
    spread: float | None
    folds: int


class MetricInfo(Record):
    key: str
    direction: Literal["higher", "lower", "target"]
    target: float | None
    in_target_units: bool


class ModelInfo(Record):
    name: str
    gives: list[str]
    threshold: float | dict[str, float] | None
    n_features: int | None
    estimator: str | None
    params: str | None


class Fitting(Record):
    scheme: Literal["holdout", "folds", "split_column", "fold_column"]
    folds: int | None
    stratified: bool
    numeric: list[str]
    categorical: list[str]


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


class Settings(Record):
    level: float
    resamples: int
    blocks: int | None
    seed: int
    baseline: str | None
    headline: list[str]


class CrossCheck(Record):
    checked: int
    agreed: int
    row_limit: int
    skipped: bool


class Findings(Record):
    schema_version: int = SCHEMA_VERSION
    task: Literal["regression", "binary", "multiclass", "multilabel"]
    title: str | None
    description: str | None
    language: str
    data: DataInfo
    settings: Settings
    models: list[ModelInfo]
    metrics: list[MetricInfo]
    fitting: Fitting | None
    verdict: Standing
    notes: list[Note]
    gates: list[Gate]
    cross_check: CrossCheck
    estimates: list[Estimate]
    trivial: dict[str, float | None]
    comparisons: list[Comparison]
    standings: list[Standing]
    slices: list[SliceInfo]
    slice_gaps: list[Gap]
    folds: list[FoldSummary]
    train_gaps: list[Gap]
    confusions: list[Confusion]
    confused_pairs: list[ConfusedPair]
    curves: list[Curve]
    calibration: list[Calibration]
    thresholds: list[Thresholds]
    residuals: list[Residuals]
    mistakes: list[Mistake]
    changes: list[Change]

    def to_json(self) -> str:
        """One record a line, so that two runs compare well in a diff."""

        def compact(value: Any) -> str:
            return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))

        def lines(value: Any) -> str:
            if isinstance(value, list) and value:
                return "[\n" + ",\n".join(f"  {compact(item)}" for item in value) + "\n ]"
            return compact(value)

        return "{\n" + ",\n".join(f' "{key}": {lines(value)}' for key, value in self.model_dump().items()) + "\n}\n"
