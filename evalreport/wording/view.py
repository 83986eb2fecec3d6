"""Findings as the figures and the report look at them: indexed, ranked, and in one language."""

import math
import re
from collections.abc import Iterable
from typing import Protocol, TypeVar

from evalreport.results import Comparison, Estimate, Findings, Measure, Slice
from evalreport.text import shared_start
from evalreport.wording.catalogue import Wording, overlays_of
from evalreport.wording.notation import Notation

MOST_FEATURED = 6
_LONG_NAME = 32
_BIN = re.compile(r"\[(\S+), inf\)|\(-inf, (\S+)\)|\[(-?[\d.e+-]+), (-?[\d.e+-]+)\)")


class _OfModel(Protocol):
    model: str


R = TypeVar("R", bound=_OfModel)


def _slice_key(slice_: Slice | None) -> frozenset[tuple[str, str | None]]:
    return frozenset((slice_ or {}).items())


class View:
    """Of one test set."""

    def __init__(self, findings: Findings) -> None:
        if findings.test_sets:
            raise TypeError("A View holds one test set. Use view_of(findings), or View(findings.by_set()[name]).")
        self.findings, self.test_set = findings, findings.verdict.test_set
        names = [model.name for model in findings.models]
        # Long names that start alike are shown without that start, which the report gives once.
        long = [name for name in names if len(name) > _LONG_NAME]
        self.omitted_start = start if len(start := shared_start(long)) > _LONG_NAME / 2 else ""
        self.metrics = {metric.key: metric for metric in findings.metrics}
        self.short_names = {name: "…" + name[len(start) :] for name in long if self.omitted_start}
        self.say = Wording(findings.language, self.short_names, self.metrics.values(), overlays_of(findings))
        self.topics = findings.sections
        self.primary = findings.verdict.metric
        self.level = f"{100 * findings.settings.level:g}%"
        self._estimates = {
            (item.model, item.metric, item.class_, _slice_key(item.slice), item.split): item
            for item in findings.estimates
        }
        self.ranked = sorted(names, key=lambda name: -self.merit(self.estimate(name, self.primary)))
        leading = self.ranked[:MOST_FEATURED]
        if (baseline := findings.settings.baseline) and baseline not in leading:
            leading[-1] = baseline
        # The models that get a colour, a curve and a panel of their own.
        self.featured = leading
        self.style = {name: index for index, name in enumerate(name for name in names if name in leading)}

    @property
    def kind(self) -> str:
        """What the reader would call the task: numbers predicted over time are a forecast."""
        return "forecast" if self.findings.traces else self.findings.task

    @property
    def views(self) -> list["View"]:
        return [self]

    def cases(self, count: int) -> str:
        data = self.findings.data
        is_all = data.n_train is None and data.n_validation is None
        return self.say("data.rows" if is_all else "data.test_rows", count=count)

    def estimate(
        self, model: str, metric: str, class_: str | None = None, slice_: Slice | None = None, split: str | None = None
    ) -> Estimate | None:
        return self._estimates.get((model, metric, class_, _slice_key(slice_), split))  # type: ignore[arg-type]

    def members(self, family: str) -> dict[float, str]:
        """The keys of a family of metrics, by their horizon or threshold."""
        return {float(info.parameter or 0): key for key, info in self.metrics.items() if info.family == family}

    def merit(self, estimate: Estimate | None) -> float:
        """Higher is better, and what has no value comes last."""
        if estimate is None or estimate.value is None:
            return -math.inf
        return -estimate.value if self.metrics[estimate.metric].direction == "lower" else estimate.value

    def comparison(self, model: str, against: str, metric: str | None = None) -> Comparison | None:
        """By default on the primary metric, turned round if it is stored the other way."""
        for item in self.findings.comparisons:
            if item.metric == (metric or self.primary) and {item.model, item.against} == {model, against}:
                if item.model == model:
                    return item
                difference, low, high = (
                    None if end is None else 0.0 - end for end in (item.difference, item.high, item.low)
                )
                turned = {"model": model, "against": against, "difference": difference, "low": low, "high": high}
                return item.model_copy(update=turned)
        return None

    def of_featured(self, records: Iterable[R]) -> list[R]:
        """The featured models' records, the best model's first."""
        kept = [record for record in records if record.model in self.featured]
        return sorted(kept, key=lambda record: self.featured.index(record.model))

    def notation(self, metric: str, measures: Iterable[Measure | None]) -> Notation:
        spans = [(item.value, item.low, item.high) for item in measures if item]
        return Notation.fitting(spans, in_target_units=metric in self.metrics and self.metrics[metric].in_target_units)

    def overall_notation(self, metric: str) -> Notation:
        return self.notation(metric, (self.estimate(model, metric) for model in self.ranked))

    def in_words(self, measure: Measure, write: Notation, *, signed: bool = False) -> str:
        """A value with any interval, for a sentence."""
        assert measure.value is not None
        value = write(measure.value, signed=signed)
        if measure.low is None or measure.high is None:
            return value
        low, high = (write(end, signed=signed) for end in (measure.low, measure.high))
        return self.say("verdict.with_interval", value=value, level=self.level, low=low, high=high)

    def binned_names(self) -> list[str]:
        return [self.say.metric(key) for key, info in self.metrics.items() if info.binned and not info.average]

    def if_intervals(self, key: str, **fields: str) -> str | None:
        """A sentence that is true only when there are intervals."""
        return self.say(key, **fields) if self.findings.settings.resamples else None

    def range_name(self, low: str | None, high: str | None) -> str:
        key = "slices.below" if low is None else "slices.from" if high is None else "slices.between"
        return self.say(key, low=(low or "").replace("-", "−"), high=(high or "").replace("-", "−"))

    def value_name(self, value: str | None) -> str:
        if found := _BIN.fullmatch(value or ""):
            return (
                self.range_name(found[1] or found[3], found[2] or found[4])
                if found[2] != "inf"
                else self.say("slices.any")
            )
        return self.say("slices.empty") if value is None else value

    def slice_name(self, slice_: Slice, *, with_columns: bool = False) -> str:
        values = {column: self.value_name(value) for column, value in slice_.items()}
        return " · ".join(f"{column}: {value}" if with_columns else value for column, value in values.items())
