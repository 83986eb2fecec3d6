"""The reliability diagram, and a test of calibration on its bins."""

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel
from evalreport.inference.intervals import Bounds, proportion_bounds
from evalreport.inference.measurements import to_measure
from evalreport.inference.subset import Subset
from evalreport.metrics.probability import RELIABILITY
from evalreport.results import Calibration, CalibrationBin
from evalreport.stats.errors import ratio
from evalreport.stats.significance import chi_squared
from evalreport.truth import Array


def _p_value(weights: Array, predicted: Array, observed: Array, subset: Subset) -> float | None:
    """A chi-squared test of each bin's gap between observed and predicted, from the sums of each unit."""
    total, gaps = weights.sum(axis=0), observed - predicted
    share = ratio(predicted.sum(axis=0), total)
    size = subset.effective_size(weights)
    if_calibrated = ratio(total**2 * share * (1 - share), size)
    seen = (subset.by_cluster(gaps - weights * ratio(gaps.sum(axis=0), total)) ** 2).sum(axis=0)
    # The larger variance keeps one surprise in a sparse bin from deciding the test.
    variance = np.fmax(if_calibrated, seen)
    # A bin that is certain and always wrong has none, and gets that of one row.
    variance = np.where((variance == 0) & (gaps.sum(axis=0) != 0), ratio(total, size) ** 2, variance)
    used = variance > 0
    return chi_squared(gaps.sum(axis=0)[used], variance[used]) if used.any() else None


def _calibration(measured: MeasuredModel) -> list[Calibration]:
    subset = measured.subset
    weights, predicted, observed = np.moveaxis(measured.tally[RELIABILITY], 1, 0)
    total = weights.sum(axis=0)
    rate = np.minimum(ratio(observed.sum(axis=0), total), 1)
    bounds = proportion_bounds(observed, weights, subset) if subset.resampled else Bounds.none(rate, "turned_off")
    bins = [
        CalibrationBin(
            index=index,
            share=total[index] / total.sum(),
            predicted=predicted[:, index].sum() / total[index],
            observed=to_measure(rate, "no_weight", bounds, index),
        )
        for index in np.flatnonzero(total).tolist()
    ]
    p_value = _p_value(weights, predicted, observed, subset) if subset.resampled else None
    return [Calibration(model=measured.model, bins=bins, p_value=p_value)]


CALIBRATION = Diagnostic(_calibration, applies=lambda planned: planned.output.gives("confidence"))
