"""Recomputes a run's overall values with scikit-learn."""

import math

import numpy as np

from evalreport.metrics.declaration import Metric
from evalreport.metrics.tally import Rows

ROW_LIMIT = 100_000


def reference_values(rows: Rows, metrics: list[Metric]) -> dict[str, float]:
    """scikit-learn's value for each metric that has a counterpart there."""
    found = {}
    one_label = rows.truth.ndim == 2 and rows.n_classes == 1  # scikit-learn takes that for a binary task
    for metric in metrics:
        if metric.reference and not (one_label and metric.needs == "prediction"):
            try:
                found[metric.key] = float(np.atleast_1d(metric.reference(rows))[-1])
            except (ValueError, ZeroDivisionError):  # it takes no such input, such as a single class
                continue
    return found


def agree(metric: Metric, ours: float, theirs: float) -> bool:
    return math.isclose(ours, theirs, rel_tol=1e-8, abs_tol=0 if metric.in_target_units else 1e-9)
