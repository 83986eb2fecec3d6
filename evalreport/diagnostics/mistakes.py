"""The rows that a model got most wrong, and how it differs from the baseline row by row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel, has_labels
from evalreport.inference.measurements import number
from evalreport.metrics import bins
from evalreport.metrics.declaration import ByRow, Proportion
from evalreport.metrics.labels import wrong_labels
from evalreport.metrics.regression import absolute_error
from evalreport.metrics.summary import Rows, Summary
from evalreport.predictions import Slice
from evalreport.results import Change, Disagreement, Mistake
from evalreport.truth import Array, Shown

_SHOWN = 10
_MOST_FORESEEN_BASELINES = 6


class _Row(NamedTuple):
    severity: float
    position: int
    name: str
    context: Slice
    first: Shown
    second: Shown
    size: float | None


@dataclass(frozen=True)
class _Worst:
    """The worst rows, the earlier of equals first, and how many more are as bad as the last."""

    rows: list[_Row]
    more_tied: int

    def __add__(self, other: "_Worst") -> "_Worst":
        ranked = sorted(self.rows + other.rows, key=lambda row: (-row.severity, row.position))
        if not (kept := ranked[:_SHOWN]):
            return self
        last = kept[-1].severity
        unlisted = sum(part.more_tied for part in (self, other) if part.rows and part.rows[-1].severity == last)
        return _Worst(kept, unlisted + sum(row.severity == last for row in ranked[_SHOWN:]))


def _worst(
    rows: Rows, among: Array, severity: Array, shown: Callable[[int], tuple[Shown, Shown, float | None]]
) -> _Worst:
    """`severity` is given for the rows in `among`, and `shown` takes an index into those."""
    if not len(among):
        return _Worst([], 0)
    is_piece = np.diff(rows.sample.position[among], prepend=-1) == 0  # of a row that stands for many
    severity = np.where(is_piece, -np.inf, severity)
    least = np.partition(severity, -min(_SHOWN, len(among)))[-min(_SHOWN, len(among))]
    candidates = np.flatnonzero((severity >= least) & ~is_piece)
    found = []
    for at in candidates[np.argsort(-severity[candidates], kind="stable")[:_SHOWN]]:
        position = int(rows.sample.position[among[at]])
        name, context = rows.describe(position)
        found.append(_Row(float(severity[at]), position, name, context, *shown(at)))
    return _Worst(found, len(candidates) - len(found))


@dataclass(frozen=True)
class Severity:
    """What orders a task's wrong rows: for their indices, a severity and the number to show for each."""

    loss: ByRow  # above 0 where a row is wrong
    order: Callable[[Rows, Array], tuple[Array, Array | None]]
    kind: Callable[[PlannedModel], str | None]


def _by_residual(rows: Rows, wrong: Array) -> tuple[Array, Array]:
    errors = rows.prediction[wrong] - rows.truth[wrong]
    return np.abs(errors), errors


def _by_wrong_labels(rows: Rows, wrong: Array) -> tuple[Array, Array]:
    count = (rows.prediction[wrong] != rows.truth[wrong]).sum(axis=1)
    return count, count


def _by_confidence(rows: Rows, wrong: Array) -> tuple[Array, Array | None]:
    output, predicted = rows.output, rows.prediction[wrong]
    if output.confidence is not None:
        return output.confidence[wrong], output.confidence[wrong]
    if output.score is None:
        return np.zeros(len(wrong)), None
    values = output.score if output.probability is None else output.probability
    if values.ndim == 2:
        return values[wrong, predicted], values[wrong, predicted]
    if output.probability is not None:
        confidence = np.where(predicted == 1, values[wrong], 1 - values[wrong])
        return confidence, confidence
    centre = output.threshold if isinstance(output.threshold, float) else rows[_MIDDLE_SCORE]
    return np.where(predicted == 1, 1, -1) * (values[wrong] - centre), values[wrong]


_MIDDLE_SCORE: Summary[float] = Summary(
    "middle score",
    lambda rows: bins.draw(rows, rows.score, slice(None), rows.layout.fineness),
    settle=lambda drawn, known: float(np.median(drawn.values)),
    as_given=True,
)


def _confidence_kind(planned: PlannedModel) -> str | None:
    return "confidence" if planned.output.gives("confidence") else "score" if planned.output.gives("score") else None


BY_RESIDUAL = Severity(absolute_error, _by_residual, lambda planned: "residual")
BY_WRONG_LABELS = Severity(wrong_labels, _by_wrong_labels, lambda planned: "wrong_labels")
BY_CONFIDENCE = Severity(wrong_labels, _by_confidence, _confidence_kind)


def _own_loss(planned: PlannedModel) -> ByRow | None:
    """The primary metric's loss, where it says more than right or wrong, or than the size of the error."""
    primary = planned.primary
    return (
        None
        if isinstance(primary.recipe.interval, Proportion) or primary.row_loss is absolute_error
        else primary.row_loss
    )


def worst_rows(severity: Severity) -> Diagnostic:
    def summary(planned: PlannedModel) -> Summary[_Worst]:
        own, output = _own_loss(planned), planned.output

        def of_chunk(rows: Rows) -> _Worst:
            loss = (own or severity.loss)(rows)
            wrong = np.flatnonzero(loss > 0)
            order, size = (loss[wrong], loss[wrong]) if own else severity.order(rows, wrong)

            def shown(at: int) -> tuple[Shown, Shown, float | None]:
                labels = (
                    rows.sample.truth.spelt(values[wrong[at]], rows.layout.classes)
                    for values in (rows.truth, rows.prediction)
                )
                return next(labels), next(labels), None if size is None else number(size[at])

            return _worst(rows, wrong, order, shown)

        uncut = output.score_kind == "score" and output.threshold is None and planned.layout.has_positive
        return Summary("worst rows", of_chunk, after=(_MIDDLE_SCORE,) if uncut else ())

    def find(measured: MeasuredModel) -> Iterator[Mistake]:
        planned, worst = measured.planned, measured.tally[summary(measured.planned)]
        for row in worst.rows:
            yield Mistake(
                model=measured.model,
                row=row.name if planned.row_ids else None,
                truth=row.first,
                prediction=row.second,
                size=row.size,
                kind="loss" if _own_loss(planned) else severity.kind(planned),
                context=row.context if planned.row_ids else {},
                more_tied=worst.more_tied if row is worst.rows[-1] else 0,
            )

    return Diagnostic(find, lambda planned: [summary(planned)], has_labels)


def _baselines(planned: PlannedModel) -> list[str]:
    """The baseline, or while it is not known, the few models that may turn out to be it."""
    candidates = (
        [planned.baseline] if planned.baseline else planned.others * (len(planned.others) < _MOST_FORESEEN_BASELINES)
    )
    return [model for model in candidates if model != planned.model and planned.has_labels_of(model)]


def changes(loss: ByRow) -> Diagnostic:
    """A row is fixed when its loss is smaller than the baseline's, and broken when it is larger."""

    def summary(planned: PlannedModel, baseline: str) -> Summary[Array]:
        own = (_own_loss(planned) if planned.primary.needs == "prediction" else None) or loss

        def of_chunk(rows: Rows) -> Array:
            after, before = own(rows), own(rows.peer(baseline))
            return np.array([rows.cases(after < before), rows.cases(after > before)])

        return Summary(f"changes from {baseline}", of_chunk, peers=(baseline,), as_given=True)

    def find(measured: MeasuredModel) -> Iterator[Change]:
        for baseline in _baselines(measured.planned):
            fixed, broken = measured.tally[summary(measured.planned, baseline)].tolist()
            yield Change(model=measured.model, against=baseline, fixed=fixed, broken=broken)

    def reads(planned: PlannedModel) -> list[Summary[Array]]:
        return [summary(planned, baseline) for baseline in _baselines(planned)]

    return Diagnostic(find, reads, has_labels, needs_baseline=True)


def _furthest_from(baseline: str) -> Summary[_Worst]:
    def of_chunk(rows: Rows) -> _Worst:
        own, other = rows.prediction, rows.peer(baseline).prediction
        differing = np.flatnonzero(own != other)
        own, other = own[differing], other[differing]
        return _worst(rows, differing, np.abs(own - other), lambda at: (float(own[at]), float(other[at]), None))

    return Summary(f"furthest from {baseline}", of_chunk, peers=(baseline,))


def _disagreements(measured: MeasuredModel) -> Iterator[Disagreement]:
    for baseline in _baselines(measured.planned):
        worst, named = measured.tally[_furthest_from(baseline)], measured.planned.row_ids
        for row in worst.rows:
            assert isinstance(row.first, float) and isinstance(row.second, float)
            yield Disagreement(
                model=measured.model,
                against=baseline,
                row=row.name if named else None,
                value=row.first,
                other=row.second,
                context=row.context if named else {},
                more_tied=worst.more_tied if row is worst.rows[-1] else 0,
            )


DISAGREEMENTS = Diagnostic(
    _disagreements, lambda planned: map(_furthest_from, _baselines(planned)), needs_baseline=True
)
