"""A table as `init` looks at it: a column that cannot be read in some way is simply not of that kind."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np

from evalreport.config import limits
from evalreport.drafting import vocabulary
from evalreport.errors import EvalReportError
from evalreport.inputs.labels import MISSING_WORDS, odd_ones_out
from evalreport.inputs.spare_columns import is_row_index
from evalreport.tables.filtering import keep_rows
from evalreport.tables.spelling import likeness
from evalreport.tables.table import UNNAMED_INDEX, Table
from evalreport.tables.times import read_times
from evalreport.truth import Array

PADDING = "-100"  # PyTorch's ignore_index
_SPARK_VECTOR = ("type", "size", "indices", "values")
T = TypeVar("T")


def has_fractions(values: Array) -> bool:
    return bool(np.nan_to_num(values % 1).any())


def _forgiving(read: Callable[[str], T]) -> Callable[[str], T | None]:
    @cache
    def attempt(column: str) -> T | None:
        try:
            return read(column)
        except EvalReportError:
            return None

    return attempt


class InputFile:
    def __init__(self, table: Table, runs: str | None = None, sheet: str | None = None) -> None:
        """With `runs`, a pattern, the table is the first of them and stands for all."""
        self.name, self.runs, self.sheet = table.name, runs, sheet
        self.roles: dict[str, str] = {}  # what each column was taken for, or why it was left out
        self.filters: dict[str, tuple[list[str], str]] = {}  # the values that are kept, and why
        self._look_at(table)
        self._names = [name if name or at else UNNAMED_INDEX for at, name in enumerate(table.names)]
        # A saved row index counts only where its dates alone name the rows.
        names = [name for name in dict.fromkeys(self._names) if not is_row_index(name)]
        dated = [name for name in self._names if is_row_index(name) and self.dates(name) is not None]
        if dated and not any(vocabulary.is_id(name) or self.dates(name) is not None for name in names):
            names = [dated[0], *names]
        parents = {name.rpartition(".")[0] for name in names}
        vectors = [name for name in parents if {f"{name}.{part}" for part in _SPARK_VECTOR} <= set(names)]
        outputs = {f"{name}.values": hint for name in vectors if (hint := vocabulary.output_hint(name)).role}
        # With a struct's leaves in place of the struct.
        names = [name for name in names if name in outputs or name.rpartition(".")[0] not in vectors]
        self.columns = [name for name in names if not (name in parents and table.holds_lists(name))]
        self.hints = vocabulary.hints(self.columns) | outputs
        self.outputs = [column for column in self.columns if self.hints[column].is_output]  # by their names

    def _look_at(self, table: Table) -> None:
        self.table = table
        self.numbers = _forgiving(table.numbers)
        self.coded = _forgiving(lambda column: table.coded(column, checked=False))
        self.expanded = _forgiving(self._expanded)
        self.label_lists = _forgiving(self._label_lists)
        self.dates = _forgiving(self._dates)

    def keep(self, column: str, values: list[str], reason: str) -> None:
        """From here on, only the rows with these values are looked at."""
        self.filters[column] = values, reason
        self.take("picks rows", column)
        if set(values) <= {"", *self.values(column)}:  # else the choice is left open
            self._look_at(keep_rows(self.table, {column: values}))

    def take(self, role: str, *columns: str) -> None:
        self.roles |= dict.fromkeys(self.find(*columns), role)

    def leave_out(self, reason: str, *columns: str) -> None:
        self.take(f"left out, as {reason}", *columns)

    def is_left_out(self, column: str) -> bool:
        return self.roles.get(column, "").startswith("left out")

    @property
    def free(self) -> list[str]:
        return [column for column in self.columns if column not in self.roles]

    @property
    def unused(self) -> list[str]:
        """Free, or left out."""
        return [column for column in self.columns if column not in self.roles or self.is_left_out(column)]

    def taken_as(self, *roles: str) -> list[str]:
        return [column for column, role in self.roles.items() if role in roles]

    @property
    def parts(self) -> list[str]:
        """The columns that divide the rows into splits or test sets."""
        return self.taken_as("split", "test set")

    @cached_property
    def stem(self) -> str:
        path = PurePosixPath((self.runs or self.name).removesuffix(".gz"))
        names = [
            re.sub(r"[_ .-]*(seed|run)?[_ .=-]*\*+", "", part).strip("_ .-") for part in (*path.parent.parts, path.stem)
        ]
        # The folder names the model in bert/seed*/predictions.csv, and in what lm-evaluation-harness saves.
        if (self.runs and "*" not in path.stem) or (names[1:] and path.stem.startswith("samples")):
            names.pop()
        return next(filter(None, reversed(names)), "model")

    @cached_property
    def is_array(self) -> bool:
        return self.columns == list(map(str, range(len(self.columns))))

    def find(self, *headers: str) -> list[str]:
        """Those that the file has, as it spells them."""
        return [self._names[at] for header in headers for at in self.table.positions(header)[:1]]

    def has(self, *headers: str) -> bool:
        return all(map(self.table.positions, headers))

    def hint(self, column: str) -> vocabulary.Hint:
        return self.hints.get(column, vocabulary.Hint())

    def named(self, *roles: str) -> list[str]:
        return [column for role in roles for column in self.columns if self.hints[column].role == role]

    def unnamed_numbers(self, columns: list[str]) -> list[str]:
        """Those that hold numbers under a name that says nothing, as features do."""
        return [column for column in columns if not self.hint(column).role and self.numbers(column) is not None]

    def matching(self, pattern: str) -> list[str]:
        return [column for column in self.columns if re.fullmatch(pattern, vocabulary.words(column))]

    def _expanded(self, column: str) -> "InputFile | None":
        inner = self.table.expand(column) if self.table.holds_lists(column) else None
        return InputFile(inner) if inner and inner.names != ["0"] else None

    def _label_lists(self, column: str) -> list[str] | None:
        return self.table.label_lists(column)[0].values if self.table.holds_lists(column) else None

    def _dates(self, column: str) -> Array | None:
        if self.numbers(column) is not None or self.table.holds_lists(column):
            return None
        times, are_dates = read_times(self.table, column)
        return times if are_dates and np.isfinite(times).any() else None

    def values(self, column: str) -> list[str]:
        return cells.values if (cells := self.coded(column)) else []

    def labels(self, column: str) -> list[str]:
        """None of measured numbers, and of ids only enough to show that they are too many."""
        values = [] if self.holds_fractions(column) else self.values(column)[: 2 * limits.CLASSES]
        absent = {*MISSING_WORDS, PADDING, *odd_ones_out(values[:100])}
        return [value for value in values if value not in absent]

    def rows(self, *columns: str) -> list[tuple[str, ...]]:
        coded = filter(None, map(self.coded, columns))
        return list(zip(*(cells.mapped(cells.values, "", object).tolist() for cells in coded), strict=True))

    def holds_labels(self, column: str, classes: list[str]) -> bool:
        values, known = self.labels(column), set(map(likeness, classes))
        shared = sum(likeness(value) in known for value in values)
        return bool(shared) and (shared == len(values) or (len(classes) != 2 and 2 * shared >= len(values)))

    def holds_flags(self, column: str) -> bool:
        return bool(values := self.labels(column)) and set(map(likeness, values[:5])) <= {"0", "1"}

    def holds_fractions(self, column: str) -> bool:
        return (values := self.numbers(column)) is not None and has_fractions(values)

    def matrix(self, columns: list[str]) -> Array | None:
        """If each holds numbers."""
        found = [values for column in columns if (values := self.numbers(column)) is not None]
        return np.column_stack(found) if found and len(found) == len(columns) else None

    def combinations(self, *columns: str) -> Array:
        """A number from 0 for each row, shared by the rows that are alike in these columns."""
        codes = np.zeros(len(self.table), np.int64)
        for cells in filter(None, map(self.coded, columns)):
            codes = np.unique(codes * (len(cells.values) + 1) + cells.codes + 1, return_inverse=True)[1]
        return codes

    def distinct(self, *columns: str) -> int:
        return int(self.combinations(*columns).max()) + 1

    def is_unique(self, *columns: str) -> bool:
        return self.distinct(*columns) == len(self.table)

    def settles(self, key: list[str], *columns: str) -> bool:
        """Whether rows that share the key are also alike in these columns."""
        return self.distinct(*key, *columns) == self.distinct(*key)

    def crossing(self, key: list[str], column: str) -> float:
        """The share of the pairs of a key and a value that occur; 0 if no key has two values."""
        cases, pairs = self.distinct(*key), self.distinct(*key, column)
        return pairs / (cases * self.distinct(column)) if pairs > cases else 0

    def narrowing(self, start: list[str], columns: Iterable[str]) -> list[str]:
        """Those that tell more rows apart than the ones before them do."""
        kept: list[str] = []
        for column in columns:
            if self.is_unique(*start, *kept):
                break
            if not self.settles([*start, *kept], column):
                kept.append(column)
        return kept
