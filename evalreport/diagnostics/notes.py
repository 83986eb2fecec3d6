"""What should worry the reader. Each rule gives a code and its evidence; the wording is the report's."""

import math
from collections.abc import Iterator

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, has_labels
from evalreport.inference.intervals import RARE_CLASS
from evalreport.inference.paired import compare
from evalreport.inference.subset import Subset
from evalreport.metrics import labels, probability
from evalreport.metrics.quantiles import SIZES
from evalreport.metrics.summary import Rows, Summary, given
from evalreport.results import Calibration, Note, Parameter
from evalreport.truth import Array

SMALL_ROWS = 100
FEW_GROUPS = 30
_SURE = 0.01  # for each of three tests of calibration
_OFF_IN_LOG_ODDS = 0.2
_ENOUGH_TO_DOUBT = 30  # below this many rows, a wide interval says more about the sample than about the model


def sample_notes(subset: Subset) -> Iterator[Note]:
    row_counts, layout = subset.row_counts, subset.layout
    counts, classes, occurring = row_counts.class_carrying, layout.classes, np.flatnonzero(row_counts.class_carrying)
    groups = None
    if layout.groups:
        groups = subset.n_clusters if layout.timeline else int(np.count_nonzero(given(row_counts.group_weights)))
    if groups is not None and groups < FEW_GROUPS:
        yield Note(code="small_sample", variant="groups", params={"count": int(groups)})
    elif groups is not None and round(subset.size) < FEW_GROUPS:
        yield Note(code="small_sample", variant="uneven", params={"count": round(subset.size), "total": int(groups)})
    elif subset.n < SMALL_ROWS:
        yield Note(code="small_sample", params={"count": subset.n})
    elif groups is None and row_counts.row_size < SMALL_ROWS:
        yield Note(code="small_sample", variant="weights", params={"count": round(row_counts.row_size)})
    elif rare := [classes[index] for index in occurring if counts[index] < RARE_CLASS]:
        yield Note(code="small_sample", variant="classes", params={"classes": rare, "count": RARE_CLASS})
    if absent := [classes[index] for index in np.flatnonzero(counts == 0) if index != layout.no_answer]:
        variant = "weightless" if row_counts.carrying < row_counts.n else "binary" if layout.has_positive else None
        yield Note(code="class_not_in_truth", variant=variant, params={"classes": absent})


def imbalance(subset: Subset) -> Iterator[Note]:
    """For tasks in which each row has one class."""
    weights = subset.row_counts.class_weights
    share, least = weights.max() / weights.sum(), weights[weights > 0].min()
    if share >= 0.5 and weights.max() >= 4 * least * (1 - 1e-9):
        yield Note(code="imbalance", params={"label": subset.layout.classes[weights.argmax()], "share": share})


def note_on(measured: MeasuredModel, code: str, variant: str | None = None, **params: Parameter) -> Note:
    return Note(code=code, model=measured.model, variant=variant, params=params)


def _beats_trivial(measured: MeasuredModel, key: str) -> bool | None:
    found, bar = measured.measure(key), measured.trivial.get(key)
    if found.value is None or bar is None:
        return None
    sign = measured.measurements[key, None].metric.sign
    worst = (found.low if sign > 0 else found.high) if measured.subset.row_counts.carrying >= _ENOUGH_TO_DOUBT else None
    return sign * ((found.value if worst is None else worst) - bar) > 1e-12


def no_better_than_trivial(keys: tuple[str, ...], ranking: str) -> Diagnostic:
    """A model tuned for recall may lose on accuracy and still be useful, so it must fail on all of `keys`."""

    def find(measured: MeasuredModel) -> Iterator[Note]:
        judged = keys if has_labels(measured.planned) else (ranking,)
        beats = [_beats_trivial(measured, key) for key in judged]
        if any(beats) or None in beats or np.count_nonzero(measured.subset.row_counts.class_carrying) == 1:
            return
        key, value = judged[0], measured.measure(judged[0]).value
        if key != ranking and _beats_trivial(measured, ranking):
            yield note_on(
                measured,
                "poor_threshold",
                metric=key,
                value=value,
                ranking=ranking,
                area=measured.measure(ranking).value,
            )
        else:
            kind = "chance" if key == ranking else None
            yield note_on(
                measured, "no_better_than_trivial", kind, metric=key, value=value, trivial=measured.trivial[key]
            )

    return Diagnostic(find)


def _loses_to_trivial(measured: MeasuredModel) -> Iterator[Note]:
    """By the paired difference in loss. A few batches may not show even a halved loss clearly, so that is enough."""
    for key, trivial in measured.trivial_loss.items():
        value, bar = measured.measure(key[0]).value, trivial.measure.value
        if value is None or not bar or value < bar / 2:
            continue
        high = compare(measured.measurements[key], trivial, measured.subset).high
        is_doubted = high is not None and high >= 0 and measured.subset.row_counts.carrying >= _ENOUGH_TO_DOUBT
        if value >= bar * (1 - 1e-12) or is_doubted:
            history = measured.planned.layout.history
            variant = "seasonal" if history and history.season > 1 else "loss"
            yield note_on(measured, "no_better_than_trivial", variant, metric=key[0], value=value, trivial=bar)


def inverted_score(key: str) -> Diagnostic:
    def find(measured: MeasuredModel) -> Iterator[Note]:
        auc = measured.measure(key)
        untested = auc.no_interval == "turned_off" and measured.subset.row_counts.carrying >= _ENOUGH_TO_DOUBT
        if auc.value is not None and (auc.value < 0.35 if untested else auc.high is not None and auc.high < 0.5):
            yield note_on(measured, "inverted_score", metric=key, value=auc.value)

    return Diagnostic(find)


def _equals_truth(rows: Rows) -> bool:
    """Scores that merely lie on the right side of a threshold are no copy of the truth."""
    if not labels.is_correct(rows).all():
        return False
    return rows.output.score is None or bool(((rows.score == 0) | (rows.score == 1)).all())


_EQUALS_TRUTH: Summary[bool] = Summary("equals the truth", _equals_truth, min, as_given=True)


def _identical_to_truth(measured: MeasuredModel) -> Iterator[Note]:
    if measured.tally[_EQUALS_TRUTH]:
        yield note_on(measured, "identical_to_truth", count=measured.subset.n)


def _negative_r2(measured: MeasuredModel) -> Iterator[Note]:
    r2 = measured.measure("r2").value
    if r2 is not None and r2 < -1e-12:
        yield note_on(measured, "negative_r2", value=r2)


def _overflow(measured: MeasuredModel) -> Iterator[Note]:
    if any(measurement.measure.undefined == "overflow" for measurement in measured.measurements.values()):
        yield note_on(measured, "diverged")


def _outliers(measured: MeasuredModel) -> Iterator[Note]:
    sizes, rows = measured.tally[SIZES], measured.subset.row_counts.carrying
    far = sizes.values > 7.5 * sizes.median  # five standard deviations of normal errors
    count = int(sizes.rows[far].sum())
    if rows >= 10 and 0 < count <= max(1, 0.05 * rows):
        squares = sizes.weights * (sizes.values / sizes.values[-1]) ** 2
        if (share := float(squares[far].sum() / squares.sum())) > 0.5:
            yield note_on(measured, "outliers", count=count, share=share)


def _is_clearly_off(measured: MeasuredModel, key: str) -> bool:
    measurement = measured.measurements.get((key, None))
    if measurement is None or measurement.measure.low is None or measurement.measure.value is None:
        return False
    off, error = abs(measurement.metric.merit(measurement.measure.value)), measurement.error
    return off > _OFF_IN_LOG_ODDS and error > 0 and measured.subset.p_value(off / error, measurement.size - 1) < _SURE


def _miscalibrated(measured: MeasuredModel) -> Iterator[Note]:
    """The bins miss a rare outcome, whose rows all fall in the first; the slope and the intercept do not."""
    ece = measured.measure("ece").value
    for record in measured.records:
        if isinstance(record, Calibration) and ece is not None and record.p_value is not None:
            rate = math.fsum(item.share * (item.observed.value or 0) for item in record.bins)
            if ece >= min(0.03, 0.3 * min(rate, 1 - rate)) and record.p_value < _SURE:
                yield note_on(measured, "miscalibrated", value=ece, p=record.p_value)
                return
    for key in ("calibration_slope", "calibration_intercept"):
        if _is_clearly_off(measured, key):
            yield note_on(
                measured, "miscalibrated", key.removeprefix("calibration_"), value=measured.measure(key).value
            )
            return


def _count_certain(rows: Rows) -> Array:
    chance = probability.probability_of_truth(rows)
    return np.array([rows.cases(chance < probability.EPSILON), rows.cases(chance > 1 - probability.EPSILON)])


_CERTAIN: Summary[Array] = Summary("certain rows", _count_certain)


def _clipped(measured: MeasuredModel) -> Iterator[Note]:
    wrong, right = measured.tally[_CERTAIN].tolist()
    if wrong or right:
        yield note_on(measured, "clipped", None if wrong else "harmless", count=wrong + right, wrong=wrong)


def _undefined_as_zero(measured: MeasuredModel) -> Iterator[Note]:
    found = labels.outcomes(measured.tally.total)
    if never := [measured.classes[index] for index in np.flatnonzero((found.tp + found.fp == 0) & (found.fn > 0))]:
        yield note_on(measured, "undefined_as_zero", classes=never)


IDENTICAL_TO_TRUTH = Diagnostic(_identical_to_truth, lambda planned: [_EQUALS_TRUTH], has_labels)
NO_BETTER_THAN_TRIVIAL = Diagnostic(_loses_to_trivial)
NEGATIVE_R2 = Diagnostic(_negative_r2)
OVERFLOW = Diagnostic(_overflow)
OUTLIERS = Diagnostic(_outliers, applies=has_labels)
MISCALIBRATED = Diagnostic(_miscalibrated)
CLIPPED = Diagnostic(_clipped, lambda planned: [_CERTAIN], lambda planned: planned.output.gives("probability"))
UNDEFINED_AS_ZERO = Diagnostic(_undefined_as_zero, applies=has_labels)
