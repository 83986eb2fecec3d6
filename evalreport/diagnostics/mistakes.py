"""The rows that a model got most wrong, and how it differs from the baseline row by row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel, Read, rounded
from evalreport.inference.measurements import number
from evalreport.metrics import bins
from evalreport.metrics.declaration import ByRow, Proportion
from evalreport.metrics.labels import wrong_labels
from evalreport.metrics.probability import probability_of_truth
from evalreport.metrics.regression import absolute_error
from evalreport.metrics.summary import Rows, Summary, each
from evalreport.predictions import Slice
from evalreport.results import CaseDifferences, Change, ChangedRow, Mistake, Record, SuspectLabel
from evalreport.truth import Array, Labels, Shown

_SHOWN = 10
_SURE = 0.9
_MOST_DIFFERENCES = 201
_MOST_FORESEEN_BASELINES = 6


class _Row(NamedTuple):
    severity: float
    position: int
    name: str
    context: Slice
    fields: dict[str, Any]  # of its record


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


def _worst(rows: Rows, among: Array, severity: Array, fields: Callable[[int], dict[str, Any]]) -> _Worst:
    """`severity` is given for the rows in `among`, and `fields` takes a row's index."""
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
        found.append(_Row(float(severity[at]), position, name, context, fields(int(among[at]))))
    return _Worst(found, len(candidates) - len(found))


def _allowed(context: Slice, planned: PlannedModel) -> Slice:
    """Without row ids, only the columns that were asked for stand beside a row."""
    return {name: text for name, text in context.items() if planned.row_ids or name in planned.columns}


def _listed(worst: _Worst, planned: PlannedModel) -> Iterator[dict[str, Any]]:
    for row in worst.rows:
        name, more_tied = row.name if planned.row_ids else None, worst.more_tied if row is worst.rows[-1] else 0
        yield row.fields | {"row": name, "context": _allowed(row.context, planned), "more_tied": more_tied}


def _output(rows: Rows, case: int) -> Shown:
    return rows.sample.truth.shown_output(rows.output, case, rows.layout.classes)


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
    is_right_or_wrong = isinstance(primary.recipe.interval, Proportion) and primary.needs != "nothing"
    says_more = not (is_right_or_wrong or primary.row_loss is absolute_error or primary.named.is_score)
    return primary.row_loss if says_more else None


def _has_loss(planned: PlannedModel, model: str) -> bool:
    output = planned.outputs[model]
    return output.prediction is not None or bool(output.lists or planned.primary.loss_reads)


def worst_rows(severity: Severity) -> Diagnostic:
    def summary(planned: PlannedModel) -> Summary[_Worst]:
        own, output = _own_loss(planned), planned.output

        def of_chunk(rows: Rows) -> _Worst:
            loss = (own or severity.loss)(rows)
            wrong = np.flatnonzero(loss > 0)
            order, size = (loss[wrong], loss[wrong]) if own else severity.order(rows, wrong)

            def fields(case: int) -> dict[str, Any]:
                truth = rows.sample.truth.shown(case, rows.layout.classes)
                shown = None if size is None else number(size[np.searchsorted(wrong, case)])
                return {"truth": truth, "prediction": _output(rows, case), "size": shown}

            return _worst(rows, wrong, order, fields)

        uncut = output.score_kind == "score" and output.threshold is None and planned.layout.has_positive
        return Summary("worst rows", of_chunk, after=(_MIDDLE_SCORE,) if uncut else planned.primary.loss_reads)

    def find(measured: MeasuredModel) -> Iterator[Mistake]:
        planned = measured.planned
        kind = "loss" if _own_loss(planned) not in (None, severity.loss) else severity.kind(planned)
        for fields in _listed(measured.tally[summary(planned)], planned):
            yield Mistake(model=measured.model, kind=kind, **fields)

    return Diagnostic(find, lambda planned: [summary(planned)], lambda planned: _has_loss(planned, planned.model))


def by_loss(loss: ByRow) -> Severity:
    return Severity(loss, lambda rows, wrong: (loss(rows)[wrong],) * 2, lambda planned: "loss")


def _suspects(planned: PlannedModel) -> Summary[_Worst]:
    others = list(filter(planned.has_labels_of, planned.others))

    def of_chunk(rows: Rows) -> _Worst:
        wrong = np.flatnonzero(wrong_labels(rows))
        for other in others:
            wrong = wrong[rows.peer(other).prediction[wrong] == rows.prediction[wrong]]
        sure = [
            _by_confidence(own, wrong)[0] for own in (rows, *map(rows.peer, others)) if own.output.gives("confidence")
        ]
        least = np.min(sure, axis=0) if sure else np.ones(len(wrong))

        def fields(case: int) -> dict[str, Any]:
            truth, confidence = rows.sample.truth.shown(case, rows.layout.classes), least[np.searchsorted(wrong, case)]
            return {
                "truth": truth,
                "prediction": _output(rows, case),
                "confidence": float(confidence) if sure else None,
            }

        return _worst(rows, wrong[least >= _SURE], least[least >= _SURE], fields)

    return Summary("suspect labels", of_chunk, peers=tuple(others))


def _can_doubt_labels(planned: PlannedModel) -> bool:
    """Once, for the first model. Without probabilities, the agreement of two says too little."""
    labelled = list(filter(planned.has_labels_of, planned.layout.runs))
    is_sure = any(planned.outputs[model].gives("confidence") for model in labelled)
    return labelled[:1] == [planned.model] and len(labelled) >= (2 if is_sure else 3)


SUSPECT_LABELS = Diagnostic(
    lambda measured: (
        SuspectLabel(**row) for row in _listed(measured.tally[_suspects(measured.planned)], measured.planned)
    ),
    lambda planned: [_suspects(planned)],
    _can_doubt_labels,
)


def _baselines(planned: PlannedModel) -> list[str]:
    """The baseline, or while it is not known, the few models that may turn out to be it."""
    candidates = (
        [planned.baseline] if planned.baseline else planned.others * (len(planned.others) < _MOST_FORESEEN_BASELINES)
    )
    return [model for model in candidates if model != planned.model and _has_loss(planned, model)]


def _case_loss(planned: PlannedModel, usual: ByRow) -> ByRow:
    """The primary metric's where it has one of a model's plain output, and else the task's."""
    return (_own_loss(planned) if planned.primary.needs in ("prediction", "nothing") else None) or usual


class _Side(NamedTuple):
    """One of two models, on a row where they differ."""

    output: Shown
    loss: float | None
    context: Slice


def _changed_rows(pair: tuple[Rows, Rows], loss: ByRow) -> list[Any]:
    """For each of two models in turn: the count of the rows where its loss is the smaller, and the clearest."""
    rows, losses = pair[0], [loss(side) for side in pair]
    has_probabilities = isinstance(rows.sample.truth, Labels) and all(side.output.gives("probability") for side in pair)

    def size(cases: Array) -> Array:
        """The surer change comes first."""
        sureness = [probability_of_truth(side, cases) for side in pair] if has_probabilities else [0, 0]
        gaps = np.subtract(losses[0][cases], losses[1][cases], dtype=float)
        return np.asarray(np.abs(gaps) + 1e-6 * np.abs(sureness[0] - sureness[1]))

    def fields(case: int) -> dict[str, Any]:
        truth = rows.sample.truth.shown(case, rows.layout.classes) if rows.layout.has_truth else None
        sides = [
            _Side(_output(side, case), number(own[case]), side.describe(int(rows.sample.position[case]))[1])
            for side, own in zip(pair, losses, strict=True)
        ]
        return {"truth": truth, "sides": sides}

    found: list[Any] = []
    for is_better in (losses[0] < losses[1], losses[0] > losses[1]):
        cases = np.flatnonzero(is_better)
        found += [rows.cases(is_better), _worst(rows, cases, size(cases), fields)]
    return found


@dataclass(frozen=True, kw_only=True)
class _Changes(Diagnostic):
    loss: ByRow


def compared_loss(planned: PlannedModel, diagnostics: Sequence[Diagnostic]) -> ByRow | None:
    """What a task's `changes` compare, if this model has it."""
    usual = next(item.loss for item in diagnostics if isinstance(item, _Changes))
    return _case_loss(planned, usual) if _has_loss(planned, planned.model) else None


def changes(loss: ByRow) -> Diagnostic:
    """A row is fixed when its loss is smaller than the baseline's, and broken when it is larger."""

    def summary(planned: PlannedModel, baseline: str) -> Summary[list[Any]]:
        """It belongs to the first of the two by name, so that one serves whichever turns out to be the baseline."""
        other, reads = max(planned.model, baseline), planned.primary.loss_reads

        def of_chunk(rows: Rows) -> list[Any]:
            return _changed_rows((rows, rows.peer(other)), _case_loss(planned, loss))

        return Summary(f"changes from {other}", of_chunk, each(add), after=reads, peers=(other,), as_given=not reads)

    def find(measured: MeasuredModel) -> Iterator[Record]:
        planned, model = measured.planned, measured.model
        for baseline in _baselines(planned):
            found = measured.subset.tally(min(model, baseline))[summary(planned, baseline)]
            fixed, best, broken, worst = found if model < baseline else [*found[2:], *found[:2]]
            yield Change(model=model, against=baseline, fixed=fixed, broken=broken)
            for kind, rows in (("fixed", best), ("broken", worst)):
                for fields in _listed(rows, planned):
                    own, other = fields.pop("sides") if model < baseline else reversed(fields.pop("sides"))
                    theirs = _allowed(other.context, planned)
                    fields |= {"kind": kind, "output": own.output, "other": other.output}
                    fields |= {"loss": own.loss, "other_loss": other.loss, "context": _allowed(own.context, planned)}
                    fields["other_context"] = {name: text for name, text in theirs.items() if text != own.context[name]}
                    yield ChangedRow(model=model, against=baseline, **fields)

    def reads(planned: PlannedModel) -> list[Read]:
        return [(min(planned.model, other), summary(planned, other)) for other in _baselines(planned)]

    return _Changes(find, reads, lambda planned: _has_loss(planned, planned.model), needs_baseline=True, loss=loss)


def _differences_from(planned: PlannedModel, baseline: str) -> Summary[bins.ValueSample]:
    def of_chunk(rows: Rows) -> bins.ValueSample:
        loss = planned.primary.row_loss
        assert loss is not None
        gains = np.subtract(loss(rows.peer(baseline)), loss(rows), dtype=float)
        return bins.draw(rows, planned.primary.sign * gains, slice(None), rows.layout.fineness)

    return Summary(f"differences from {baseline}", of_chunk, peers=(baseline,))


def _case_differences(measured: MeasuredModel) -> Iterator[CaseDifferences]:
    for baseline in _baselines(measured.planned):
        values = np.sort(measured.tally[_differences_from(measured.planned, baseline)].values)
        shown = values[np.linspace(0, len(values) - 1, min(len(values), _MOST_DIFFERENCES)).round().astype(int)]
        yield CaseDifferences(model=measured.model, against=baseline, differences=rounded(shown, 6))


CASE_DIFFERENCES = Diagnostic(
    _case_differences,
    lambda planned: [_differences_from(planned, baseline) for baseline in _baselines(planned)],
    lambda planned: planned.primary.row_loss is not None,
    needs_baseline=True,
)
