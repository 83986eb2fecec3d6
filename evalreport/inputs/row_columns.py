"""The user's own columns that stand beside a listed row. A report holds none that the config did not name."""

import json

import pyarrow as pa

from evalreport.config.schema import as_list
from evalreport.inputs.job import Job
from evalreport.predictions import Slice
from evalreport.tables.cases import CaseTable
from evalreport.tables.cells import Arrow, as_text
from evalreport.tables.table import Table

_MOST_SEGMENT_COLUMNS = 6
_LONGEST = 2000  # letters of one cell


class RowColumns:
    """A column of a model's own file is shown for that model. Columns are read only when a row is listed."""

    def __init__(self, job: Job, main: Table, by_run: dict[str, Table]) -> None:
        segments = job.config.segments if isinstance(job.config.segments, list) else []
        data = job.config.data
        in_time = [name for name in (*as_list(data.series), *job.time_columns) if name not in job.id_columns]
        self.names = list(dict.fromkeys([*in_time, *job.config.report.columns, *segments[:_MOST_SEGMENT_COLUMNS]]))
        self._main, self._by_run, self._read = main, by_run, dict[tuple[int, str], Arrow]()

    def texts(self, run: str, column: str) -> Arrow:
        own = self._by_run.get(run, self._main)
        table = own if own.positions(column) else self._main
        if (id(table), column) not in self._read:
            read = table.first_cells if isinstance(table, CaseTable) else table.cells
            self._read[id(table), column] = _texts(read(column) if table.positions(column) else pa.nulls(len(table)))
        return self._read[id(table), column]

    def __call__(self, run: str, row: int) -> Slice:
        cells = {column: self.texts(run, column)[row].as_py() for column in self.names}
        return {column: text and text[:_LONGEST] + "…" * (len(text) > _LONGEST) for column, text in cells.items()}


def _texts(cells: Arrow) -> Arrow:
    if not pa.types.is_nested(cells.type):
        return as_text(cells)
    written = [cell and json.dumps(cell, ensure_ascii=False, default=str) for cell in cells.to_pylist()]
    return pa.array([text or None for text in written], pa.string())
