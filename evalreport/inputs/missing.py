"""Reads the columns in use, and keeps count of their empty cells."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs.labels import MISSING_WORDS, LabelColumn, odd_ones_out
from evalreport.results import Note, Parameter
from evalreport.tables.table import Coded, Table
from evalreport.truth import Array

_TELLING_ROWS = 10_000


@dataclass(frozen=True)
class Dropped:
    count: int = 0
    total: int = 0
    by_column: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Dropped") -> "Dropped":
        return Dropped(self.count + other.count, self.total + other.total, self.by_column + other.by_column)

    @property
    def _columns(self) -> list[str]:
        return [f"{column} ({empty:,})" for column, empty in self.by_column.items()]

    def refuse_if_all(self) -> None:
        if self.count and self.count == self.total:
            raise EvalReportError(f"no rows are left: each has a missing value in {', '.join(self._columns[:8])}.")

    def notes(self) -> list[Note]:
        params: dict[str, Parameter] = {"count": self.count, "total": self.total, "columns": self._columns}
        return [Note(code="rows_dropped", params=params)] if self.count else []


class CellReader:
    """An empty cell is an error, or with `drop` marks its row to be dropped for all models."""

    def __init__(self, length: int, *, drop: bool, is_whole: bool = True) -> None:
        self._drop = drop
        self._excused: Array | None = None
        self._incomplete = np.zeros(length, bool)
        self._empty = Counter[str]()
        self._coded: dict[tuple[int, str], tuple[Table, Coded]] = {}
        # Whether what holds for every row here says something of the whole file.
        self.is_telling = is_whole or length >= _TELLING_ROWS

    def record(self, table: Table, column: str, empty: Array) -> None:
        empty = empty if self._excused is None else empty & ~self._excused
        if not (count := int(np.count_nonzero(empty))):
            return
        if not self._drop:
            raise table.error(
                int(empty.argmax()),
                column,
                f"the value is missing ({count:,} in this column). Fill it in, or add `missing: drop` under `data` "
                "to leave such rows out for all models.",
            )
        self._incomplete |= empty
        self._empty[column] = max(count, self._empty[column])

    def numbers(
        self,
        table: Table,
        column: str,
        bounds: tuple[float, float] | None = None,
        rule: str = "",
        is_moot: Array | None = None,
    ) -> Array:
        """An empty cell reads as 0 where it `is_moot`."""
        values = table.numbers(column)
        if bounds and (outside := (values < bounds[0]) | (values > bounds[1])).any():
            row = int(outside.argmax())
            raise table.error(row, column, f"{float(values[row])!r} is out of range. {rule}")
        if is_moot is not None:
            values = np.where(is_moot & np.isnan(values), 0.0, values)
        self.record(table, column, np.isnan(values))
        return values

    def coded(self, table: Table, column: str) -> Coded:
        if (id(table), column) not in self._coded:
            self._coded[id(table), column] = table, table.coded(column)
        return self._coded[id(table), column][1]

    def labels(self, table: Table, column: str, absent: Collection[str] = ()) -> LabelColumn:
        """The words in `absent` count as empty cells."""
        cells = self.coded(table, column)
        del self._coded[id(table), column]
        if any(word in cells.values for word in absent):
            place = {value: at for at, value in enumerate(value for value in cells.values if value not in absent)}
            cells = Coded(list(place), cells.mapped([place.get(value, -1) for value in cells.values], dtype=np.int32))
        self.record(table, column, cells.codes < 0)
        return LabelColumn(table, column, cells)

    def names(self, table: Table, column: str) -> Coded:
        """A column of groups or the like, in which R's NA must not become one big group."""
        values = self.coded(table, column).values
        words = [word for word in MISSING_WORDS if word in values]
        return self.labels(table, column, odd_ones_out([*values[:1000], *words]) if words else ()).cells

    @contextmanager
    def excusing(self, rows: Array | None) -> Iterator[None]:
        """Within this, these rows may have empty cells."""
        self._excused = rows
        yield
        self._excused = None

    def complete_rows(self, count: Array | None) -> tuple[Array | None, Dropped]:
        """The rows to keep, or None for all."""
        count = np.ones(len(self._incomplete), np.int8) if count is None else count
        dropped = Dropped(int(count[self._incomplete].sum()), int(count.sum()), self._empty)
        return np.flatnonzero(~self._incomplete) if self._incomplete.any() else None, dropped
