"""Aligned, checked predictions: what reading the inputs yields, and all that the metrics see."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Array | slice


def pick(values: Array | None, index: Index) -> Array | None:
    return None if values is None else values[index]


def top_class(scores: Array) -> Array:
    """Each row's highest-scoring class; a tie goes to the class listed first."""
    # `argmax` copies a matrix that is stored by column, so it gets a few rows at a time.
    step = max(1, (1 << 20) // scores.shape[1])
    parts = [scores[start : start + step].argmax(axis=1) for start in range(0, len(scores), step)]
    return np.concatenate(parts).astype(np.int16)


def cut_for(threshold: float, *, logit: bool) -> float:
    """A threshold on the scale of the scores. For logits it is typed as a probability."""
    if not logit:
        return threshold
    return math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else math.copysign(math.inf, threshold - 0.5)


@dataclass(frozen=True)
class Output:
    """One model's outputs. `prediction` has the form of the truth; the others have a column a class unless binary."""

    prediction: Array | None = None
    score: Array | None = None
    probability: Array | None = None
    score_kind: str | None = None
    threshold: float | dict[str, float] | None = None  # None unless the labels come from it
    n_features: int | None = None

    def take(self, index: Index) -> Self:
        score = pick(self.score, index)
        probability = score if self.probability is self.score else pick(self.probability, index)
        return replace(self, prediction=pick(self.prediction, index), score=score, probability=probability)


@dataclass(frozen=True)
class Sample:
    """Rows with their truth and every model's outputs.

    The truth is a number, an index into `classes` (binary: 1 is positive), or for multilabel a row of booleans.
    """

    task: str
    classes: list[str]
    truth: Array
    outputs: dict[str, Output]
    weight: Array | None = None
    group: Array | None = None
    ordered: bool = False
    weightless: int = 0  # rows left out for a weight of zero, which still count in n

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, index: Index) -> Self:
        return replace(
            self,
            truth=self.truth[index],
            outputs={name: output.take(index) for name, output in self.outputs.items()},
            weight=pick(self.weight, index),
            group=pick(self.group, index),
        )

    def carrying_weight(self) -> Self:
        """The rows that count, with weights that average 1, or with none if all are equal."""
        if self.weight is None:
            return self
        sample = self if self.weight.all() else self.take(self.weight > 0)
        weight = self.weight[self.weight > 0]
        scaled = weight / weight.max(initial=0)
        unequal = (scaled != 1).any()
        return replace(sample, weight=scaled / scaled.mean() if unequal else None, weightless=len(self) - len(sample))

    def class_totals(self, weight: Array | None = None) -> Array:
        """The rows of each class, or their weight."""
        if self.truth.ndim == 2:
            return np.asarray(self.truth.sum(axis=0) if weight is None else weight @ self.truth)
        return np.bincount(self.truth, weight, len(self.classes)) if self.classes else np.zeros(0)


@dataclass(frozen=True)
class Slicing:
    """A division of the evaluated rows: `codes` gives each row's index into `slices`."""

    slices: list[dict[str, str | None]]
    codes: Array
    is_folds: bool = False

    def indices(self) -> list[Array]:
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.codes))[:-1])


@dataclass(frozen=True)
class Predictions:
    test: Sample
    train: Sample | None
    slicings: list[Slicing]
    display_order: list[int]
    row_name: Callable[[int], str]  # the id or line of an evaluated row
    row_name_kind: str
    fingerprint: str
    find_class: Callable[[str], int | None] = field(repr=False)
    find_slice: Callable[[dict[str, str | None]], dict[str, str | None] | None] = field(repr=False)
