"""One model on several test sets: its shift from the first, and its value pooled over all. Sets are independent."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from evalreport.inference.gaps import independent_difference
from evalreport.inference.paired import adjust, is_clear
from evalreport.results import Difference, Estimate, Findings, Measure, MetricInfo, Pooled, Shift, Standing
from evalreport.stats.intervals import Scale, critical_value
from evalreport.stats.pooling import random_effects
from evalreport.stats.significance import two_sided

FEWEST_POOLED = 3
_SCALES: dict[object, tuple[Literal["logit", "log", "plain"], Scale]] = {
    (0, 1): ("logit", Scale(0, 1)),
    (0, None): ("log", Scale(0, math.inf)),
    None: ("plain", Scale(-math.inf, math.inf)),
}


def _overall(findings: Findings) -> dict[tuple[str, str], Estimate]:
    return {
        (item.model, item.metric): item for item in findings.estimates if item.is_overall and item.value is not None
    }


def _sign(info: MetricInfo) -> int:
    return {"higher": 1, "lower": -1}.get(info.direction, 0)


def shifts(first: Findings, others: dict[str, Findings]) -> list[Shift]:
    """Holm's adjustment runs within a metric, over the sets and models."""
    before, level, families = _overall(first), first.settings.level, dict[str, list[Shift]]()
    for name, findings in others.items():
        for (model, metric), estimate in _overall(findings).items():
            if (model, metric) in before:
                difference = independent_difference(estimate, before[model, metric], level)
                families.setdefault(metric, []).append(
                    Shift(model=model, metric=metric, test_set=name, **dict(difference))
                )
    for info in first.metrics:
        for shift in adjust(families.get(info.key, [])):
            shift.flagged = is_clear(shift, level) and _sign(info) * (shift.difference or 0) < 0
    return [shift for family in families.values() for shift in family]


class Span(NamedTuple):
    """A set's value with the ends of its interval, which it may lack, and its cases."""

    value: float
    low: float | None
    high: float | None
    n: int


def _span(value: float | None, found: Measure | Difference, n: int) -> Iterator[Span]:
    if value is not None and (found.low is not None or found.no_interval == "no_variation"):
        yield Span(value, found.low, found.high, n)


def _on_scale(span: Span, scale: Scale, level: float) -> tuple[float, float]:
    """The value and the standard error that its interval implies.

    A perfect value lies at infinity, so it is moved in by about half a case, which is an eighth of its interval.
    """
    value, (low, high) = span.value, (span.value if end is None else end for end in (span.low, span.high))
    if value in (scale.low, scale.high):
        value += ((low if value == scale.high else high) - value) / 8
    centre, *ends = scale.forward(np.array([value, low, high]))
    reaches = [abs(end - centre) for end in ends if math.isfinite(end)]
    return float(centre), float(np.mean(reaches) / critical_value(level)) if reaches else math.nan


def _pool(model: str, against: str | None, info: MetricInfo, spans: list[Span], level: float) -> Iterator[Pooled]:
    name, scale = _SCALES.get(None if against else info.bounds, _SCALES[None])
    values, errors, sizes = np.array([(*_on_scale(span, scale, level), span.n) for span in spans]).reshape(-1, 3).T
    usable = np.isfinite(values + errors)
    values, errors, sizes = values[usable], errors[usable], sizes[usable]
    if (k := len(values)) < FEWEST_POOLED or not (varies := errors > 0).any():
        return
    # Where a model treats no one, or two agree on every case, that 0 is a finding: it gets the usual error.
    errors = np.where(varies, errors, np.median((errors * np.sqrt(sizes))[varies]) / np.sqrt(sizes))
    value, error, tau2 = random_effects(values, errors**2)
    reach, further = critical_value(level, k - 1) * error, critical_value(level, k - 2) * math.sqrt(tau2 + error**2)
    numbers = scale.back(value + np.array([0, -reach, reach, -further, further]))
    if np.isfinite(numbers).all():
        fields = dict(zip(("value", "low", "high", "prediction_low", "prediction_high"), numbers.tolist(), strict=True))
        p_value = two_sided(value / error, k - 1) if against else None
        yield Pooled(
            model=model, against=against, metric=info.key, tau2=tau2, scale=name, sets=k, p_value=p_value, **fields
        )


def _differences(sets: list[Findings], metric: str, model: str, against: str) -> Iterator[Span]:
    for n, item in ((own.data.n, one) for own in sets for one in own.comparisons if one.metric == metric):
        for span in _span(item.difference, item, n):
            if (item.model, item.against) == (model, against):
                yield span
            elif (item.model, item.against) == (against, model):
                yield Span(-span.value, span.high and -span.high, span.low and -span.low, span.n)


def pool(sets: list[Findings], baseline: str | None) -> tuple[list[Pooled], Standing]:
    """Every overall value; all pairs on the primary metric, and a named baseline's on the others; and who leads."""
    first, by_set, pooled = sets[0], list(map(_overall, sets)), list[Pooled]()
    level, primary, models = first.settings.level, first.verdict.metric, [model.name for model in first.models]
    verdict = Standing(metric=primary, best=None, tied_with=None)
    for info in first.metrics:
        values: list[Pooled] = []
        for model in models:
            own = (estimates.get((model, info.key)) for estimates in by_set)
            spans = [span for item in own if item for span in _span(item.value, item, item.n)]
            values += _pool(model, None, info, spans, level)
        best = max(values, key=lambda item: _sign(info) * item.value).model if values else None
        reference = baseline or best
        pairs = [pair if pair[1] == reference else pair[::-1] for pair in combinations(models, 2)]
        pairs = pairs if info.key == primary else [pair for pair in pairs if pair[1] == baseline]
        family = [
            item for pair in pairs for item in _pool(*pair, info, list(_differences(sets, info.key, *pair)), level)
        ]
        pooled += [*values, *adjust(family)]
        if info.key == primary:
            verdict.best, verdict.tied_with = best, _tied(best, values, family, _sign(info), level)
    return pooled, verdict


def _tied(best: str | None, values: list[Pooled], family: list[Pooled], sign: int, level: float) -> list[str] | None:
    """The pooled difference must be clear, and on the leader's side."""
    beaten = {
        item.against if item.model == best else item.model
        for item in family
        if best in (item.model, item.against)
        and is_clear(item, level)
        and (sign * item.value > 0) == (item.model == best)
    }
    return [item.model for item in values if item.model not in (best, *beaten)] if family else None
