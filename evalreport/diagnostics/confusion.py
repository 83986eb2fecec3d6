"""Confusion matrices, and the pairs of classes most often confused."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, has_labels
from evalreport.metrics.summary import Rows, Summary, each
from evalreport.results import ConfusedPair, Confusion
from evalreport.truth import Array, LabelSets

MOST_DENSE_CLASSES = 300
_PAIRS = 10


@dataclass(frozen=True)
class _Cells:
    """The cells of a matrix that hold a row, as true class × size + predicted class."""

    size: int
    codes: Array
    counts: Array
    weights: Array

    @classmethod
    def of(cls, size: int, codes: Array, counts: Array | None, weights: Array | None) -> "_Cells":
        distinct, index = np.arange(size**2), codes
        if size > MOST_DENSE_CLASSES:
            distinct, index = np.unique(codes, return_inverse=True)
        rows = np.bincount(index, counts, len(distinct)).astype(np.int64)
        summed = rows if weights is None else np.bincount(index, weights, len(distinct))
        return cls(size, distinct[rows > 0], rows[rows > 0], summed[rows > 0])

    def __add__(self, other: "_Cells") -> "_Cells":
        pairs = ((self.codes, other.codes), (self.counts, other.counts), (self.weights, other.weights))
        return _Cells.of(self.size, *(np.append(*pair) for pair in pairs))

    def dense(self, values: Array, order: list[int]) -> Array:
        matrix = np.zeros(self.size**2, values.dtype)
        matrix[self.codes] = values
        return matrix.reshape(self.size, self.size)[np.ix_(order, order)]


def _count(rows: Rows) -> list[_Cells]:
    """One matrix, or for multilabel one for each label."""
    size, pairs = rows.n_classes, [(rows.truth, rows.prediction)]
    if isinstance(rows.sample.truth, LabelSets):
        size, pairs = 2, list(zip(rows.truth.T, rows.prediction.T, strict=True))
    return [
        _Cells.of(size, truth.astype(np.intp) * size + prediction, rows.sample.count, rows.weight)
        for truth, prediction in pairs
    ]


_MATRICES: Summary[list[_Cells]] = Summary("confusion", _count, each(_Cells.__add__), as_given=True)


def _record(
    measured: MeasuredModel, cells: _Cells, classes: list[str], order: list[int], label: str | None = None
) -> Confusion:
    if cells.size > MOST_DENSE_CLASSES:
        listed = np.column_stack([*np.divmod(cells.codes, cells.size), cells.counts]).tolist()
        return Confusion(model=measured.model, classes=classes, counts=None, cells=listed)
    return Confusion(
        model=measured.model,
        class_=label,
        classes=[classes[index] for index in order],
        counts=cells.dense(cells.counts, order).tolist(),
        weighted_counts=None
        if measured.planned.layout.heaviest is None
        else cells.dense(cells.weights, order).tolist(),
    )


def _matrix(measured: MeasuredModel) -> list[Confusion]:
    return [_record(measured, measured.tally[_MATRICES][0], measured.classes, measured.planned.layout.display_order)]


def _by_label(measured: MeasuredModel) -> list[Confusion]:
    matrices = zip(measured.tally[_MATRICES], measured.classes, strict=True)
    return [_record(measured, cells, ["0", "1"], [0, 1], label) for cells, label in matrices]


def _confused_pairs(measured: MeasuredModel) -> Iterator[ConfusedPair]:
    [cells] = measured.tally[_MATRICES]
    truth, predicted = np.divmod(cells.codes, cells.size)
    wrong = np.flatnonzero(truth != predicted)
    for at in wrong[np.argsort(-cells.counts[wrong], kind="stable")[:_PAIRS]]:
        yield ConfusedPair(
            model=measured.model,
            truth=measured.classes[truth[at]],
            prediction=measured.classes[predicted[at]],
            count=int(cells.counts[at]),
            share=cells.counts[at] / measured.subset.row_counts.class_rows[truth[at]],
        )


MATRIX = Diagnostic(_matrix, lambda planned: [_MATRICES], has_labels)
BY_LABEL = Diagnostic(_by_label, MATRIX.reads, has_labels)
CONFUSED_PAIRS = Diagnostic(_confused_pairs, MATRIX.reads, has_labels)
