"""Sets a run's overall values against scikit-learn's."""

import math
import warnings
from collections.abc import Iterator
from itertools import chain

import numpy as np

from evalreport.analyses.declaration import ALL_ROWS, Analysis, Evaluation
from evalreport.engine.tallying import MemoryEngine
from evalreport.engine.threads import in_parallel
from evalreport.inference.measurements import Measurement, Measurements
from evalreport.metrics.declaration import Average, MetricSpec
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.summary import Rows
from evalreport.predictions import Output, Sample
from evalreport.results import CrossCheck, Note, Parameter, Record
from evalreport.truth import Labels, LabelSets

ROW_LIMIT = 100_000
MOST_RANKED_CLASSES = 50  # past this, that many are checked one by one, in place of the averages over all
_EPSILON = float(np.finfo(float).eps)


def agree(metric: MetricSpec, ours: float, theirs: float, weight_ratio: float = 1.0) -> bool:
    """scikit-learn takes some sums from others, and so loses as many digits as the weights span."""
    slack = 100 * _EPSILON * weight_ratio
    return math.isclose(ours, theirs, rel_tol=1e-8 + slack, abs_tol=0 if metric.unit == "target" else 1e-9 + slack)


def _of_one_class(rows: Rows, index: int) -> Rows:
    sample = Sample(Labels(rows.sample.truth.is_of(index)), {}, rows.sample.position, rows.weight)
    return Rows(rows.layout, sample, Output(score=rows.score[:, index]), rows.unit)


def _references(rows: Rows, measurements: Measurements) -> Iterator[tuple[Measurement, float]]:
    one_label = (
        isinstance(rows.sample.truth, LabelSets) and rows.n_classes == 1
    )  # scikit-learn takes that for a binary task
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


def _cross_check(evaluation: Evaluation) -> Iterator[Record]:
    """A stream holds no rows to check."""
    engine, by_run, counts = evaluation.engine, evaluation.by_run, evaluation.subset.row_counts
    if not isinstance(engine, MemoryEngine) or counts.n > ROW_LIMIT:
        yield CrossCheck(checked=0, agreed=0, row_limit=ROW_LIMIT, skipped=True)
        return
    if any(metric.reference for metric in evaluation.plan.metrics):
        sklearn_metrics()  # imported before the threads start
    models = {run: model for model, runs in engine.layout.runs.items() for run in runs}
    rows = {run: engine.rows(ALL_ROWS, run) for run in models}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pairs = list(chain(*in_parallel(lambda run: list(_references(rows[run], by_run[run])), models)))
    failed = 0
    for measurement, theirs in pairs:
        metric, ours = measurement.metric, measurement.measure.value or 0.0
        if not agree(metric, ours, theirs, counts.heaviest / counts.lightest):
            failed += 1
            params: dict[str, Parameter] = {"metric": metric.key, "ours": repr(ours), "theirs": repr(theirs)}
            yield Note(code="cross_check_failed", model=models[measurement.run], params=params)
    yield CrossCheck(checked=len(pairs), agreed=len(pairs) - failed, row_limit=ROW_LIMIT, skipped=False)


CROSS_CHECK = Analysis(_cross_check, progress="Checking against scikit-learn")
