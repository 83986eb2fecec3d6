"""Sets a run's overall values against scikit-learn's."""

import math
import warnings
from collections.abc import Iterator

import numpy as np

from evalreport.engine.accumulating import RowFilter
from evalreport.engine.tallying import Engine, MemoryEngine
from evalreport.engine.threads import in_parallel
from evalreport.inference.measurements import Measurement, Measurements
from evalreport.metrics.declaration import Average, MetricSpec
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.summary import Rows
from evalreport.predictions import Output, Sample
from evalreport.results import CrossCheck, Note

ROW_LIMIT = 100_000
MOST_RANKED_CLASSES = 50  # past this, that many are checked one by one, in place of the averages over all
_EPSILON = float(np.finfo(float).eps)


def agree(metric: MetricSpec, ours: float, theirs: float, weight_ratio: float = 1.0) -> bool:
    """scikit-learn takes some sums from others, and so loses as many digits as the weights span."""
    slack = 100 * _EPSILON * weight_ratio
    return math.isclose(ours, theirs, rel_tol=1e-8 + slack, abs_tol=0 if metric.unit == "target" else 1e-9 + slack)


def _of_one_class(rows: Rows, index: int) -> Rows:
    truth = rows.truth[:, index] if rows.truth.ndim == 2 else rows.truth == index
    sample = Sample(truth, {}, rows.sample.position, rows.weight)
    return Rows(rows.layout, sample, Output(score=rows.score[:, index]), rows.unit)


def _references(rows: Rows, measurements: Measurements) -> Iterator[tuple[Measurement, float]]:
    one_label = rows.truth.ndim == 2 and rows.n_classes == 1  # scikit-learn takes that for a binary task
    many = rows.n_classes > MOST_RANKED_CLASSES
    some = set(np.linspace(0, rows.n_classes - 1, MOST_RANKED_CLASSES).astype(int).tolist()) if many else set()
    for (_, index), measurement in measurements.items():
        metric = measurement.metric
        if not metric.reference or measurement.measure.value is None or (one_label and metric.needs == "prediction"):
            continue
        by_class = many and metric.recipe.sorts and (metric.per_class or isinstance(metric.recipe.interval, Average))
        if index in some if by_class else index is None:
            try:
                theirs = metric.reference(rows if index is None else _of_one_class(rows, index))
            except (ValueError, ZeroDivisionError):  # it takes no such input, such as a single class
                continue
            if math.isfinite(theirs := float(np.atleast_1d(theirs)[-1])):
                yield measurement, theirs


def cross_check(engine: Engine, measurements: dict[str, Measurements]) -> tuple[CrossCheck, list[Note]]:
    """`readings` are by run. A stream holds no rows to check."""
    row_counts, notes = engine.row_counts(RowFilter()), list[Note]()
    if not isinstance(engine, MemoryEngine) or row_counts.n > ROW_LIMIT:
        return CrossCheck(checked=0, agreed=0, row_limit=ROW_LIMIT, skipped=True), notes
    if any(measurement.metric.reference for found in measurements.values() for measurement in found.values()):
        sklearn_metrics()  # imported before the threads start
    rows = {run: engine.rows(RowFilter(), run) for run in measurements}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = list(in_parallel(lambda run: list(_references(rows[run], measurements[run])), measurements))
    for measurement, theirs in (pair for pairs in found for pair in pairs):
        if not agree(
            measurement.metric,
            ours := measurement.measure.value or 0.0,
            theirs,
            row_counts.heaviest / row_counts.lightest,
        ):
            model = next(model for model, runs in engine.layout.runs.items() if measurement.run in runs)
            notes.append(
                Note(
                    code="cross_check_failed",
                    model=model,
                    params={"metric": measurement.metric.key, "ours": repr(ours), "theirs": repr(theirs)},
                )
            )
    checked = sum(map(len, found))
    return CrossCheck(checked=checked, agreed=checked - len(notes), row_limit=ROW_LIMIT, skipped=False), notes
