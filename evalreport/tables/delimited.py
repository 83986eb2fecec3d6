"""CSV and TSV. A tidy body goes to pyarrow's reader; any other is read row by row."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from evalreport.errors import EvalReportError
from evalreport.tables import grid, numbers
from evalreport.tables.table import Arrow, Table
from evalreport.text import folded, is_number

_SEPARATORS = ",\t;|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SCAN_BYTES = 1 << 22


@contextmanager
def _fields_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_fields_of_any_length()
def read_delimited(name: str, text: str, wanted: grid.Wanted) -> Table:
    lines = [found[0] for found in islice(_LINE.finditer(text), grid.HEADER_ROWS + 4)]
    start, separator = _find_header(name, lines, wanted)
    _, header, end = next(_records(name, lines[start:], separator, start + 1))
    body = text[sum(map(len, lines[:end])) :]
    table = _read_tidy(name, header, body, separator, end + 1)
    if table is None:
        rows = _records(name, io.StringIO(body, newline=""), separator, end + 1)
        table = grid.from_rows(name, header, ((line, row) for line, row, _ in rows), "line")
    return replace(table, separator=separator)


def _find_header(name: str, lines: list[str], wanted: grid.Wanted) -> tuple[int, str]:
    """The row and separator that show the configured columns; of equals, the first."""
    best: tuple[tuple[int, ...], int, str] | None = None
    for start, line in enumerate(lines[: grid.HEADER_ROWS]):
        if not line.strip() or re.fullmatch(r'"?sep=.?"?\s*', line, re.IGNORECASE):
            continue
        if best and best[0][0] and not any(wanted(folded(cell)) for cell in re.split(f'[{_SEPARATORS}"]', line)):
            continue
        for separator in _SEPARATORS:
            try:
                row, *below = islice(csv.reader(lines[start:], delimiter=separator, skipinitialspace=True), 4)
            except csv.Error:
                continue
            merit = grid.header_merit(row, below, wanted)
            if best is None or merit > best[0]:
                best = merit, start, separator
    if best is None:
        raise grid.no_rows(name)
    return best[1:]


def _records(
    name: str, lines: Iterator[str] | list[str], separator: str, first: int
) -> Iterator[tuple[int, list[str], int]]:
    """Each row with its first and last line."""
    padding = re.compile(f'" +(?=[{separator}\r\n]|$)')
    unpadded = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            if first + reader.line_num - 1 > line and _swallows_a_row(row, separator):
                raise csv.Error
            yield line, row, first + reader.line_num - 1
            line = first + reader.line_num
    except csv.Error:
        raise EvalReportError(
            f"{name}, line {line}: a quote is not closed where its field ends. "
            'Close it, and write a quote inside a quoted field as "".'
        ) from None


def _swallows_a_row(row: list[str], separator: str) -> bool:
    """Whether a field ends as a row like this one starts, as when two ditto marks or inch marks pair up."""
    for position, field in enumerate(row):
        *inner, _ = field.splitlines()[-1].split(separator) if "\n" in field.rstrip() else [""]
        kinds = [is_number(cell.strip()) for cell in row[:position]]
        if any(kinds) and kinds == [is_number(cell.strip()) for cell in inner]:
            return True
    return False


def _is_tidy(body: bytes, length: int, separator: str) -> bool:
    """Whether each line is one row: none is empty, and quotes enclose whole fields on one line."""
    field = f'("([^"\r\n]|"")*"|[^"{separator}\r\n]*)'
    row = f"{field}([{separator}]{field})*"
    empty = f'(^|\n)([ "{separator}\t]|\xe3\x80\x80|\xc2\xa0)*\r?(\n|$)|\r[^\n]'
    start = 0
    while start < length:
        end = body.find(b"\n", start + _SCAN_BYTES, length)
        end = length if end < 0 else end
        part = pa.array([body[start:end]], pa.binary())
        if pc.match_substring_regex(part, empty.encode("latin-1"))[0].as_py():
            return False
        has_quotes = body.find(b'"', start, end) >= 0
        if has_quotes and not pc.match_substring_regex(part, f"^({row}\r?\n)*{row}\r?$")[0].as_py():
            return False
        start = end + 1
    return True


def _read_tidy(name: str, header: list[str], text: str, separator: str, first: int) -> Table | None:
    body = text.encode()
    end = len(body)
    while end and body[end - 1] in b"\r\n":
        end -= 1
    if not end or not _is_tidy(body, end, separator):
        return None
    head = [found[0] for found in islice(_LINE.finditer(text), 2) if found[0].strip()]
    tail = end
    for _ in range(grid.TAIL_ROWS):
        tail = body.rfind(b"\n", 0, max(tail, 0))
    last = body[tail + 1 : end].decode().split("\n")
    edges = [row for _, row, _ in _records(name, [head[0], head[-1], *last], separator, first)]
    if len(edges[0]) != len(header) or grid.filled(header) < len(header):
        return None
    # Copied, because pyarrow's threads abort the process if they hold Python's memory when it exits.
    content = pa.array([body], pa.large_binary()).buffers()[2]
    del body

    def parse(positions: list[int], kind: pa.DataType) -> list[Arrow]:
        types = {str(index): kind for index in positions}
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=list(map(str, range(len(header)))), block_size=1 << 22),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=numbers.EMPTY),
        )
        return list(table.columns)

    def read(positions: list[int], numeric: bool) -> list[Arrow]:
        try:
            return parse(positions, pa.float64() if numeric else pa.string())
        except pa.ArrowInvalid:  # some cell is not a plain number; the table reads the text and says which
            return parse(positions, pa.string())

    try:
        length = len(parse([0], pa.binary())[0])
    except pa.ArrowInvalid:  # a ragged row
        return None
    return Table(name, [cell.strip() for cell in header], read, length, first, "line", edges=tuple(edges))
