"""Aligned, checked predictions: what reading the inputs yields, and all that the metrics see."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from evalreport.truth import Array, Index, Ragged, Truth

Split = Literal["train", "test", "validation"]
Need = Literal["prediction", "score", "probability", "confidence", "spread", "nothing"]
Slice = dict[str, str | None]
MARK = ""  # stands for the key of the one score that is a run's whole output
TRIVIAL = "\0trivial"  # the key among the runs of the predictor that ignores its input


def model_of(run: str) -> str:
    return run.partition("\0")[0]


def pick(values: Array | None, index: Index) -> Array | None:
    return None if values is None else values[index]


def top_class(scores: Array) -> Array:
    """Each row's highest-scoring class; a tie goes to the class listed first."""
    # `argmax` copies a matrix that is stored by column, so it gets a few rows at a time.
    step = max(1, (1 << 20) // scores.shape[1])
    parts = [scores[start : start + step].argmax(axis=1) for start in range(0, max(len(scores), 1), step)]
    return np.concatenate(parts).astype(np.int16)


def cut_for(threshold: float, *, logit: bool) -> float:
    """A threshold on the scale of the scores. For logits it is typed as a probability."""
    if not logit:
        return threshold
    return math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else math.copysign(math.inf, threshold - 0.5)


@dataclass(frozen=True)
class Output:
    """One run's outputs. `prediction` has the form of the truth; scores have a column a class unless binary.

    A matrix that was saved in single precision stays so, and whoever computes with it widens a column at a time.
    """

    prediction: Array | None = None
    score: Array | None = None
    probability: Array | None = None
    score_kind: str | None = None
    threshold: float | dict[str, float] | None = None  # None unless the labels come from it
    n_features: int | None = None
    confidence: Array | None = None  # of the predicted class, where no other class has a probability
    quantiles: dict[float, Array] = field(default_factory=dict)
    intervals: dict[float, Array] = field(default_factory=dict)  # by level: rows × (lower, upper)
    scored_classes: frozenset[int] = frozenset()  # of the stray classes, those that it has scores for
    risks: dict[float, Array] = field(default_factory=dict)  # of an event by each horizon
    marks: dict[str, Array] = field(default_factory=dict)  # the config's `scores`
    answered: Array | None = None  # None where an empty output is an error
    answered_share: float = 1.0  # of all test rows, before any is dropped
    flags: frozenset[str] = frozenset()  # the scores whose marks are all 0 or 1
    arrays: dict[str, Array] = field(default_factory=dict)  # whatever else a task reads, by its own names
    lists: dict[str, Ragged] = field(default_factory=dict)

    def gives(self, need: Need) -> bool:
        if need == "nothing":
            return True
        if need == "spread":
            return bool(self.quantiles or self.intervals)
        return getattr(self, need) is not None or (need == "confidence" and self.probability is not None)

    def take(self, index: Index) -> Self:
        score = pick(self.score, index)
        return replace(
            self,
            prediction=pick(self.prediction, index),
            score=score,
            probability=score if self.probability is self.score else pick(self.probability, index),
            confidence=pick(self.confidence, index),
            quantiles={level: values[index] for level, values in self.quantiles.items()},
            intervals={level: values[index] for level, values in self.intervals.items()},
            risks={horizon: values[index] for horizon, values in self.risks.items()},
            marks={name: values[index] for name, values in self.marks.items()},
            answered=pick(self.answered, index),
            arrays={name: values[index] for name, values in self.arrays.items()},
            lists={name: values[index] for name, values in self.lists.items()},
        )

    def cut_at(self, threshold: float) -> Self:
        """A binary output with the labels that this threshold gives."""
        assert self.score is not None
        called = self.score > cut_for(threshold, logit=self.score_kind == "logit")
        return replace(self, prediction=called.view(np.int8), threshold=threshold)


@dataclass(frozen=True)
class Sample:
    """Cases with their truth and every run's outputs."""

    truth: Truth
    outputs: dict[str, Output]
    position: Array  # among all rows of this split, whatever the chunk
    weight: Array | None = None
    group: Array | None = None
    step: Array | None = None  # the index of the row's time
    series: Array | None = None
    amounts: dict[str, Array] = field(default_factory=dict)  # the columns that costs name
    count: Array | None = None  # how many identical cases each stands for; `position` is then that of the first

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, index: Index) -> "Sample":
        return Sample(
            self.truth.take(index),
            {name: output.take(index) for name, output in self.outputs.items()},
            self.position[index],
            pick(self.weight, index),
            pick(self.group, index),
            pick(self.step, index),
            pick(self.series, index),
            {name: values[index] for name, values in self.amounts.items()},
            pick(self.count, index),
        )

    @property
    def n(self) -> int:
        return len(self) if self.count is None else int(self.count.sum())

    @property
    def total_weight(self) -> Array | None:
        """Of all the cases that each stands for."""
        if self.count is None:
            return self.weight
        return np.asarray(self.count * (1.0 if self.weight is None else self.weight))


@dataclass(frozen=True)
class Slicing:
    """A division of the test rows. Chunks give each row's index into `slices`."""

    slices: list[Slice]
    kind: Literal["slices", "folds", "periods"] = "slices"


@dataclass(frozen=True)
class Timeline:
    column: str
    steps: Array  # the distinct times; of very many, a sample that cuts the axis as finely
    is_date: bool

    def step_of(self, times: Array) -> Array:
        return np.maximum(np.searchsorted(self.steps, times, side="right") - 1, 0).astype(np.int32)


@dataclass(frozen=True)
class History:
    """For each series, the seasonal naive forecast's errors in its history; NaN where there are none."""

    mean_absolute: Array
    mean_squared: Array
    season: int
    recent: Array  # series + 1j × time of each one's last rows, which so sort as pairs
    values: Array
    spans: Array  # for each series: how long a season lasts, half a step, and its last time

    def seasonal_naive(self, series: Array, times: Array) -> Array:
        """The last value that lies a whole number of seasons back."""
        span, slack, last = self.spans[:, series]
        back = np.where(span > 0, np.ceil((times - last - slack) / span) * span, 0)
        latest = np.searchsorted(self.recent, series + 1j * (times - back + slack)) - 1
        first = np.searchsorted(self.recent.real, series)
        return np.asarray(self.values[np.maximum(latest, first).clip(max=len(self.values) - 1)])


@dataclass(frozen=True)
class Layout:
    """What holds for all rows, and so must be known before any chunk is tallied. It does not grow with the rows."""

    classes: list[str]
    display_order: list[int]
    runs: dict[str, list[str]]  # for each model, the keys of its outputs; the first is the model's own name
    shapes: dict[Split, dict[str, Output]]  # the outputs without their rows
    rows: dict[Split, int]
    mean_truth: Array  # of the test rows, weighted: one number, or the share of each class
    has_positive: bool = False
    ordered: bool = False
    groups: dict[Split, Array] = field(default_factory=dict)  # the group codes that occur
    heaviest: float | None = None  # None without weights
    slicings: list[Slicing] = field(default_factory=list)
    timeline: Timeline | None = None
    series: list[str] = field(default_factory=list)
    history: History | None = None
    rows_before_dropping: int | None = None  # of the test rows, if any were dropped
    counted_rows: int | None = None  # how many rows the file has, where each stands for a count of cases
    fixed_models: frozenset[str] = frozenset()  # those that are what they are, and not one run of a method
    stray_classes: frozenset[int] = frozenset()  # those that only some model names
    no_answer: int | None = None  # the class that stands for a missing output
    has_truth: bool = True
    horizons: list[float] = field(default_factory=list)
    fineness: int | None = None  # how many sampled values cut what needs a sort into bins; None sorts exactly

    @property
    def outputs(self) -> dict[str, Output]:
        return self.shapes["test"]

    def own_classes(self, output: Output) -> list[int]:
        """Those that the truth, the config or this run's scores name. Another model's stray label is none of them."""
        return [at for at in range(len(self.classes)) if at not in self.stray_classes or at in output.scored_classes]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of the input: all of them in memory, and one batch in a stream."""

    samples: dict[Split, Sample]
    codes: list[Array] = field(default_factory=list)  # for each slicing, the slice of each test row
    row_name: Callable[[int], str] = str  # the id or line of a test row, by its index in this chunk
    row_columns: Callable[[str, int], Slice] = lambda run, row: {}  # the user's own columns that stand beside it
