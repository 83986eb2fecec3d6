"""Reads the columns in use, and keeps count of their empty cells."""

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs.labels import LabelColumn
from evalreport.predictions import Array
from evalreport.results import Note
from evalreport.tables.table import Table


class Reader:
    """An empty cell is an error, or with `drop` marks its row to be dropped for all models."""

    def __init__(self, length: int, *, drop: bool) -> None:
        self._drop = drop
        self._incomplete = np.zeros(length, bool)
        self._empty: dict[str, int] = {}

    def _record(self, table: Table, column: str, empty: Array) -> None:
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
        self._empty[column] = max(count, self._empty.get(column, 0))

    def numbers(self, table: Table, column: str, bounds: tuple[float, float] | None = None, rule: str = "") -> Array:
        values = table.numbers(column)
        if bounds and (outside := (values < bounds[0]) | (values > bounds[1])).any():
            row = int(outside.argmax())
            raise table.error(row, column, f"{float(values[row])!r} is out of range. {rule}")
        self._record(table, column, np.isnan(values))
        return values

    def labels(self, table: Table, column: str) -> LabelColumn:
        cells = table.coded(column)
        self._record(table, column, cells.codes < 0)
        if not cells.values:
            raise table.error(0, column, "every value in this column is missing.")
        return LabelColumn(table, column, cells)

    def complete_rows(self) -> tuple[Array | None, list[Note]]:
        """The rows to keep, or None for all, and the note that says what was dropped."""
        if not (count := int(np.count_nonzero(self._incomplete))):
            return None, []
        columns = [f"{column} ({empty:,})" for column, empty in self._empty.items()]
        if self._incomplete.all():
            raise EvalReportError(f"no rows are left: each has a missing value in {', '.join(columns[:8])}.")
        note = Note(code="rows_dropped", params={"count": count, "total": len(self._incomplete), "columns": columns})
        return np.flatnonzero(~self._incomplete), [note]
