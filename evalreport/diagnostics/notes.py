"""What should worry the reader. Each rule gives a code and its evidence; the wording is the report's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalreport.inference.measuring import Readings
from evalreport.metrics import labels, probability, regression
from evalreport.metrics.tally import Tally
from evalreport.predictions import Sample
from evalreport.results import Calibration, Measure, Note, Parameter

SMALL_ROWS = 100
SMALL_CLASS = 10
FEW_GROUPS = 30
_ENOUGH_TO_DOUBT = 30  # below this many rows, a wide interval says more about the sample than about the model


def sample_notes(sample: Sample, n: int, effective: float) -> Iterator[Note]:
    counts, groups = sample.class_totals(), None if sample.group is None else len(np.unique(sample.group))
    occurring = np.flatnonzero(counts)
    if groups is not None and groups < FEW_GROUPS:
        yield Note(code="small_sample", variant="groups", params={"count": groups})
    elif n < SMALL_ROWS:
        yield Note(code="small_sample", params={"count": n})
    elif groups is None and effective < SMALL_ROWS:
        yield Note(code="small_sample", variant="weights", params={"count": round(effective)})
    elif rare := [sample.classes[index] for index in occurring if counts[index] < SMALL_CLASS]:
        yield Note(code="small_sample", variant="classes", params={"classes": rare, "count": SMALL_CLASS})
    if absent := [sample.classes[index] for index in np.flatnonzero(counts == 0)]:
        variant = "weightless" if sample.weightless else "binary" if sample.task == "binary" else None
        yield Note(code="class_not_in_truth", variant=variant, params={"classes": absent})
    if sample.truth.ndim == 1 and len(occurring) > 1:
        totals = sample.class_totals(sample.weight)[occurring]
        share = totals.max() / totals.sum()
        if share >= 0.5 and totals.max() >= 4 * totals.min() * (1 - 1e-9):
            yield Note(code="imbalance", params={"label": sample.classes[occurring[totals.argmax()]], "share": share})


@dataclass(frozen=True)
class ModelNotes:
    """The rules for one model."""

    model: str
    sample: Sample
    tally: Tally
    readings: Readings
    trivial: dict[str, float | None]
    calibration: Calibration | None

    def __iter__(self) -> Iterator[Note]:
        for rule in (
            self._no_better_than_trivial,
            self._inverted_score,
            self._negative_r2,
            self._outliers,
            self._miscalibrated,
            self._clipped,
            self._undefined_as_zero,
        ):
            if note := rule():
                yield note

    def _note(self, code: str, variant: str | None = None, **params: Parameter) -> Note:
        return Note(code=code, model=self.model, variant=variant, params=params)

    def _measure(self, key: str) -> Measure:
        return self.readings[key, None].measure if (key, None) in self.readings else Measure(value=None)

    def _beats_trivial(self, key: str) -> bool | None:
        found, bar = self._measure(key), self.trivial.get(key)
        if found.value is None or bar is None:
            return None
        sign = self.readings[key, None].metric.sign
        worst = (found.low if sign > 0 else found.high) if len(self.sample) >= _ENOUGH_TO_DOUBT else None
        return sign * ((found.value if worst is None else worst) - bar) > 1e-12

    def _no_better_than_trivial(self) -> Note | None:
        # A model tuned for recall may lose on accuracy and still be useful, so it must fail on both kinds of metric.
        by_labels = [("r2",), ("accuracy", "balanced_accuracy"), ("hamming_loss", "f1_macro")]
        for keys in (*by_labels, ("roc_auc",), ("roc_auc_macro",)):
            if (keys[0], None) in self.readings:
                beats = [self._beats_trivial(key) for key in keys]
                if any(beats) or None in beats or np.count_nonzero(self.sample.class_totals()) == 1:
                    return None
                variant = "mean" if not self.sample.classes else None if keys in by_labels else "chance"
                found = self._measure(keys[0]).value
                return self._note(
                    "no_better_than_trivial", variant, metric=keys[0], value=found, trivial=self.trivial[keys[0]]
                )
        return None

    def _inverted_score(self) -> Note | None:
        for key in ("roc_auc", "roc_auc_macro"):
            auc = self._measure(key)
            untested = auc.no_interval == "turned_off" and len(self.sample) >= _ENOUGH_TO_DOUBT
            if auc.value is not None and (auc.value < 0.35 if untested else auc.high is not None and auc.high < 0.5):
                return self._note("inverted_score", metric=key, value=auc.value)
        return None

    def _negative_r2(self) -> Note | None:
        r2 = self._measure("r2").value
        return self._note("negative_r2", value=r2) if r2 is not None and r2 < -1e-12 else None

    def _outliers(self) -> Note | None:
        typical, rows = self._measure("median_ae").value, self.tally.rows
        if typical is None or len(rows) < 10:
            return None
        errors = regression.error(rows)
        far = np.abs(errors) > 7.5 * typical  # five standard deviations of normal errors
        count = int(np.count_nonzero(far))
        if not 0 < count <= max(1, 0.05 * len(rows)):
            return None
        weights = 1 if rows.weight is None else rows.weight[far]
        share = float((errors[far] ** 2 * weights).sum() / self.tally.total[regression.squared_error])
        return self._note("outliers", count=count, share=share) if share > 0.5 else None

    def _miscalibrated(self) -> Note | None:
        ece = self._measure("ece").value
        if ece is None or self.calibration is None or self.calibration.p_value is None:
            return None
        rate = math.fsum(item.share * (item.observed.value or 0) for item in self.calibration.bins)
        matters = ece >= min(0.03, 0.3 * min(rate, 1 - rate))
        if matters and self.calibration.p_value < 0.01:
            return self._note("miscalibrated", value=ece, p=self.calibration.p_value)
        return None

    def _clipped(self) -> Note | None:
        if ("log_loss", None) not in self.readings:
            return None
        count = wrong = 0
        for part in self.tally.rows.chunks():
            given = probability.probability_of_truth(part)
            wrong += int(np.count_nonzero(given < probability.EPSILON))
            count += int(np.count_nonzero((given < probability.EPSILON) | (given > 1 - probability.EPSILON)))
        return self._note("clipped", None if wrong else "harmless", count=count, wrong=wrong) if count else None

    def _undefined_as_zero(self) -> Note | None:
        if ("precision_macro", None) not in self.readings:
            return None
        found = labels.outcomes(self.tally.total)
        never = [self.sample.classes[index] for index in np.flatnonzero((found.tp + found.fp == 0) & (found.fn > 0))]
        return self._note("undefined_as_zero", classes=never) if never else None
