"""A binary model across thresholds: rates, net benefit, cost and operating points."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalreport.diagnostics.cuts import EXTREMES, OPERATING_THRESHOLDS, POINT_RULES
from evalreport.diagnostics.declaration import (
    Diagnostic,
    MeasuredModel,
    PlannedModel,
    has_scores,
    rounded_sums,
)
from evalreport.diagnostics.notes import note_on
from evalreport.inference.measurements import number, read_metrics, value_of
from evalreport.metrics import bins, labels
from evalreport.metrics.costs import Costs
from evalreport.metrics.summary import Cell, Rows, Settled, Summary, cell, derived, given
from evalreport.metrics.tally import Tally
from evalreport.predictions import TRIVIAL, cut_for
from evalreport.results import Note, OperatingPoint, Thresholds
from evalreport.stats.errors import ratio
from evalreport.truth import Array

RATES = [labels.RECALL, labels.SPECIFICITY, labels.PRECISION, labels.NPV, labels.F1]


def _operating_cuts(known: Rows | Settled) -> Array:
    """From the printed thresholds, exactly as a config with one of them would cut."""
    is_logit = known.output.score_kind == "logit"
    return np.array([cut_for(known[OPERATING_THRESHOLDS][rule], logit=is_logit) for rule in POINT_RULES])


def _count_between_cuts(rows: Rows) -> Array:
    codes = 2 * bins.count_below(_operating_cuts(rows), rows.score) + rows.truth
    return rows.total_by(codes, 2 * len(POINT_RULES) + 2).reshape(rows.n_units, -1, 2)


_BETWEEN_CUTS = cell("between operating points", _count_between_cuts, OPERATING_THRESHOLDS)


def _outcomes_at(rule: str) -> Cell:
    def outcomes(known: Settled) -> Array:
        cuts, sums = _operating_cuts(known), known[_BETWEEN_CUTS]
        first_called = np.count_nonzero(cuts <= cuts[POINT_RULES.index(rule)])
        table = np.stack([sums[:, :first_called].sum(axis=1), sums[:, first_called:].sum(axis=1)], axis=-1)
        return labels.of_two_classes(table.reshape(-1, 4))

    return derived(f"outcomes at {rule}", outcomes, _BETWEEN_CUTS)


def _cost_at(rule: str, costs: Costs) -> Summary[float]:
    def of_chunk(rows: Rows) -> float:
        called = given(rows.output.cut_at(rows[OPERATING_THRESHOLDS][rule]).prediction)
        return float(rows.total(costs.of(rows, rows.truth, called)).sum())

    return Summary(f"cost at {rule}", of_chunk, after=(OPERATING_THRESHOLDS,))


def _point(
    measured: MeasuredModel, tally: Tally, rule: str, threshold: float | None, cost: float | None
) -> OperatingPoint:
    measurements = read_metrics(measured.subset, measured.model, RATES, tally=tally)
    counts = {name: round(float(sums[1]), 6) for name, sums in labels.outcomes(tally.total)._asdict().items()}
    measures = {metric.key: measurements[metric.key, None].measure for metric in RATES}
    return OperatingPoint(rule=rule, threshold=threshold, measures=measures, counts=counts, cost=cost)


def _movable_points(planned: PlannedModel) -> tuple[str, ...]:
    # A confidence comes with its labels, so no threshold in a config could move them.
    return () if planned.output.score_kind == "confidence" else POINT_RULES


def _operating_points(measured: MeasuredModel) -> Iterator[OperatingPoint]:
    output, tally, costs = measured.planned.output, measured.tally, measured.planned.costs
    weight = measured.subset.row_counts.carrying

    if output.prediction is not None:
        configured = output.threshold if isinstance(output.threshold, float) else None
        cost = number(value_of(costs.metric(binary=True), tally)[0][0]) if costs else None
        yield _point(measured, tally, "configured", configured, cost)
    for rule in _movable_points(measured.planned):
        moved, cost = (
            tally.swapping({labels.OUTCOMES: _outcomes_at(rule)}),
            number(tally[_cost_at(rule, costs)] / weight) if costs else None,
        )
        yield _point(measured, moved, rule, tally[OPERATING_THRESHOLDS][rule], cost)


def _grid(known: Settled) -> Array:
    if known.output.probability is not None:
        return np.arange(100) / 100
    low, high = known[EXTREMES].lowest[-1], known[EXTREMES].highest[0]
    return np.unique(np.linspace(low / 2, high / 2, 101) * 2)  # halved, or the widest range would overflow


_GRID = derived("threshold grid", _grid, EXTREMES)


def _above(costs: Costs | None) -> Summary[Array]:
    """Sums over the rows above each cut, after those over all rows: negatives, positives, and the two costs."""

    def of_chunk(rows: Rows) -> Array:
        cuts = np.array([cut_for(value, logit=rows.output.score_kind == "logit") for value in rows[_GRID]])
        count, sums = len(cuts) + 1, np.zeros((4, len(cuts) + 1))
        for part in rows.spans():
            passed = _cuts_passed(cuts, part)
            sums[:2] += part.binned(2 * passed + part.truth, 2 * count).reshape(-1, 2).T
            if costs:
                sums[2:] += [part.binned(passed, count, costs.if_called(part, called)) for called in (False, True)]
        return np.cumsum(sums[:, ::-1], axis=1)[:, ::-1]

    return Summary("above each threshold", of_chunk, after=(_GRID,))


def _cuts_passed(cuts: Array, rows: Rows) -> Array:
    if rows.output.probability is None or rows.output.score_kind == "logit":
        return np.searchsorted(cuts, rows.score)
    # The cuts are hundredths, so a product finds the place, give or take its rounding.
    nearest = np.minimum((rows.score * 100 + 0.5).astype(np.intp), 99)
    return np.asarray(nearest + (rows.score > cuts[nearest]))


def _thresholds(measured: MeasuredModel) -> Iterator[Thresholds]:
    if not measured.subset.row_counts.class_carrying.all():
        return
    grid, costs, sums = measured.tally[_GRID], measured.planned.costs, measured.tally[_above(measured.planned.costs)]
    (negatives, positives, of_none, of_all), (fp, tp, spared, called) = sums[:, 0], sums[:, 1:]
    total, is_probability = positives + negatives, measured.planned.output.probability is not None
    series = {
        "recall": tp / positives,
        "specificity": 1 - fp / negatives,
        "precision": ratio(tp, tp + fp),
        "f1": 2 * tp / (tp + fp + positives),
    }

    def net_benefit(tp: Array, fp: Array) -> list[float] | None:
        return rounded_sums((tp - fp * grid / (1 - grid)) / total, 6) if is_probability else None

    has_costs = costs is not None and np.isfinite(sums).all()
    yield Thresholds(
        model=measured.model,
        thresholds=grid.tolist(),
        series={key: [number(value) for value in values.round(10).round(4)] for key, values in series.items()},
        net_benefit=net_benefit(tp, fp),
        net_benefit_of_all=net_benefit(positives, negatives),
        points=list(_operating_points(measured)),
        cost=[float(f"{value:.6g}") for value in (of_none - spared + called) / total] if has_costs else None,
        cost_of_all=of_all / total if has_costs else None,
        cost_of_none=of_none / total if has_costs else None,
    )


def _dearer_than_no_model(measured: MeasuredModel) -> Iterator[Note]:
    cost, least = measured.measure("cost").value, measured.trivial.get("cost")
    if cost is not None and least is not None and cost > least + 1e-9 * abs(cost):
        calls_all = given(measured.subset.tally(TRIVIAL).output.prediction)[0]
        yield note_on(measured, "dearer_than_no_model", "all" if calls_all else None, value=cost, fixed=least)


def _reads(planned: PlannedModel) -> list[Summary[Any]]:
    rules, costs = _movable_points(planned), planned.costs
    return [_above(costs), *map(_outcomes_at, rules), *(_cost_at(rule, costs) for rule in rules if costs)]


THRESHOLDS = Diagnostic(_thresholds, _reads, has_scores)
DEARER_THAN_NO_MODEL = Diagnostic(_dearer_than_no_model)
