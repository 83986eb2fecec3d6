"""Observed rates against predicted ones: in bins, with a test on them, and for risks as a smooth curve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, rounded_sums
from evalreport.inference.intervals import RARE_CLASS, Bounds, proportion_bounds
from evalreport.inference.measurements import to_measure
from evalreport.inference.subset import Subset
from evalreport.metrics import bins
from evalreport.metrics.declaration import ByRow
from evalreport.metrics.probability import RELIABILITY, binned_risks
from evalreport.metrics.summary import Cell, Rows, Settled, Summary, cell, derived
from evalreport.predictions import pick
from evalreport.results import Calibration, CalibrationBin, SmoothCurve
from evalreport.stats.errors import ratio
from evalreport.stats.significance import chi_squared
from evalreport.stats.smoothing import logistic_fit, natural_spline
from evalreport.truth import Array, scrambled

_FINE, _SAMPLED, _DRAWN, _SPREAD_BINS = 50, 1 << 15, 40, 30
_FEWEST_IN_A_GROUP = 20
_EVENTS_FOR_A_KNOT = 100
_KNOTS = ((0.1, 0.5, 0.9), (0.05, 0.35, 0.65, 0.95))  # Harrell's quantiles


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


def _bins(
    weights: Array, predicted: Array, observed: Array, subset: Subset, *, dependent: bool = False
) -> list[CalibrationBin]:
    total = weights.sum(axis=0)
    rate = np.minimum(ratio(observed.sum(axis=0), total), 1)
    bounds = (
        proportion_bounds(observed, weights, subset, dependent=dependent)
        if subset.resampled
        else Bounds.none(rate, "turned_off")
    )
    return [
        CalibrationBin(
            index=index,
            share=total[index] / total.sum(),
            predicted=predicted[:, index].sum() / total[index],
            observed=to_measure(rate, "no_weight", bounds, index),
        )
        for index in np.flatnonzero(total).tolist()
    ]


@dataclass(frozen=True)
class Risks:
    """Predicted risks of one outcome. `outcomes` gives whether it occurred, and any factor on a row's weight."""

    name: str
    of_rows: ByRow
    outcomes: Callable[[Rows], tuple[Array, Array | None]]
    after: tuple[Summary[Any], ...] = ()

    @property
    def sample(self) -> Summary[Array]:
        """Enough of them, in order, to cut them into bins of equal count and to draw their spread."""

        def of_chunk(rows: Rows) -> bins.ValueSample:
            step = max(1, rows.layout.rows["test"] // (4 * _SAMPLED))  # thinned first, since drawing costs more
            among = (
                np.flatnonzero(rows.sample.position % step == 0)
                if step > 1 and rows.sample.count is None
                else slice(None)
            )
            values, weight = self.of_rows(rows)[among], pick(rows.weight, among)
            pairs = np.column_stack([values, np.ones(len(values)) if weight is None else weight])
            return bins.ValueSample.of(pairs, scrambled(rows.sample.position[among]), _SAMPLED)

        def settle(drawn: bins.ValueSample, known: Settled) -> Array:
            return np.asarray(drawn.values[np.lexsort(drawn.values.T[::-1])].T)

        return Summary(f"sample of {self.name}", of_chunk, settle=settle, as_given=True)

    @property
    def sums(self) -> Cell:
        """Units × (weight, predicted, observed) × fine bins."""
        sample = self.sample
        edges = derived(
            f"edges of {self.name}", lambda known: _quantiles(known[sample], np.arange(1, _FINE) / _FINE), sample
        )

        def of_chunk(rows: Rows) -> Array:
            risks, (occurred, factor) = self.of_rows(rows), self.outcomes(rows)
            fine = bins.count_below(rows[edges], risks)
            return binned_risks(rows, fine, _FINE, risks, occurred, factor)

        return cell(f"bins of {self.name}", of_chunk, edges, *self.after, is_wide=True)


def _quantiles(sample: Array, levels: Array) -> Array:
    reached = np.cumsum(sample[1])
    return (
        np.asarray(sample[0][np.searchsorted(reached, levels * reached[-1] * (1 - 1e-12))]) if len(reached) else levels
    )


def _smooth(weights: Array, predicted: Array, observed: Array, subset: Subset) -> SmoothCurve | None:
    used = weights.sum(axis=0) > 0
    weights, observed = (subset.by_cluster(sums[:, used]) for sums in (weights, observed))
    x = special.logit(np.clip(predicted[:, used].sum(axis=0) / weights.sum(axis=0), 1e-6, 1 - 1e-6))
    rarer = min(observed.sum(), (weights - observed).sum())
    knots = np.unique(np.quantile(x, _KNOTS[bool(rarer >= _EVENTS_FOR_A_KNOT)]))
    if rarer < RARE_CLASS or len(knots) < 3 or len(x) < 2 * len(knots):
        return None
    if (fit := logistic_fit(natural_spline(x, knots), weights, observed)) is None:
        return None
    risks = np.linspace(special.expit(x.min()), special.expit(x.max()), _DRAWN)
    basis = natural_spline(special.logit(risks), knots)
    centre, reach = basis @ fit[0], np.sqrt(((basis @ fit[1]) * basis).sum(axis=1)) * subset.critical(len(weights) - 1)
    low, y, high = (rounded_sums(special.expit(centre + side * reach * subset.resampled), 6) for side in (-1, 0, 1))
    return SmoothCurve(x=rounded_sums(risks, 6), y=y, low=low, high=high)


def risk_calibration(measured: MeasuredModel, risks: Risks) -> Calibration:
    sums, sample = np.moveaxis(measured.tally[risks.sums], 1, 0), measured.tally[risks.sample]
    # Groups of a few rows would show noise alone.
    joined = next((size for size in (5, 10) if measured.subset.n * size >= _FEWEST_IN_A_GROUP * _FINE), 25)
    grouped = sums.reshape(3, -1, _FINE // joined, joined).sum(axis=-1)
    top = float(_quantiles(sample, np.array([0.995]))[0]) or 1.0
    counts, edges = np.histogram(sample[0].clip(max=top), _SPREAD_BINS, (0, top), weights=sample[1])
    return Calibration(
        model=measured.model,
        bins=[],
        p_value=None,
        groups=_bins(grouped[0], grouped[1], grouped[2], measured.subset, dependent=bool(risks.after)),
        curve=_smooth(sums[0], sums[1], sums[2], measured.subset),
        edges=rounded_sums(edges, 6),
        shares=rounded_sums(counts / (counts.sum() or 1), 6),
    )


_OF_POSITIVE_CLASS = Risks("probabilities", lambda rows: rows.probability, lambda rows: (rows.truth, None))


def _calibration(measured: MeasuredModel) -> list[Calibration]:
    subset, (weights, predicted, observed) = measured.subset, np.moveaxis(measured.tally[RELIABILITY], 1, 0)
    record = Calibration(model=measured.model, bins=[], p_value=None)
    if subset.layout.has_positive:
        record = risk_calibration(measured, _OF_POSITIVE_CLASS)
    record.bins = _bins(weights, predicted, observed, subset)
    record.p_value = _p_value(weights, predicted, observed, subset) if subset.resampled else None
    return [record]


CALIBRATION = Diagnostic(
    _calibration,
    lambda planned: [_OF_POSITIVE_CLASS.sums] if planned.layout.has_positive else [],
    lambda planned: planned.output.gives("confidence"),
)
