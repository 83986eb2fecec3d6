"""The rows that a model got most wrong, and those it fixed or broke against the baseline."""

from collections.abc import Callable

import numpy as np

from evalreport.predictions import Array, Output, Sample
from evalreport.results import Change, Mistake

_SHOWN = 10


def _loss(sample: Sample, prediction: Array) -> Array:
    """The size of each row's error: its distance, its number of wrong labels, or whether it is wrong."""
    if not sample.classes:
        return np.asarray(np.abs(prediction - sample.truth))
    wrong = prediction != sample.truth
    return np.asarray(wrong.sum(axis=1) if wrong.ndim == 2 else wrong)


def _severity(sample: Sample, output: Output, prediction: Array, rows: Array) -> tuple[Array, Array | None]:
    """What orders these wrong rows, and the number to show for each."""
    if not sample.classes:
        errors = prediction[rows] - sample.truth[rows]
        return np.abs(errors), errors
    if sample.truth.ndim == 2:
        wrong = (prediction[rows] != sample.truth[rows]).sum(axis=1)
        return wrong, wrong
    if output.score is None:
        return np.zeros(len(rows)), None
    values = output.score if output.probability is None else output.probability
    if values.ndim == 2:
        return values[rows, prediction[rows]], values[rows, prediction[rows]]
    called = prediction[rows] == 1
    if output.probability is not None:
        confidence = np.where(called, values[rows], 1 - values[rows])
        return confidence, confidence
    centre = output.threshold if isinstance(output.threshold, float) else np.median(values)
    return np.where(called, 1, -1) * (values[rows] - centre), values[rows]


def mistakes(model: str, sample: Sample, row_name: Callable[[int], str] | None) -> list[Mistake]:
    output = sample.outputs[model]
    if (prediction := output.prediction) is None:
        return []
    counted = _loss(sample, prediction) > 0
    rows = np.flatnonzero(counted if sample.weight is None else counted & (sample.weight > 0))
    if not len(rows):
        return []
    severity, size = _severity(sample, output, prediction, rows)
    worst = np.flatnonzero(severity >= np.partition(severity, -min(_SHOWN, len(rows)))[-min(_SHOWN, len(rows))])

    def shown(value: Array) -> float | str | list[str]:
        if np.ndim(value):
            return [sample.classes[index] for index in np.flatnonzero(value)]
        return sample.classes[int(value)] if sample.classes else float(value)

    return [
        Mistake(
            model=model,
            row=row_name(int(rows[at])) if row_name else None,
            truth=shown(sample.truth[rows[at]]),
            prediction=shown(prediction[rows[at]]),
            size=None if size is None else float(size[at]),
        )
        for at in worst[np.argsort(-severity[worst], kind="stable")[:_SHOWN]]
    ]


def changes(sample: Sample, baseline: str) -> list[Change]:
    """A row is fixed when its error is smaller than the baseline's, and broken when it is larger."""
    if (reference := sample.outputs[baseline].prediction) is None:
        return []
    before, found = _loss(sample, reference), []
    for model, output in sample.outputs.items():
        if model != baseline and output.prediction is not None:
            after = _loss(sample, output.prediction)
            fixed, broken = int(np.count_nonzero(after < before)), int(np.count_nonzero(after > before))
            found.append(Change(model=model, against=baseline, fixed=fixed, broken=broken))
    return found
