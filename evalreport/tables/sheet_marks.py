"""What calamine does not tell: it reads an error as an empty cell, which `missing: drop` would then drop."""

import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from evalreport.tables.numbers import UNCALCULATED

Cell = tuple[int, int]  # row and column, from 0
Fault = tuple[int, int, str]  # a cell, and the error that it shows
_FORMULA_OR_ERROR = re.compile(rb'<(?:\w+:)?f[ >/]|\bt="e"')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read(path: Path, sheet: str) -> tuple[list[Fault], list[tuple[Cell, Cell]]]:
    """The cells that hold no usable value, and the corners of merged cells where calamine lacks them."""
    match path.suffix.lower():
        case ".ods":
            return _in_ods(path, sheet)
        case ".xls":
            return _in_xls(path, sheet), []
        case ".xlsx" | ".xlsm":
            return _in_xlsx(path, sheet), []
    return [], []


def _in_xls(path: Path, sheet: str) -> list[Fault]:
    import xlrd  # type: ignore[import-untyped]

    with xlrd.open_workbook(path, logfile=io.StringIO(), on_demand=True) as book:
        cells = book.sheet_by_name(sheet)
    return [
        (row, column, xlrd.error_text_from_code.get(cells.cell_value(row, column), "#N/A"))
        for row in range(cells.nrows)
        for column, kind in enumerate(cells.row_types(row))
        if kind == xlrd.XL_CELL_ERROR
    ]


def _in_xlsx(path: Path, sheet: str) -> list[Fault]:
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not _FORMULA_OR_ERROR.search(content):
        return []
    faults: list[Fault] = []
    results: dict[int, dict[int, str]] = {}  # of the formulas, by column and row
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if not element.tag.endswith("}row"):
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element.iterfind("{*}c"):
            letters = cell.get("r", "").rstrip("0123456789").encode()[::-1]
            column = (sum((letter - 64) * 26**power for power, letter in enumerate(letters)) or column + 2) - 1
            value = cell.findtext("{*}v", "")
            if cell.get("t") == "e":
                faults.append((row, column, value))
            elif cell.find("{*}f") is not None and (value or cell.get("t") not in ("str", "inlineStr")):
                results.setdefault(column, {})[row] = value
        element.clear()
    # Libraries that write formulas save no result, or save 0 and ask the spreadsheet to calculate when it opens.
    is_stale = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book.iterfind("{*}calcPr"))
    for column, values in results.items():
        all_zero = is_stale and set(values.values()) <= {"0", ""}
        faults += [(row, column, UNCALCULATED) for row, value in values.items() if all_zero or not value]
    return faults


def _in_ods(path: Path, sheet: str) -> tuple[list[Fault], list[tuple[Cell, Cell]]]:
    with zipfile.ZipFile(path) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet)
    faults: list[Fault] = []
    merged, row = [], 0
    for cells in table.iter(f"{_TABLE}table-row"):
        rows, column = range(row, row + int(cells.get(f"{_TABLE}number-rows-repeated", 1))), 0
        for cell in cells:
            columns = range(column, column + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
            if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merged += [((row, at), (row + span - 1, at)) for at in columns]
            if text := _ods_fault(cell):
                faults += [(down, across, text) for down in rows for across in columns]
            column = columns.stop
        row = rows.stop
    return faults, merged


def _ods_fault(cell: ElementTree.Element) -> str | None:
    if any(key.endswith("}value-type") and value == "error" for key, value in cell.attrib.items()):
        shown = "".join(cell.itertext()).strip()
        return shown if shown.startswith("#") else "#VALUE!"  # LibreOffice's own errors read Err:502
    has_result = f"{_OFFICE}value-type" in cell.attrib or len(cell) > 0
    return UNCALCULATED if f"{_TABLE}formula" in cell.attrib and not has_result else None
