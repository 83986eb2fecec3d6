"""Metrics that any task may have: those of the config's `scores`, and the share of rows that a model answered."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np

from evalreport.config.schema import NamedScore
from evalreport.metrics.declaration import FRACTION, UNBOUNDED, ByRow, MetricSpec, Naming, NoInterval, Recipe, mean_of
from evalreport.metrics.labels import hit_rate
from evalreport.metrics.quantiles import quantile
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Rows, mean_cell
from evalreport.metrics.tally import Sums, Undefined
from evalreport.predictions import MARK, Layout
from evalreport.truth import Array


def _marks(score: str) -> ByRow:
    return lambda rows: rows.prediction if score == MARK else rows.output.marks[score]


def mean_mark(key: str, score: str, best: Literal["higher", "lower"], naming: Naming, layout: Layout) -> MetricSpec:
    """A proportion for a run whose marks are all 0 or 1."""
    by_row, sign = _marks(score), -1 if best == "higher" else 1
    graded = MetricSpec(
        key,
        mean_of(mean_cell(f"marks {score}", by_row)),
        best,
        UNBOUNDED,
        "prediction" if score == MARK else "nothing",
        "target",
        applies=lambda layout, output: score == MARK or score in output.marks,
        condition="a column of its own for this score",
        row_loss=lambda rows: sign * by_row(rows),
        naming=naming,
    )
    rate = hit_rate(key, f"marks {score}", by_row)
    rate = replace(graded, recipe=rate.recipe, bounds=FRACTION, unit="fraction", row_test=rate.row_test)
    if all(score in output.flags for output in layout.outputs.values() if graded.suits(layout, output)):
        return rate
    return replace(graded, for_flags=(score, rate))


def score_metric(key: str, score: NamedScore, layout: Layout) -> MetricSpec:
    return mean_mark(
        key, key, score.best, Naming("mean", label=score.name or key, is_score=True, unit=score.unit), layout
    )


def percentile_metric(mean: MetricSpec, typed: str) -> MetricSpec:
    """Such as `latency@p95`. Raises ValueError with the allowed range."""
    if not (re.fullmatch(r"p\d\d?(\.\d+)?", typed) and (level := float(typed[1:]) / 100)):
        raise ValueError(f"a score takes a percentile between 0 and 100, as in {mean.key}@p95.")
    recipe = quantile(f"marks {mean.key}", _marks(mean.key), level, lambda sizes: sizes.percentile(level))
    naming = replace(mean.named, family="percentile", parameter=typed, label=f"{mean.named.label} {typed}")
    plain = replace(mean, row_test=None, row_loss=None, for_flags=None, bounds=UNBOUNDED, unit="target")
    return replace(plain, key=f"{mean.key}@{typed}", recipe=recipe, naming=naming)


def _has_output(rows: Rows) -> Array:
    return np.ones(len(rows), bool) if rows.output.answered is None else rows.output.answered


def _before_dropping(sums: Sums) -> Array:
    if sums.tally[ROW_COUNTS].n != sums.tally.layout.rows["test"]:
        raise Undefined("rows_dropped")
    return np.asarray(sums.tally.output.answered_share)


def answered(layout: Layout) -> MetricSpec:
    """Rows that were dropped are in no unit and no slice, so then it is one plain count."""
    metric = replace(hit_rate("answered", "answered", _has_output), needs="nothing", row_loss=None)
    if layout.rows_before_dropping:
        return replace(metric, recipe=Recipe(_before_dropping, (), NoInterval("rows_dropped")), row_test=None)
    return metric
