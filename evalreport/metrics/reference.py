"""Values from scikit-learn, which a run's own are checked against."""

from collections.abc import Callable
from typing import Any

from evalreport.metrics.summary import Rows
from evalreport.sklearn_helper import sklearn_metrics as sklearn_metrics


def from_sklearn(name: str, **options: object) -> Callable[[Rows], Any]:
    """The reference for a metric whose scikit-learn function takes the truth and the predictions."""
    return lambda rows: getattr(sklearn_metrics(), name)(
        rows.truth, rows.prediction, sample_weight=rows.weight, **options
    )
