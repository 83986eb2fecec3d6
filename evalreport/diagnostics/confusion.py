"""Confusion matrices, and the pairs of classes most often confused."""

import numpy as np

from evalreport.predictions import Array, Sample
from evalreport.results import ConfusedPair, Confusion

MOST_DENSE_CLASSES = 300
_PAIRS = 10


def _matrix(truth: Array, prediction: Array, order: list[int], weight: Array | None) -> Array:
    k = len(order)
    counts = np.bincount(truth.astype(np.intp) * k + prediction, weight, k * k).reshape(k, k)
    return counts[np.ix_(order, order)]


def _dense(
    model: str, classes: list[str], truth: Array, prediction: Array, order: list[int], weight: Array | None
) -> Confusion:
    return Confusion(
        model=model,
        classes=[classes[index] for index in order],
        counts=_matrix(truth, prediction, order, None).tolist(),
        weighted_counts=None if weight is None else _matrix(truth, prediction, order, weight).tolist(),
    )


def _cells(sample: Sample, prediction: Array) -> tuple[Array, Array, Array]:
    """The true class, predicted class and count of each cell that is not zero."""
    k = len(sample.classes)
    cells, counts = np.unique(sample.truth.astype(np.int32) * k + prediction, return_counts=True)
    return cells // k, cells % k, counts


def confusions(model: str, sample: Sample, prediction: Array, order: list[int]) -> list[Confusion]:
    """One matrix, or for multilabel one for each label."""
    if sample.truth.ndim == 2:
        return [
            _dense(model, ["0", "1"], sample.truth[:, index], prediction[:, index], [0, 1], sample.weight).model_copy(
                update={"class_": label}
            )
            for index, label in enumerate(sample.classes)
        ]
    if len(order) <= MOST_DENSE_CLASSES:
        return [_dense(model, sample.classes, sample.truth, prediction, order, sample.weight)]
    cells = np.column_stack(_cells(sample, prediction)).tolist()
    return [Confusion(model=model, classes=sample.classes, counts=None, cells=cells)]


def confused_pairs(model: str, sample: Sample, prediction: Array) -> list[ConfusedPair]:
    truth, predicted, counts = _cells(sample, prediction)
    wrong, totals = np.flatnonzero(truth != predicted), sample.class_totals()
    return [
        ConfusedPair(
            model=model,
            truth=sample.classes[truth[cell]],
            prediction=sample.classes[predicted[cell]],
            count=int(counts[cell]),
            share=counts[cell] / totals[truth[cell]],
        )
        for cell in wrong[np.argsort(-counts[wrong], kind="stable")[:_PAIRS]]
    ]
