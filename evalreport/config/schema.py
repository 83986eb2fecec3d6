"""Every config key, its type and its default. The published JSON Schema is made from these classes."""

import os
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
    model_serializer,
)

from evalreport.config import limits
from evalreport.text import folded


def _as_text(value: Any) -> Any:
    """A dict config may hold 1, True or a Path where YAML gives text."""
    value = value.item() if hasattr(value, "item") and hasattr(value, "dtype") else value
    return str(value) if isinstance(value, int | float | os.PathLike) else value


# For evalreport's own words, such as `Binary` or `RMSE`; never for the user's.
_ANY_CASE = BeforeValidator(lambda value: folded(value) if isinstance(value, str) else value)
MetricKey = Annotated[str, AfterValidator(lambda key: unicodedata.normalize("NFKC", key).strip())]
Text = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Columns = Text | dict[Text, Text]
Where = dict[Text, Text | Annotated[list[Text], Field(min_length=1)]]
Level = Annotated[float, Field(gt=0, lt=1)]
Amount = Annotated[float | str, Field(union_mode="left_to_right")]  # a number, or the name of a column
TaskName = Literal["regression", "binary", "multiclass", "multilabel", "scores", "ranking", "spans", "survival"]
Language = Literal["en", "ja"]
FigureFormat = Literal["png", "pdf"]
Missing = Annotated[Annotated[Literal["error", "drop", "wrong"], _ANY_CASE] | float, Field(union_mode="left_to_right")]
Direction = Annotated[Literal["higher", "lower"], _ANY_CASE]
Horizon = Annotated[float, Field(gt=0)]
TEST_SET = "{test_set}"
FILE_KEYS = ("path", "history", "runs", "report")
OPEN = "FILL THIS IN"  # what a draft leaves to the user
SCORE_KEYS = ("probability", "logit", "score", "confidence")


def as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, serialize_by_alias=True)


class FileConfig(Section):
    path: Text | None = Field(None, description="A prediction file, relative to the config.")
    encoding: Text | None = Field(None, description="The text encoding; UTF-8 unless given.")
    sheet: Text | None = Field(None, description="The sheet of an Excel workbook.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark; the other then groups thousands.")
    where: Where | None = Field(None, description="Keep the rows that have these values.")
    format: Annotated[Literal["trec"], _ANY_CASE] | None = Field(None, description="TREC's judgments or runs.")

    @property
    def filters(self) -> dict[str, list[str]]:
        return {column: as_list(values) for column, values in (self.where or {}).items()}


class SplitConfig(Section):
    column: Text
    train: Text = "train"
    test: Text = "test"
    validation: Text | None = Field(None, description="The rows that threshold rules are settled on.")


class BalanceConfig(Section):
    balance: Text = Field(description="Each value of this column gets the same total weight.")


class FollowUpConfig(Section):
    time: Text = Field(description="The time to the event, or to the end of follow-up.")
    event: Text = Field(description="Whether the event occurred then.")


class DataConfig(FileConfig):
    encoding: Text | None = Field("utf-8", description="The text encoding.")
    dataset: Annotated[Literal["breast_cancer", "digits", "diabetes", "wine", "iris"], _ANY_CASE] | None = Field(
        None, description="A scikit-learn data set, in place of path and truth."
    )
    truth: Text | list[Text] | FollowUpConfig | None = Field(
        None, description="The true values; multilabel: a list of 0/1 columns."
    )
    id: Text | list[Text] | None = Field(
        None, description="Joins the models' files; without it, rows pair by position."
    )
    weight: Text | BalanceConfig | None = Field(None, description="Sampling weights.")
    count: Text | None = Field(None, description="A row stands for this many identical rows.")
    group: Text | None = Field(None, description="Rows of one group are not independent.")
    fold: Text | None = Field(None, description="The cross-validation fold of each row.")
    split: Text | SplitConfig | None = Field(None, description="Tells training rows from test rows.")
    time: Text | None = Field(None, description="Dates or numbers; rows near in time are not independent.")
    series: Text | list[Text] | None = Field(None, description="Tells the time series apart.")
    history: Text | None = Field(None, description="A file of each series' past, which scales MASE and RMSSE.")
    season: int | None = Field(None, ge=1, description="The steps in a season; 1 unless given.")
    features: list[Text] | None = Field(None, min_length=1, description="The columns that estimators are fitted on.")
    missing: Missing = Field("error", description="What to do with a row that has an empty cell.")
    na_values: list[Text] | None = Field(None, description="These mean empty in the truth and the outputs.")
    origin: Text | None = Field(None, description="When each forecast was made; it gives the slice column `step`.")
    test_set: Text | None = Field(None, description="Each value of this column is a test set of its own.")
    query: Text | list[Text] | None = Field(None, description="Ranking: tells the queries apart.")
    item: Text | None = Field(None, description="Ranking: what is ranked.")
    sequence: Text | list[Text] | None = Field(None, description="Spans: tells the sentences apart.")

    @property
    def truth_columns(self) -> list[str]:
        return [self.truth.time, self.truth.event] if isinstance(self.truth, FollowUpConfig) else as_list(self.truth)

    @property
    def parts(self) -> SplitConfig | None:
        return SplitConfig(column=self.split) if isinstance(self.split, str) else self.split


class RunConfig(FileConfig):
    """What one run of a model gives."""

    prediction: Columns | None = Field(None, description="The predicted number or label.")
    probability: Columns | None = Field(None, description="In [0, 1]; binary: of the positive class.")
    logit: Columns | None = Field(None, description="Turned into probabilities by sigmoid or softmax.")
    score: Columns | None = Field(None, description="Any number, higher meaning more likely.")
    confidence: Text | None = Field(None, description="The probability of the predicted label.")
    threshold: float | dict[Text, Amount] | None = Field(None, description="Positive when greater; or a rule.")
    quantiles: dict[Level, Text] | None = Field(None, min_length=1, description="The column of each quantile.")
    intervals: dict[Level, tuple[Text, Text]] | None = Field(None, description="Lower and upper columns, by level.")
    rank: Text | None = Field(None, description="Ranking: each item's place, where 1 is the best.")
    risk: dict[Horizon, Text] | None = Field(None, min_length=1, description="The risk of the event by each horizon.")
    survival: dict[Horizon, Text] | None = Field(None, min_length=1, description="1 − risk, by horizon.")
    scores: dict[MetricKey, Text] | None = Field(None, description="The column of each score; its key unless given.")
    missing: Missing | None = Field(None, description="For an empty output: `wrong`, or a number that stands in.")
    n_features: int | None = Field(None, ge=0, description="The p of adjusted R².")
    estimator: Text | None = Field(None, description="The class name of a scikit-learn estimator to fit.")
    params: dict[str, Any] | None = Field(None, description="The estimator's parameters.")

    @property
    def columns(self) -> dict[str, Columns]:
        """The outputs that this model reads, by their key."""
        return {key: value for key in ("prediction", "rank", *SCORE_KEYS) if (value := getattr(self, key)) is not None}

    @property
    def columns_by_level(self) -> dict[str, dict[float, Any]]:
        return {key: value for key in ("quantiles", "intervals", "risk", "survival") if (value := getattr(self, key))}

    @property
    def score_key(self) -> str | None:
        return next((key for key in SCORE_KEYS if key in self.columns), None)


class RunColumn(Section):
    column: Text


class ModelConfig(RunConfig):
    runs: Text | RunColumn | Annotated[list[RunConfig], Field(min_length=1, max_length=limits.RUNS)] | None = Field(
        None, description="A pattern with one file a run, a list of overrides, or {column: seed}."
    )
    report: Text | None = Field(None, description="A report folder that was stored with its inputs.")
    model: Text | None = Field(None, description="The model's name in that report.")

    @property
    def listed_runs(self) -> list[RunConfig]:
        """Each run's own keys over the model's. Runs by a pattern or a column have the same keys, and count as one."""
        shared = {key: value for key, value in self if key in RunConfig.model_fields}
        runs = self.runs if isinstance(self.runs, list) else [RunConfig()]
        merged = []
        for run in runs:
            own = {key: value for key, value in run if value is not None}
            for key in ("where", "params", "scores"):
                if key in own:
                    own[key] = (shared[key] or {}) | own[key]
            merged.append(RunConfig.model_construct(**shared | own))
        return merged


class SliceConfig(Section):
    column: Text
    bins: (
        Annotated[list[float], Field(min_length=1, max_length=limits.SLICE_VALUES - 1)]
        | Annotated[int, Field(ge=2, le=limits.SLICE_VALUES)]
        | None
    ) = Field(None, description="The edges, or how many bins of equal count.")


class ScoreConfig(Section):
    name: Text | None = None
    best: Direction | None = None


class NamedScore(Section):
    best: Direction
    name: Text | None = None
    unit: Text | None = None
    missing: Missing | None = Field(None, description="For an empty cell of this score alone.")


class TestSetConfig(DataConfig):
    """The keys of `data` that differ in one test set."""

    models: dict[Text, ModelConfig] = Field({}, description="The keys of these models that differ in it.")

    @model_serializer(mode="wrap")
    def _as_given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A default would override `data`, and a null that was typed must."""
        values = dump(self)
        return {key: values.get(key) for key in type(self).model_fields if key in self.model_fields_set}


class IntervalConfig(Section):
    level: float = Field(0.95, ge=0.5, lt=1)
    resamples: int = Field(2000, ge=0, le=limits.RESAMPLES, description="0 turns intervals and tests off.")

    @field_validator("resamples")
    @classmethod
    def _enough(cls, resamples: int) -> int:
        if 0 < resamples < limits.FEWEST_RESAMPLES:
            raise ValueError(f"use at least {limits.FEWEST_RESAMPLES}, or 0 to turn intervals off")
        return resamples


class GateConfig(Section):
    model: Text
    metric: MetricKey
    class_: Text | None = Field(None, alias="class")
    slice: dict[Text, Text | None] | None = None
    against: Text | None = Field(None, description="Judge the difference from this model.")
    each: Text | None = Field(None, description="Every slice of this column must pass.")
    across: Text | None = Field(None, description="Judge this column's highest slice minus its lowest.")
    test_set: Text | None = Field(None, description="Judge on this test set alone.")
    at_least: float | None = None
    at_most: float | None = None
    judge: Annotated[Literal["interval", "value"], _ANY_CASE] = "interval"


class ReportConfig(Section):
    row_ids: bool = Field(True, description="false keeps row ids and line numbers out of the report folder.")
    columns: list[Text] = Field([], max_length=limits.ROW_COLUMNS, description="Shown beside every listed row.")
    rows: bool = Field(False, description="Also store every row's output and loss as rows.parquet.")
    terms: Annotated[Literal["general", "clinical"], _ANY_CASE] = Field("general", description="The page's words.")
    templates: Text | None = Field(None, description="A folder of templates that override the bundled ones.")
    figures: list[Annotated[FigureFormat, _ANY_CASE]] = Field([], description="Formats to save beside SVG.")


class Config(Section):
    """An evalreport experiment."""

    title: Text | None = None
    description: Text | None = None
    task: Annotated[TaskName, _ANY_CASE]
    language: Annotated[Language, _ANY_CASE] = "en"
    positive: Text | None = Field(None, description="Binary: the positive class.")
    classes: list[Text] | None = Field(
        None, min_length=1, max_length=limits.CLASSES, description="The allowed labels, in display order."
    )
    ordered: bool = Field(False, description="The classes are grades, in that order.")
    data: DataConfig = DataConfig()
    models: dict[Text, ModelConfig] = Field(min_length=1, max_length=limits.MODELS)
    holdout: float | None = Field(None, gt=0, lt=1, description="The share of rows that estimators are tested on.")
    folds: int | None = Field(None, ge=2, le=limits.SLICE_VALUES, description="Cross-validate the estimators.")
    primary: MetricKey | None = Field(None, description="The metric that ranks the models.")
    metrics: list[MetricKey] | None = Field(None, min_length=1, description="The metrics of the headline table.")
    baseline: Text | None = Field(None, description="The model that the others are shown against.")
    slices: list[Text | SliceConfig | Annotated[list[Text | SliceConfig], Field(min_length=1)]] = []
    segments: Annotated[Literal["auto"], _ANY_CASE] | Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="The columns to search for weak segments."
    )
    costs: dict[Text, Amount | dict[Text, float]] | None = Field(None, description="What each kind of error costs.")
    score: ScoreConfig | None = Field(None, description="For `task: scores`: its name and direction.")
    scores: dict[MetricKey, NamedScore] = Field({}, max_length=limits.SCORES, description="Numbers for each row.")
    relevant: float | None = Field(None, description="Ranking: the least grade that is relevant; 1 unless given.")
    strict: bool = Field(False, description="Spans: only well-formed ones count.")
    horizons: list[Horizon] | None = Field(None, max_length=limits.HORIZONS, description="Survival: the times judged.")
    decision_thresholds: list[Level] | None = Field(None, max_length=10, description="Risks to give net benefit at.")
    test_sets: dict[Text, TestSetConfig] = Field({}, max_length=limits.TEST_SETS, description="Overrides of `data`.")
    pool: bool = Field(False, description="The test sets are a sample of sites.")
    intervals: IntervalConfig = IntervalConfig()
    seed: int = Field(0, ge=0, lt=2**32)
    gates: list[GateConfig] = []
    report: ReportConfig = ReportConfig()
    _set_name: str | None = PrivateAttr(None)

    @property
    def slicings(self) -> list[list[SliceConfig]]:
        """Each entry of `slices` as the columns that it crosses."""
        entries = [entry if isinstance(entry, list) else [entry] for entry in self.slices]
        entries += [[self.step_column]] if self.data.origin and [self.step_column] not in entries else []
        return [[SliceConfig(column=part) if isinstance(part, str) else part for part in entry] for entry in entries]

    @property
    def step_column(self) -> str:
        return "forecast_step" if "step" in (self.data.time, self.data.origin) else "step"

    @property
    def is_one_of_several(self) -> bool:
        """Whether this is one test set of a config that has more."""
        return self._set_name is not None

    @property
    def set_name(self) -> str | None:
        return self._set_name

    def missing_in(self, run: RunConfig) -> str | float:
        return self.data.missing if run.missing is None else run.missing

    @property
    def fits(self) -> bool:
        return any(run.estimator for model in self.models.values() for run in model.listed_runs)

    @property
    def cost_columns(self) -> dict[str, str]:
        return {kind: cost for kind, cost in (self.costs or {}).items() if isinstance(cost, str)}

    def file_sections(self) -> Iterator[FileConfig]:
        of_sets = (section for own in self.test_sets.values() for section in (own, *own.models.values()))
        for section in (self.data, *self.models.values(), *of_sets):
            runs = getattr(section, "runs", None)
            yield from (section, *(runs if isinstance(runs, list) else []))

    def input_names(self) -> Iterator[tuple[Section, str]]:
        """Each section and key that names an input file, pattern or folder."""
        for section in self.file_sections():
            yield from ((section, key) for key in FILE_KEYS if isinstance(getattr(section, key, None), str))
