"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from evalreport.errors import EvalReportError, examples, quoted, suggestion
from evalreport.tables import grid
from evalreport.tables.table import Table
from evalreport.text import folded

_ERROR_CELL = re.compile(rb'<(?:\w+:)?c (?=[^>]*\bt="e")[^>]*\br="([A-Z]+)(\d+)".*?<(?:\w+:)?v>([^<]*)<', re.DOTALL)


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
    for (top, column), (bottom, _) in opened[chosen].merged_cell_ranges or []:
        for cells in rows[top + 1 : bottom + 1] if top > start and column < len(rows[0]) else []:
            cells[column] = rows[top][column]
    for row, column, error_text in _error_cells(path, chosen):
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = error_text
    return grid.from_rows(name, rows[start], enumerate(rows[start + 1 :], start + 2), "row")


def _as_text(cell: object, decimal: str = ".") -> str:
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal)


def _find_header(rows: list[list[Any]], wanted: grid.Wanted) -> tuple[tuple[int, ...], int]:
    head = [list(map(_as_text, row)) for row in rows[: grid.HEADER_ROWS]]
    merits = [grid.header_merit(row, head[index + 1 : index + 4], wanted) for index, row in enumerate(head)]
    return max(merits), merits.index(max(merits))


def _error_cells(path: Path, sheet: str) -> list[tuple[int, int, str]]:
    """calamine reads #DIV/0! as an empty cell, which `missing: drop` would then drop."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return []
    with zipfile.ZipFile(path) as archive:
        entries = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        entry = next(entry for entry in entries if entry.get("name") == sheet)
        link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return [
        (int(row) - 1, sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1, text.decode())
        for letters, row, text in _ERROR_CELL.findall(content)
    ]
