"""A user's own function as a metric. It needs the rows themselves, so it runs once for each resample."""

import math
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from evalreport.errors import EvalReportError, quoted
from evalreport.metrics.declaration import MetricSpec, Naming, Percentile, Recipe
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Rows, Summary
from evalreport.metrics.tally import Sums
from evalreport.predictions import Layout, pick
from evalreport.text import is_number
from evalreport.truth import Array, Labels


@dataclass(frozen=True)
class Metric:
    """`function(truth, output)` as a metric, with intervals, paired tests, slices and gates.

    It takes arrays, as scikit-learn's metrics do, and `sample_weight=` in a weighted run. NaN is an undefined value.
    """

    key: str
    function: Callable[..., Any]
    best: Literal["higher", "lower"] | float
    _: KW_ONLY
    needs: Literal["prediction", "score", "probability"] = "prediction"
    bounds: tuple[float | None, float | None] | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        rules = (
            (isinstance(self.key, str) and re.fullmatch(r"[^\s,/]+", self.key), "a key has no space, comma or slash"),
            (callable(self.function), "`function` must be callable"),
            (self.best in ("higher", "lower") or _is_real(self.best), '`best` is "higher", "lower" or a target'),
            (self.needs in ("prediction", "score", "probability"), "`needs` is prediction, score or probability"),
            (self.bounds is None or _are_bounds(self.bounds), "`bounds` is (low, high), where either may be None"),
        )
        for holds, rule in rules:
            if not holds:
                raise EvalReportError(f"the metric {quoted(self.key)}: {rule}.")


class MetricFailed(EvalReportError):
    """Whoever knows which model and rows were being measured adds them."""


def _is_real(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _ends(bounds: tuple[float | None, float | None] | None) -> tuple[float, float]:
    low, high = bounds or (None, None)
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def _are_bounds(bounds: Any) -> bool:
    try:
        low, high = _ends(bounds)
    except (TypeError, ValueError):
        return False
    return low < high


_ALL_ROWS: Summary[list[Rows]] = Summary("all rows", lambda rows: [rows])


def _arguments(metric: Metric, rows: Rows, layout: Layout) -> tuple[Array, Array]:
    """Binary labels are 0 and 1. Others are as in the file, and a matrix has their columns in sorted order."""
    truth, output = rows.truth, getattr(rows, metric.needs)
    if layout.has_positive or not isinstance(rows.sample.truth, Labels):
        truth, output = (side.astype(int if side.dtype.kind in "bi" else float) for side in (truth, output))
        return truth, output
    names = np.array(layout.classes)
    if all(is_number(name) and name.lstrip("-").isdigit() and str(int(name)) == name for name in layout.classes):
        names = names.astype(np.int64)
    return names[truth], names[output] if output.ndim == 1 else output[:, np.argsort(names)].astype(float)


def _drawn(copies: Array) -> Array:
    """Second copies follow all the first, so that a group or a batch of time keeps its rows together and in order."""
    return np.concatenate([np.flatnonzero(copies > copy) for copy in range(max(int(copies.max()), 1))])


def declare(metric: Metric, progress: Callable[[str], None]) -> MetricSpec:
    low, high = _ends(metric.bounds)

    def call(truth: Array, output: Array, weight: Array | None, where: str) -> float:
        try:
            value = metric.function(truth, output, **({} if weight is None else {"sample_weight": weight}))
            value = math.nan if value is None else float(value)
        except Exception as error:
            raise MetricFailed(
                f"the metric {quoted(metric.key)} raised {type(error).__name__} ({error}) on {where}. "
                "It must return one number, or NaN where it has no value, and take `sample_weight` in a weighted run."
            ) from error
        slack = 1e-9 * max(1.0, abs(value))
        if value < low - slack or value > high + slack:
            raise MetricFailed(f"the metric {quoted(metric.key)} gave {value!r} on {where}, outside its `bounds`.")
        return value

    def formula(sums: Sums) -> Array:
        parts, layout = sums.tally[_ALL_ROWS], sums.tally.layout
        if layout.counted_rows:
            raise EvalReportError(f"the metric {quoted(metric.key)} needs a row for each case. Remove `data.count`.")
        truth, output = map(np.concatenate, zip(*(_arguments(metric, rows, layout) for rows in parts), strict=True))
        unit = np.concatenate([rows.unit for rows in parts])
        weight = None
        if layout.heaviest is not None:
            weight = np.concatenate([np.ones(len(rows)) if rows.weight is None else rows.weight for rows in parts])
            row_counts = sums.tally[ROW_COUNTS]
            weight = weight * (
                row_counts.weight / row_counts.carrying * layout.heaviest
            )  # as in the file, for a sum's sake
        if sums.counts is None:
            return np.asarray(call(truth, output, weight, f"{len(truth):,} rows"))
        values = np.full(len(sums.counts), np.nan)
        for number, counts in enumerate(sums.counts):
            progress(f"{metric.key}: resample {number + 1:,} of {len(values):,}")
            if len(drawn := _drawn(counts[unit])):
                where = f"a resample of {len(truth):,} rows"
                values[number] = call(truth[drawn], output[drawn], pick(weight, drawn), where)
        return values

    return MetricSpec(
        metric.key,
        Recipe(formula, (_ALL_ROWS,), Percentile()),
        metric.best if isinstance(metric.best, str) else float(metric.best),
        (low, high),
        metric.needs,
        "fraction" if (low, high) == (0, 1) else "target",
        undefined="no_value",
        naming=Naming(None, label=metric.label or metric.key),
    )
