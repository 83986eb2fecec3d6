"""A run's scores, from one column, a column for each class, or one column of lists."""

from dataclasses import dataclass

import numpy as np

from evalreport.config.schema import Columns
from evalreport.errors import ConfigError, Key, examples, quoted
from evalreport.inputs.class_columns import PLACEHOLDER, columns_for, is_by_class, offered
from evalreport.inputs.labels import Classes, ClassSet
from evalreport.inputs.missing import CellReader
from evalreport.metrics.summary import given
from evalreport.predictions import Output, top_class
from evalreport.tables.spelling import identity
from evalreport.tables.table import Table
from evalreport.truth import Array, Truth

_PROBABILITY = "A probability lies in [0, 1]. Divide percentages by 100; other numbers go under `logit` or `score`."
_MOST_LOOKED_AT, _FEWEST_OF_A_CLASS = 2000, 10  # rows
_ROUNDING = 1e-4
_WORTH_NARROWING = 1 << 22  # values in a matrix


@dataclass(frozen=True)
class ByClass:
    """Where a run keeps a value for each class."""

    table: Table
    columns: Columns
    key: Key

    @classmethod
    def find(cls, table: Table, columns: Columns, listed: list[str] | None, key: Key) -> "ByClass | None":
        """None for one column of single values. Position i of a list is class i of `listed`."""
        if is_by_class(columns):
            return cls(table, columns, key)
        if not table.holds_lists(str(columns)) or (inner := table.expand(str(columns))).names == ["0"]:
            return None
        if not (inner.is_array and listed):
            return cls(inner, PLACEHOLDER, key)
        if len(inner.names) != len(listed):
            raise ConfigError(
                key, f"the lists have {len(inner.names):,} values, but there are {len(listed):,} `classes`."
            )
        return cls(inner, dict(zip(listed, inner.names, strict=True)), key)

    @property
    def is_unlabelled(self) -> bool:
        return self.table.parent is not None and self.table.is_array and self.columns == PLACEHOLDER

    def has(self, classes: Classes, index: int) -> bool:
        return index in map(classes.find, offered(self.columns, self.table))

    def names(self, classes: Classes, wanted: list[int]) -> list[str]:
        if self.is_unlabelled and not set(map(identity, classes.names)) <= set(self.table.names):
            raise ConfigError(
                self.key,
                f"nothing says which of the {len(self.table.names):,} positions in {quoted(self.table.parent)} is "
                "which "
                f"of {examples(classes.names)}. List them in that order in `classes`.",
            )
        return columns_for(self.columns, self.table, classes, wanted, self.key)


def require_by_class(table: Table, columns: Columns, found: ClassSet, key: Key) -> ByClass:
    if by_class := ByClass.find(table, columns, found.listed, key):
        return by_class
    raise ConfigError(
        key, 'name a column for each class, "prob_{class}" or {cat: p0, dog: p1}, or one column of lists.'
    )


def read_column(table: Table, column: str, kind: str, reader: CellReader) -> Array:
    if kind not in ("probability", "confidence"):
        return reader.numbers(table, column)
    values = reader.numbers(table, column, (-_ROUNDING, 1 + _ROUNDING), _PROBABILITY)
    return values if values.min(initial=0) >= 0 and values.max(initial=1) <= 1 else values.clip(0, 1)


def read_matrix(source: ByClass, kind: str, classes: Classes, wanted: list[int], reader: CellReader) -> Array:
    """By column, as the ranking metrics read it. A large one stays in single precision while that loses nothing."""
    table, names = source.table, source.names(classes, wanted)
    if table.separator:  # each read of a text file passes over all of it
        table.preload_numbers(names)
    is_large = len(table) * len(names) > _WORTH_NARROWING
    values = np.empty((len(table), len(names)), np.float32 if is_large else float, order="F")
    for index, column in enumerate(names):
        values[:, index] = found = read_column(table, column, kind, reader)
        if values.dtype != found.dtype and not np.array_equal(values[:, index], found, equal_nan=True):
            values = values.astype(float)
            values[:, index] = found
    return values


def read_scores(source: ByClass, kind: str, classes: ClassSet, reader: CellReader) -> tuple[Array, frozenset[int]]:
    """For every class, and which stray ones it has. Those that only another model names get the lowest score."""
    scored = frozenset(index for index in classes.strays if source.has(classes.classes, index))
    wanted = [index for index in classes.display_order if index not in classes.strays or index in scored]
    values = read_matrix(source, kind, classes.classes, wanted, reader)
    if len(wanted) == len(classes.display_order):
        return values, scored
    lowest = 0 if kind == "probability" else np.finfo(np.float32).min
    every = np.full((len(values), len(classes.display_order)), lowest, values.dtype, order="F")
    every[:, wanted] = values
    return every, scored


def check_sums(probability: Array, table: Table, classes: Classes) -> None:
    sums = probability.sum(axis=1, dtype=float)
    suspects = np.flatnonzero(np.abs(sums - 1) > 0.011)
    for decimals in (4, 3, 2, 1):
        # Rounding each of k values moves their sum by at most k half-steps.
        rows = probability[suspects].astype(float)
        rounded = (np.abs(rows - rows.round(decimals)) < 1e-7).all(axis=1)
        slack = min(len(classes.names) * 0.5 * 10.0**-decimals, 0.1) + 1e-6
        suspects = suspects[~(rounded & (np.abs(sums[suspects] - 1) <= slack))]
    if len(suspects):
        raise table.error(
            int(suspects[0]),
            None,
            f"the probabilities of {examples(classes.names)} sum to {sums[suspects[0]]:.6g}, not 1 "
            f"({len(suspects):,} rows). If a class is missing, list it in `classes`; "
            "if these are one-against-rest scores, name them under `score`.",
        )


def refuse_other_class_order(output: Output, truth: Truth, reader: CellReader) -> None:
    """Scores by rank fall along every row. Those in another order mostly call a class by another's name."""
    step = max(1, len(truth) // _MOST_LOOKED_AT)
    scores, classes = given(output.score)[::step], truth.values[::step]
    top, model, count = top_class(scores), quoted(reader.model or ""), scores.shape[1]
    is_sorted = output.probability is not None and not (np.diff(scores) > 0).any() and np.ptp(scores[:, 0]) > 0
    if is_sorted and len(classes) >= 2 * _FEWEST_OF_A_CLASS and (classes == 0).mean() < np.nanmean(scores[:, 0]) - 0.2:
        problem = "are sorted within each row, so they go by rank and not by class. Save them in class order"
        raise reader.main.error(0, None, f"the scores of {model} {problem}, or name the first as `confidence`.")
    pairs, sizes = np.unique(classes[classes >= 0] * np.int64(count) + top[classes >= 0], return_counts=True)
    is_mostly = (sizes >= _FEWEST_OF_A_CLASS) & (sizes > 0.6 * np.bincount(pairs // count, sizes)[pairs // count])
    moved = {true: called for true, called in zip(*np.divmod(pairs[is_mostly], count), strict=True) if true != called}
    if moved and set(moved) == set(moved.values()) and np.array_equal(top, given(output.prediction)[::step]):
        raise reader.main.error(
            step * int(np.isin(classes, list(moved)).argmax()),
            None,
            f"the scores of {model} mostly call each of {len(moved)} classes by another of them, so they seem to be "
            "in another order. List `classes` in their order, or name each class's column, as in {cat: p1, dog: p0}.",
        )


def sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logits, dtype=float)))


def softmax(logits: Array) -> Array:
    shares = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=float)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(shares)
