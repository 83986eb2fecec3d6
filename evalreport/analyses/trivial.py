"""The values of the predictor that ignores its input."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evalreport.engine.accumulating import Request, RowFilter
from evalreport.engine.tallying import Engine, MemoryEngine
from evalreport.inference.measurements import number, value_of
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.summary import given
from evalreport.metrics.tally import Tally
from evalreport.metrics.user import MetricFailed
from evalreport.predictions import TRIVIAL, Chunk, Sample
from evalreport.tasks.task import Task
from evalreport.truth import Labels


def _suited(engine: Engine, metrics: list[MetricSpec]) -> list[MetricSpec]:
    output = engine.design.constants.get(TRIVIAL)
    return [
        metric for metric in metrics if output and metric.needs != "nothing" and metric.suits(engine.layout, output)
    ]


def _needs_rows(engine: Engine, task: Task, metric: MetricSpec) -> bool:
    """It treats all rows of a class alike, so for the usual metrics one weighted row can stand for them."""
    prediction = engine.design.constants[TRIVIAL].prediction
    return not (engine.layout.classes and given(prediction).ndim == 1 and metric in task.metrics)


def trivial_requests(engine: Engine, task: Task, metrics: list[MetricSpec]) -> Iterator[Request]:
    for metric in (metric for metric in _suited(engine, metrics) if _needs_rows(engine, task, metric)):
        yield from (Request(RowFilter(), TRIVIAL, summary) for summary in metric.recipe.reads)


def _on_one_row_a_class(engine: Engine) -> Tally:
    weights = engine.row_counts(RowFilter()).class_weights
    occurring = np.flatnonzero(weights)
    layout = replace(engine.layout, groups={}, heaviest=float(weights.max()), fineness=None)
    small = MemoryEngine(layout, Chunk({"test": Sample(Labels(occurring), {}, occurring, weights[occurring])}))
    small.design.constants = engine.design.constants
    return small.tally(RowFilter(), TRIVIAL)


def trivial_values(engine: Engine, task: Task, metrics: list[MetricSpec]) -> dict[str, float | None]:
    values, by_class = dict[str, float | None].fromkeys(metric.key for metric in metrics), None
    for metric in _suited(engine, metrics):
        tally = engine.tally(RowFilter(), TRIVIAL)
        if not _needs_rows(engine, task, metric):
            tally = by_class = by_class or _on_one_row_a_class(engine)
        with suppress(MetricFailed):  # a user's function need not take constant predictions
            values[metric.key] = number(value_of(metric, tally)[0][-1])
    engine.release(RowFilter(), TRIVIAL)
    return values
