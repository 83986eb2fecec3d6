"""The primary metric in each period. Values alone: a period holds too few independent batches for an interval."""

from collections.abc import Iterator

import numpy as np

from evalreport.analyses.declaration import Analysis, Evaluation
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.inference.measurements import number, value_of
from evalreport.metrics.user import MetricFailed
from evalreport.predictions import Layout
from evalreport.results import Trend


def _periods(layout: Layout) -> dict[RowFilter, float]:
    return {
        RowFilter("test", at, code): float(str(*period.values()))
        for at, slicing in enumerate(layout.slicings)
        for code, period in enumerate(slicing.slices if slicing.kind == "periods" else [])
    }


def _requests(evaluation: Evaluation) -> Iterator[Request]:
    for period in _periods(evaluation.layout):
        for summary in evaluation.plan.primary.recipe.reads:
            yield from (Request(period, run, summary) for run in evaluation.layout.outputs)


def _trends(evaluation: Evaluation) -> list[Trend]:
    engine, primary, periods = evaluation.engine, evaluation.plan.primary, _periods(evaluation.layout)
    trends = [Trend(model=model, times=list(periods.values()), values=[]) for model in evaluation.layout.runs]
    for period in periods:
        for trend, runs in zip(trends, evaluation.layout.runs.values(), strict=True):
            try:
                trend.values.append(
                    number(np.mean([value_of(primary, engine.tally(period, run))[0][-1] for run in runs]))
                )
            except MetricFailed:  # a period may be too short for a user's function
                trend.values.append(None)
        engine.release(period)
    return trends if len(periods) > 1 else []


TRENDS = Analysis(_trends, _requests)
