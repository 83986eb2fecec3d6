"""The mean over a model's runs, with an interval that counts both the rows and the runs."""

import math
from dataclasses import replace

import numpy as np

from evalreport.inference.measurements import Measurement, Measurements
from evalreport.inference.subset import Subset
from evalreport.results import Measure
from evalreport.stats.intervals import critical_value
from evalreport.truth import Array

_FAR_OUT = 4


def over_runs(runs: list[Measurements], subset: Subset) -> Measurements:
    return {key: _mean([found[key] for found in runs], subset) for key in runs[0]} if runs[1:] else runs[0]


def _mean_of(arrays: list[Array | None]) -> Array | None:
    known = [values for values in arrays if values is not None]
    return sum(values / len(known) for values in known) + np.zeros(1) if len(known) == len(arrays) else None


def _mean(runs: list[Measurement], subset: Subset) -> Measurement:
    if lacking := next((run for run in runs if run.measure.value is None), None):
        return lacking  # leaving that run out would flatter the model
    values = np.array([run.measure.value for run in runs], float)
    resamples, left_out = _mean_of([run.resamples for run in runs]), _mean_of([run.left_out for run in runs])
    single = float(np.mean([run.error for run in runs]))
    mean = replace(
        runs[0],
        size=min(run.size for run in runs),
        error=single
        if resamples is None
        else float(subset.for_runs(runs[0].run).standard_error(resamples, left_out)[0]),
        undefined_resamples=max(run.undefined_resamples for run in runs),
        resamples=resamples,
        left_out=left_out,
        run_values=values,
    )
    value = float(np.clip(math.fsum(values / len(values)), values.min(), values.max()))
    if reasons := {run.measure.no_interval for run in runs} - {None, "no_variation"}:
        return replace(mean, measure=Measure(value=value, no_interval=min(map(str, reasons))))
    # The runs' own intervals know the metric's skew and bounds. Errors that the runs do not share average out of them.
    ends = np.array([(run.measure.low, run.measure.high) for run in runs], float)
    shared = min(1.0, mean.error / single) if single > 0 else 1.0
    of_rows = np.nan_to_num(np.abs(ends - values[:, None])).mean(axis=0) * shared
    reaches = np.hypot(of_rows, mean.run_error * critical_value(subset.level, mean.run_degrees))  # as Banerjee's
    low, high = np.clip([value - reaches[0], value + reaches[1]], *mean.metric.bounds).tolist()
    if not 0 < high - low < math.inf:
        return replace(mean, measure=Measure(value=value, no_interval="no_variation" if high == low else "overflow"))
    return replace(mean, measure=Measure(value=value, low=low, high=high, method="runs"))


def odd_run(measurement: Measurement) -> tuple[int, float, float] | None:
    """A run far beyond both the others' range and the error of the rows: its index, its value and their median."""
    if (values := measurement.run_values) is None or len(values) < 3:
        return None
    index = int(np.abs(values - np.median(values)).argmax())
    others = np.delete(values, index)
    ordinary = max(float(np.ptp(others)), measurement.error) * (
        1 + 8 / len(others) ** 2
    )  # few runs may lie close by luck
    value, usual = float(values[index]), float(np.median(others))
    is_odd = measurement.error > 0 and abs(value - usual) > _FAR_OUT * ordinary
    return (index, value, usual) if is_odd else None
