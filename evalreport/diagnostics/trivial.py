"""The predictor that ignores its input: always the mean, or the commonest class at the classes' own rates."""

from dataclasses import replace

import numpy as np

from evalreport.inference.measuring import number, value_of
from evalreport.metrics.declaration import Metric
from evalreport.metrics.tally import Rows, Tally
from evalreport.predictions import Output, Sample


def trivial_values(sample: Sample, metrics: list[Metric]) -> dict[str, float | None]:
    if sample.task in ("binary", "multiclass"):
        # It treats all rows of a class alike, so one weighted row stands for them.
        totals = sample.class_totals(sample.weight).astype(float)
        sample = replace(sample, truth=np.flatnonzero(totals), weight=totals[totals > 0])
        rates = totals / totals.sum()
        score = np.broadcast_to(rates, (len(sample), len(rates)))
        score = score[:, 1] if sample.task == "binary" else score
        output = Output(np.full(len(sample), rates.argmax()), score, score)
    else:
        mean = np.broadcast_to(np.average(sample.truth, 0, sample.weight), sample.truth.shape)
        output = Output(mean > 0.5, mean, mean) if sample.classes else Output(mean, n_features=0)
    tally = Tally(Rows.of(sample, output))
    return {metric.key: number(value_of(metric, tally)[0][-1]) for metric in metrics}
