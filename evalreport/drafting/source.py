"""A table as `init` looks at it: a column that cannot be read in some way is simply not of that kind."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.errors import EvalReportError
from evalreport.inputs.labels import MISSING_WORDS
from evalreport.inputs.spare_columns import is_row_index
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Coded, Table
from evalreport.truth import Array

PADDING = "-100"  # PyTorch's ignore_index
_SPARK_VECTOR = ("type", "size", "indices", "values")
T = TypeVar("T")


def _forgiving(read: Callable[[str], T]) -> Callable[[str], T | None]:
    @cache
    def attempt(column: str) -> T | None:
        try:
            return read(column)
        except EvalReportError:
            return None

    return attempt


def has_fractions(values: Array | None) -> bool:
    return values is not None and bool(np.nan_to_num(values % 1).any())


def is_probability(values: Array | None) -> bool:
    return values is not None and bool(np.isfinite(values).any()) and not (np.abs(values - 0.5) > 0.5001).any()


def sums_to_one(matrix: Array, slack: float = 0.05) -> bool:
    sums = matrix.sum(axis=1)
    return is_probability(matrix) and bool(np.isfinite(sums).any()) and not (np.abs(sums - 1) > slack).any()


class Source:
    def __init__(self, table: Table, runs: str | None = None) -> None:
        """With `runs`, a pattern, the table is the first of them and stands for all."""
        self.table, self.name, self.runs = table, table.name, runs
        self.numbers = _forgiving(table.numbers)
        self.coded = _forgiving(self._coded)
        self.expanded = _forgiving(self._expanded)
        self.label_lists = _forgiving(self._label_lists)

    @cached_property
    def stem(self) -> str:
        path = PurePosixPath((self.runs or self.name).removesuffix(".gz"))
        names = [
            re.sub(r"[_ .-]*(seed|run)?[_ .=-]*\*+", "", part).strip("_ .-") for part in (*path.parent.parts, path.stem)
        ]
        if self.runs and "*" not in path.stem:  # as in bert/seed*/predictions.csv
            names.pop()
        return next(filter(None, reversed(names)), "model")

    @cached_property
    def columns(self) -> list[str]:
        """Without a saved row index, and with a struct's leaves in place of the struct."""
        names = [name for name in dict.fromkeys(self.table.names) if not is_row_index(name)]
        parents = {name.rpartition(".")[0] for name in names}
        parts = {f"{vector}.{part}" for vector in self._vectors for part in _SPARK_VECTOR}
        parts -= {f"{vector}.values" for vector in self._vectors if vocabulary.output_kind(vector)[0]}
        return [name for name in names if name not in parts and not (name in parents and self.table.holds_lists(name))]

    @cached_property
    def _vectors(self) -> set[str]:
        names = set(self.table.names)
        return {name for name in names if names.issuperset(f"{name}.{part}" for part in _SPARK_VECTOR)}

    @property
    def is_array(self) -> bool:
        return self.columns == list(map(str, range(len(self.columns))))

    def all_named(self, usual: Iterable[str]) -> list[str]:
        return [self.table.names[at] for name in usual for at in self.table.positions(name)[:1]]

    def named(self, *usual: str) -> str | None:
        return next(iter(self.all_named(usual)), None)

    def kind(self, column: str) -> tuple[str | None, str | None]:
        """What the name says that a column holds, and of which model."""
        return self._kinds.get(column, (None, None))

    @cached_property
    def _kinds(self) -> dict[str, tuple[str | None, str | None]]:
        kinds = {column: vocabulary.output_kind(column) for column in self.columns}
        kinds |= {f"{vector}.values": vocabulary.output_kind(vector) for vector in self._vectors}
        for column in self.columns:  # a pair such as bert_label and bert_score
            found = re.fullmatch(r"(.+)([._])label", column, re.IGNORECASE)
            if found and (score := self.named(*(found[1] + found[2] + word for word in ("score", "confidence")))):
                model = None if vocabulary.output_kind(found[1]) == ("prediction", None) else found[1]
                kinds |= {column: ("prediction", model), score: ("score", model)}
        return kinds

    def of_kind(self, *kinds: str) -> list[str]:
        """With no kinds, all that are named as a model's output."""
        return [column for column, (kind, _) in self._kinds.items() if kind and (kind in kinds or not kinds)]

    def _coded(self, column: str) -> Coded:
        return self.table.coded(column, checked=False)

    def _expanded(self, column: str) -> "Source | None":
        inner = self.table.expand(column) if self.table.holds_lists(column) else None
        return Source(inner) if inner and inner.names != ["0"] else None

    def _label_lists(self, column: str) -> list[str] | None:
        return self.table.label_lists(column)[0].values if self.table.holds_lists(column) else None

    def values(self, column: str) -> list[str]:
        return cells.values if (cells := self.coded(column)) else []

    def labels(self, column: str) -> list[str]:
        return [value for value in self.values(column) if value not in (*MISSING_WORDS, PADDING)]

    def holds_labels(self, column: str, classes: list[str]) -> bool:
        values, known = self.labels(column), set(map(likeness, classes))
        shared = sum(likeness(value) in known for value in values[:5000])
        return bool(shared) and (shared == len(values) or (len(classes) != 2 and 2 * shared >= len(values)))

    def matrix(self, columns: list[str] | None = None) -> Array | None:
        """These columns, or all, if each holds numbers."""
        wanted = self.columns if columns is None else columns
        found = [values for column in wanted if (values := self.numbers(column)) is not None]
        return np.column_stack(found) if found and len(found) == len(wanted) else None

    def combinations(self, columns: Iterable[str]) -> Array:
        """A number from 0 for each row, shared by the rows that are alike in these columns."""
        codes = np.zeros(len(self.table), np.int64)
        for cells in filter(None, map(self.coded, columns)):
            codes = np.unique(codes * (len(cells.values) + 1) + cells.codes + 1, return_inverse=True)[1]
        return codes

    def distinct(self, *columns: str) -> int:
        return int(self.combinations(columns).max()) + 1

    def is_unique(self, *columns: str) -> bool:
        return self.distinct(*columns) == len(self.table)
