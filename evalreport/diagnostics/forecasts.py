"""Whether quantiles and intervals keep their promise, and the worst series over time."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel, has_labels
from evalreport.diagnostics.notes import note_on
from evalreport.inference.intervals import Bounds, proportion_bounds
from evalreport.inference.measurements import number, to_measure
from evalreport.metrics import forecasts
from evalreport.metrics.regression import absolute_error
from evalreport.metrics.summary import WEIGHT, Cell, Rows, Settled, Summary, given
from evalreport.results import Coverage, Measure, Note, Record, Trace
from evalreport.stats.errors import ratio
from evalreport.truth import Array

_OFF_BY = 0.02  # or a fifth of the share that an interval promises to miss, if that is less
_WORST_SERIES = 3
_MOST_POINTS = 240


def _promises(planned: PlannedModel) -> list[tuple[Literal["quantile", "interval"], float, Cell]]:
    return [
        *(("quantile", level, forecasts.below(level)) for level in sorted(planned.output.quantiles)),
        *(("interval", level, forecasts.inside(level)) for level in sorted(planned.output.intervals)),
    ]


def _count_crossings(rows: Rows) -> int:
    crossed = np.zeros(len(rows), bool)
    for lower, upper in pairwise(sorted(rows.output.quantiles)):
        crossed |= rows.output.quantiles[lower] > rows.output.quantiles[upper]
    for bounds in rows.output.intervals.values():
        crossed |= bounds[:, 0] > bounds[:, 1]
    return rows.cases(crossed)


_CROSSINGS: Summary[int] = Summary("crossings", _count_crossings)


def _observed(measured: MeasuredModel, cell: Cell) -> Measure:
    tally, subset = measured.tally, measured.subset
    share = np.minimum(np.atleast_1d(tally.summed(cell) / tally.summed(WEIGHT)), 1)
    bounds = (
        proportion_bounds(tally[cell], tally[WEIGHT], subset) if subset.resampled else Bounds.none(share, "turned_off")
    )
    return to_measure(share, "no_weight", bounds, 0)


def _coverage(measured: MeasuredModel) -> Iterator[Record]:
    misses = []
    for kind, level, cell in _promises(measured.planned):
        found = _observed(measured, cell)
        yield Coverage(model=measured.model, kind=kind, promised=level, observed=found)
        # Rows that equal a quantile may count on either side of it, as a demand of 0 does.
        least = _observed(measured, forecasts.below(level, strictly=True)) if kind == "quantile" else found
        is_central = kind == "quantile" and round(abs(1 - 2 * level), 12) in measured.planned.output.intervals
        if found.high is not None and least.low is not None and not is_central:
            beyond = max(level - found.high, least.low - level)
            if beyond > 0 and abs((found.value or 0) - level) >= min(_OFF_BY, min(level, 1 - level) / 5):
                misses.append((kind == "interval", beyond, kind, level, found.value))
    if misses:
        *_, kind, level, value = max(misses)
        yield note_on(measured, "coverage_off", kind, level=level, value=value)
    if count := measured.tally[_CROSSINGS]:
        yield note_on(measured, "crossing_quantiles", count=count)
    shared = forecasts.shared_quantiles(measured.planned.layout)
    if ("wql", None) in measured.measurements and len(shared) < len(measured.planned.output.quantiles):
        yield note_on(measured, "unshared_quantiles", levels=[f"{level:g}" for level in shared])


def _coverage_reads(planned: PlannedModel) -> list[Summary[Any]]:
    strict = [forecasts.below(level, strictly=True) for level in planned.output.quantiles]
    return [_CROSSINGS, WEIGHT, *strict, *(cell for *_, cell in _promises(planned))]


def _no_better_than_naive(measured: MeasuredModel) -> Iterator[Note]:
    history, mase = measured.planned.layout.history, measured.measure("mase").value
    if history is not None and mase is not None and mase >= 1:
        yield note_on(measured, "no_better_than_naive", value=mase, season=history.season)


def _worst_series(planned: PlannedModel) -> Summary[Array]:
    """By the mean of the primary metric's loss where it has one, and else of the absolute error."""
    loss = planned.primary.row_loss or absolute_error

    def of_chunk(rows: Rows) -> Array:
        series, count = given(rows.sample.series), len(rows.layout.series)
        return np.array([rows.binned(series, count, values) for values in (loss(rows), None)])

    def settle(sums: Array, known: Settled) -> Array:
        ranked = np.argsort(-ratio(*sums), kind="stable")
        return np.asarray(ranked[sums[1][ranked] > 0][:_WORST_SERIES])

    return Summary("worst series", of_chunk, settle=settle)


def _trace_sums(planned: PlannedModel) -> Summary[Array]:
    """Series × (weight, time, truth, each model's forecast) × points."""
    worst, timeline = _worst_series(planned), planned.layout.timeline
    models = list(filter(planned.has_labels_of, planned.layout.runs))
    assert timeline is not None
    steps, in_a_point = timeline.steps, math.ceil(len(timeline.steps) / _MOST_POINTS)
    points = math.ceil(len(steps) / in_a_point)

    def of_chunk(rows: Rows) -> Array:
        step = given(rows.sample.step)
        point = step.astype(np.intp) // in_a_point
        sides = [
            np.ones(len(rows)),
            steps[step] - steps[0],
            rows.truth,
            *(rows.peer(model).prediction for model in models),
        ]
        insides = [rows.sample.series == series for series in rows[worst]]
        return np.array(
            [[rows.binned(point, points, np.where(inside, side, 0)) for side in sides] for inside in insides]
        )

    return Summary("traces", of_chunk, after=(worst,))


def _traces(measured: MeasuredModel) -> Iterator[Trace]:
    """Chosen by the baseline's errors, and drawn with every model's forecast."""
    planned, layout = measured.planned, measured.planned.layout
    if layout.timeline is None or planned.baseline != measured.model:
        return
    models = list(filter(planned.has_labels_of, layout.runs))
    for series, sums in zip(measured.tally[_worst_series(planned)], measured.tally[_trace_sums(planned)], strict=True):
        times, truth, *lines = sums[1:, sums[0] > 0] / sums[0, sums[0] > 0]
        yield Trace(
            series=layout.series[series] or None if planned.row_ids else None,
            times=(times + layout.timeline.steps[0]).tolist(),
            truth=truth.tolist(),
            forecasts={model: list(map(number, line)) for model, line in zip(models, lines, strict=True)},
        )


COVERAGE = Diagnostic(_coverage, _coverage_reads, lambda planned: bool(_promises(planned)))
NO_BETTER_THAN_NAIVE = Diagnostic(_no_better_than_naive)
TRACES = Diagnostic(
    _traces,
    lambda planned: [_trace_sums(planned)] if planned.baseline in (None, planned.model) else [],
    lambda planned: planned.layout.timeline is not None and has_labels(planned),
    needs_baseline=True,
)
