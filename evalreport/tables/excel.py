"""Excel and OpenDocument workbooks."""

from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from evalreport.errors import EvalReportError, examples, quoted, suggestion
from evalreport.tables import grid, sheet_marks
from evalreport.tables.cells import duration_text
from evalreport.tables.places import Places
from evalreport.tables.table import Table
from evalreport.text import folded


def read_excel(name: str, path: Path, sheet: str | None, decimal: str, wanted: grid.Wanted) -> Table:
    """Number cells are written with `decimal`, so that they read as text cells do."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is not None:
                names = [other for other in names if folded(other) == folded(sheet)]
                if not names:
                    raise EvalReportError(f"{name} has no sheet {quoted(sheet)}. {suggestion(sheet, book.sheet_names)}")
            opened = {other: book.get_sheet_by_name(other) for other in names}
            sheets = {other: content.to_python(skip_empty_area=False) for other, content in opened.items()}
    except CalamineError as error:
        raise EvalReportError(f"{name}: this cannot be read as a workbook ({error}). Save it again as .xlsx.") from None
    heads = {other: _find_header(rows, wanted) for other, rows in sheets.items() if rows}
    if not heads:
        raise grid.no_rows(name)
    most = max(merit[0] for merit, _ in heads.values())
    chosen, *others = (other for other, (merit, _) in heads.items() if merit[0] == most)
    if others:
        raise EvalReportError(
            f"{name}: the sheets {examples([chosen, *others])} could each be meant. Set `sheet` to one."
        )
    rows, start = [[_as_text(cell, decimal) for cell in row] for row in sheets[chosen]], heads[chosen][1]
    faults, merged = sheet_marks.read(path, chosen)
    for row, column, text in faults:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = text
    for (top, column), (bottom, _) in opened[chosen].merged_cell_ranges or merged:
        for cells in rows[top + 1 : bottom + 1] if top > start and column < len(rows[0]) else []:
            cells[column] = rows[top][column]
    body = grid.data_rows(name, rows[start], enumerate(rows[start + 1 :], start + 2), "row")
    return Table(
        name,
        [cell.strip() for cell in rows[start]],
        lambda positions, numeric: [pa.array([row[at] for _, row in body], pa.string()) for at in positions],
        len(body),
        Places(np.array([line for line, _ in body])),
        ends=partial(grid.ends, body),
    )


def _as_text(cell: object, decimal: str = ".") -> str:
    if isinstance(cell, timedelta):
        return duration_text(cell)
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal)


def _find_header(rows: list[list[Any]], wanted: grid.Wanted) -> tuple[tuple[int, ...], int]:
    head = [list(map(_as_text, row)) for row in rows[: grid.HEADER_ROWS]]
    merits = [grid.header_merit(row, head[index + 1 : index + 4], wanted) for index, row in enumerate(head)]
    return max(merits), merits.index(max(merits))
