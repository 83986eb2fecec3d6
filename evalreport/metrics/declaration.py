"""What a metric declares about itself, and the common ways to compute one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evalreport.metrics.summary import WEIGHT, Cell, Rows, Summary
from evalreport.metrics.tally import Sums, Tally
from evalreport.predictions import Layout, Need, Output
from evalreport.results import Unit
from evalreport.stats.errors import ratio
from evalreport.truth import Array

Formula = Callable[[Sums], Array]
Parts = Callable[[Sums], tuple[Array, Array]]
ByRow = Callable[[Rows], Array]
Transform = Callable[[Array], Array]
FRACTION = (0.0, 1.0)
SIGNED = (-1.0, 1.0)
POSITIVE = (0.0, math.inf)
UP_TO_ONE = (-math.inf, 1.0)
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Proportion:
    """Wilson's interval on successes out of trials, mapped through `then` if the metric is a function of that share."""

    parts: Parts
    then: Transform | None = None
    pools_labels: bool = False  # a row then holds several trials, which are not independent


@dataclass(frozen=True)
class OfRates:
    """A rising function `then` of a sum of terms, each a monotone function of its own independent proportion."""

    terms: tuple[tuple[Parts, Transform], ...]
    then: Transform


@dataclass(frozen=True)
class Studentised:
    """The bootstrap-t, for a smooth function of a few cells with long tails."""

    cells: tuple[Cell, ...]
    if_rare: Cell | None = None  # units × classes: the sum, had every row been of that class
    long_tail: bool = False  # a mean of amounts, whose largest a sample is likely to lack


@dataclass(frozen=True)
class StandardError:
    """An interval from the standard error. The lighter of the `sides` limits what the rows can show."""

    sides: Parts | None = None


@dataclass(frozen=True)
class Average:
    """The standard error, widened for classes that look certain only because they are small."""

    of: "MetricSpec"
    shares: Formula
    support: Formula
    weighted: bool


@dataclass(frozen=True)
class Percentile:
    """The resamples' own quantiles, for a value that need not be smooth in its rows."""

    fewest_rows: float = 0  # a sample with fewer may well lack the values that bound it


@dataclass(frozen=True)
class Picked:
    """A rate at a threshold that the rows themselves pick: Wilson's interval at the size that the resamples show."""

    trials: Formula
    sides: Parts
    is_maximum: bool = False  # then it flatters itself, and the resamples show by how much


@dataclass(frozen=True)
class NoInterval:
    reason: str


IntervalKind = Proportion | OfRates | Studentised | StandardError | Average | Percentile | Picked | NoInterval


@dataclass(frozen=True)
class Recipe:
    """How a value comes from summaries. One formula serves the value and all its resamples."""

    formula: Formula
    reads: tuple[Summary[Any], ...]
    interval: IntervalKind
    exact: Callable[[Tally], float] | None = None  # the value, where the formula serves only the resamples
    sorts: bool = False  # so a stream bins it
    linearised: bool = False


@dataclass(frozen=True)
class RowTest:
    """A paired test that is exact on independent rows, from a value for each row."""

    name: Literal["mcnemar", "delong"]
    by_row: ByRow
    after: tuple[Summary[Any], ...] = ()
    error: Callable[[Tally], float] | None = None  # of one model's value


@dataclass(frozen=True)
class Naming:
    """A metric's entry in the catalogues with what fills it in, or else the user's own `label`."""

    family: str | None
    average: str | None = None
    parameter: str | None = None
    label: str | None = None
    is_score: bool = False
    unit: str | None = None


@dataclass(frozen=True, eq=False)
class MetricSpec:
    key: str
    recipe: Recipe
    best: Literal["higher", "lower"] | float | None  # a direction, a target, or neither
    bounds: tuple[float, float]
    needs: Need = "prediction"
    unit: Unit = "number"
    undefined: str = "overflow"  # why the formula gave no number
    per_class: bool = False  # the formula's last axis runs over the classes; binary reports the positive one
    applies: Callable[[Layout, Output], bool] = lambda layout, output: True
    condition: str = ""  # what `applies` asks for, as a message would say it
    reference: Callable[[Rows], Any] | None = None  # the same value from scikit-learn or SciPy
    row_test: RowTest | None = None
    row_loss: ByRow | None = None  # how badly each row does, for diagnostics that rank rows
    loss_reads: tuple[Summary[Any], ...] = ()  # what `row_loss` needs settled
    for_flags: "tuple[str, MetricSpec] | None" = None  # a score, and its metric for a run whose marks are all 0 or 1
    naming: Naming | None = None  # unless the key is its own family

    @property
    def sign(self) -> int:
        """1 if higher is better, -1 if lower is, and otherwise 0."""
        return {"higher": 1, "lower": -1}.get(str(self.best), 0)

    @property
    def named(self) -> Naming:
        return self.naming or Naming(self.key)

    @property
    def is_smooth(self) -> bool:
        """Whether leaving out one unit at a time shows how the value varies."""
        return not isinstance(self.recipe.interval, Percentile | Picked) and (
            self.recipe.exact is None or self.recipe.linearised
        )

    def for_output(self, output: Output) -> "MetricSpec":
        return self.for_flags[1] if self.for_flags and self.for_flags[0] in output.flags else self

    def merit(self, value: float) -> float:
        return -abs(value - self.best) if isinstance(self.best, float) else self.sign * value

    def suits(self, layout: Layout, output: Output) -> bool:
        return output.gives(self.needs) and self.applies(layout, output)


def share(parts: Parts, *reads: Summary[Any], then: Transform | None = None, pools_labels: bool = False) -> Recipe:
    def formula(sums: Sums) -> Array:
        found = ratio(*parts(sums))
        return then(found) if then else found

    return Recipe(formula, (*reads, WEIGHT), Proportion(parts, then, pools_labels))


def share_of_rows(cell: Cell) -> Recipe:
    return share(lambda sums: (sums[cell], sums[WEIGHT]), cell)


def mean_of(
    cell: Cell, *, then: Transform = np.asarray, if_rare: Cell | None = None, long_tail: bool = False
) -> Recipe:
    cells = (cell, WEIGHT)
    return Recipe(lambda sums: then(ratio(sums[cell], sums[WEIGHT])), cells, Studentised(cells, if_rare, long_tail))


def linearised(value: Callable[[Tally], float], effects: Cell, interval: IntervalKind, *, sorts: bool) -> Recipe:
    """`effects` sums each row's first-order effect on the value, so that a resample needs no sort or fit of its own."""

    def formula(sums: Sums) -> Array:
        observed = value(sums.tally)
        own, whole = (ratio(side[effects], side[WEIGHT]) for side in (sums, sums.whole))
        return np.asarray(observed + (own - whole))

    return Recipe(formula, (effects, WEIGHT), interval, value, sorts, linearised=True)


def average(
    of: MetricSpec, kind: Literal["macro", "weighted"], support: Formula, *, undefined_as_zero: bool = False
) -> MetricSpec:
    """The average of a metric over the classes that occur in the truth and give it a value."""
    weighted, by_class = kind == "weighted", of.recipe.formula

    def observed(sums: Sums) -> Array:
        values = by_class(sums.whole)
        return np.where(support(sums.whole) > 0, np.nan_to_num(values) if undefined_as_zero else values, np.nan)

    def shares(sums: Sums) -> Array:
        amounts = np.isfinite(observed(sums)) * (support(sums) if weighted else 1.0)
        return ratio(amounts, amounts.sum(axis=-1, keepdims=True))

    def formula(sums: Sums) -> Array:
        # A class that a resample misses keeps its observed value, or rare classes would split the resamples in two.
        values = by_class(sums)
        held = np.where(np.isfinite(values) & (support(sums) > 0), values, np.nan_to_num(observed(sums)))
        return np.asarray((held * shares(sums)).sum(axis=-1))

    def reference(rows: Rows) -> float:
        assert of.reference is not None
        values = np.asarray(rows.kept(of.reference), float)
        values = np.nan_to_num(values) if undefined_as_zero else values
        amounts = rows.sample.truth.class_totals(rows.n_classes, rows.weight)
        counted = (amounts > 0) & np.isfinite(values)
        return float(np.average(values[counted], weights=amounts[counted] if weighted else None))

    interval = Average(of, shares, support, weighted)
    return MetricSpec(
        f"{of.key}_{kind}",
        Recipe(formula, of.recipe.reads, interval, sorts=of.recipe.sorts, linearised=of.recipe.linearised),
        of.best,
        of.bounds,
        of.needs,
        of.unit,
        undefined="no_class_defined",
        reference=reference,
        naming=Naming(of.named.family, kind, of.named.parameter),
    )
