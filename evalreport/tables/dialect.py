"""How a text file is written: where its header is, what parts its fields, and where its rows start."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from evalreport.errors import EvalReportError, quoted
from evalreport.tables import grid
from evalreport.text import folded, is_number

BOM = "\ufeff"
HEAD_LINES = grid.HEADER_ROWS + 4
_SEPARATORS = ",\t;|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ESCAPED_QUOTE = re.compile(r'\\"(?=.*")')
_NAMES_A_ROW = re.compile(r".*(id|no\.?|nr|number|index|idx|row|番号|#)|n|")
_WIDER_THAN_A_TITLE = 50


@dataclass(frozen=True)
class Dialect:
    header: list[str]
    separator: str
    first_line: int  # of the body
    offset: int  # of the body, in bytes of UTF-8


class UnclosedQuote(EvalReportError):
    """The text may also have been cut within a quoted field."""


@contextmanager
def fields_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@fields_of_any_length()
def find_dialect(name: str, head: str, wanted: grid.Wanted) -> Dialect:
    lines = [found[0] for found in islice(_LINE.finditer(head.removeprefix(BOM)), HEAD_LINES)]
    start, separator = _find_header(name, lines, wanted)
    unmarked = [_uncommented(lines[start], wanted), *lines[start + 1 :]]
    _, header, end = next(records(name, unmarked, separator, start + 1))
    below = [row for row in islice(_loose_rows(lines[end:], separator), 20) if row]
    if _has_row_names(header, below, lines[start : start + 2], separator):
        header = ["", *header]
    elif _may_have_row_names(header, below):
        raise EvalReportError(
            f"{name}, line {end + 1}: the rows have one field more than the header, so 1, 2, 3 may be row names or the "
            f"column {quoted(header[0])}. Name every field in the header, or remove the separator that ends each row."
        )
    offset = len((BOM * head.startswith(BOM) + "".join(lines[:end])).encode())
    return Dialect([cell.strip() for cell in header], separator, end + 1, offset)


@fields_of_any_length()
def strict_rows(name: str, dialect: Dialect, text: str, first_line: int) -> list[grid.Row]:
    """Each row with its line. It is slow, and serves only where Arrow's parser could go wrong in silence."""

    def read(escape: str | None) -> list[grid.Row]:
        rows = records(name, io.StringIO(text, newline=""), dialect.separator, first_line, escape)
        if dialect.separator == " ":  # spaces that end a line are no field
            rows = ((line, row[: grid.filled(row)], last) for line, row, last in rows)
        return grid.data_rows(name, dialect.header, ((line, row) for line, row, _ in rows), "line")

    try:
        return read(None)
    except EvalReportError:
        if '\\"' not in text:
            raise
    return read("\\")  # as Spark and R's write.table escape a quote


def _loose_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Only to see what the rows are like."""
    lines = (line.rstrip("\r\n ") + "\n" if separator == " " else line for line in lines)
    with suppress(csv.Error):
        yield from csv.reader(map(partial(_ESCAPED_QUOTE.sub, ""), lines), delimiter=separator, skipinitialspace=True)


def _uncommented(line: str, wanted: grid.Wanted) -> str:
    """numpy.savetxt starts its header with `# `. A column such as `# of rooms` keeps its name."""
    first = re.split(f"[{_SEPARATORS}]", line, maxsplit=1)[0]
    if not line.startswith("# ") or wanted(folded(first)):
        return line
    return line[2:] if first == line or len(first.split()) == 2 or wanted(folded(first[2:])) else line


def _are_one_wider(header: list[str], below: list[list[str]]) -> bool:
    return bool(header and below) and all(len(row) == len(header) + 1 for row in below)


def _has_row_names(header: list[str], below: list[list[str]], lines: list[str], separator: str) -> bool:
    """R's write.table starts each row with a name of its own, and gives those no header."""
    if not _are_one_wider(header, below) or len({row[0] for row in below}) < len(below):
        return False
    numbered = {row[0].isdigit() for row in below}
    if all(line.startswith('"') for line in lines):
        return len(numbered) == 1 and any(row[-1].strip() for row in below)
    # Between commas, the field too many may come from a decimal comma.
    is_plain = separator != "," and not _NAMES_A_ROW.fullmatch(folded(header[0]))
    return is_plain and numbered == {True} and all(row[-1].strip() for row in below[:1])


def _may_have_row_names(header: list[str], below: list[list[str]]) -> bool:
    counts_up = len(below) > 2 and all(row[0] == str(number) for number, row in enumerate(below, 1))
    return counts_up and _are_one_wider(header, below) and not _NAMES_A_ROW.fullmatch(folded(header[0]))


def _find_header(name: str, lines: list[str], wanted: grid.Wanted) -> tuple[int, str]:
    """The row and separator that show the configured columns; of equals, the first."""
    best: tuple[tuple[int, ...], int, str] | None = None
    for start, line in enumerate(lines[: grid.HEADER_ROWS]):
        if not line.strip() or re.fullmatch(r'"?sep=.?"?\s*', line, re.IGNORECASE):
            continue
        line = _uncommented(line, wanted)
        cells = re.split(f'[{_SEPARATORS}"]', line)
        if best and best[0][0] and not any(wanted(folded(cell)) for cell in {*cells, *line.split()}):
            continue
        has_separator = re.search(f"[{_SEPARATORS}]", re.sub('"[^"]*"', "", line))
        for separator in _SEPARATORS + ("" if has_separator else " "):
            if not (rows := list(islice(_loose_rows([line, *lines[start + 1 :]], separator), 4))):
                continue
            row, *below = rows
            row = ["", *row] if _has_row_names(row, below, lines[start : start + 2], separator) else row
            merit = grid.header_merit(row, below, wanted)
            if separator == " " and not (merit[1] and _is_spaced(line, below, merit[0])):
                continue
            if best is None or merit > best[0]:
                best = merit, start, separator
        if best and best[1] == start and all(best[0][:3]) and line.count(best[2]) > _WIDER_THAN_A_TITLE:
            break
    if best is None:
        raise grid.no_rows(name)
    return best[1:]


def _is_spaced(line: str, below: list[list[str]], named: int) -> bool:
    """Whether spaces part the fields, and not the words of a single column."""
    return line.startswith('"') or named > 1 or bool(below and all(is_number(cell) for row in below for cell in row))


def records(
    name: str, lines: Iterator[str] | list[str], separator: str, first: int, escape: str | None = None
) -> Iterator[tuple[int, list[str], int]]:
    """Each row with its first and last line."""
    padding = re.compile(f'" +(?=[{separator}\r\n]|$)')
    unpadded = (padding.sub('"', line) if '" ' in line and separator != " " else line for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True, escapechar=escape)
    line = first
    try:
        for row in reader:
            if first + reader.line_num - 1 > line and _swallows_a_row(row, separator):
                raise csv.Error
            yield line, row, first + reader.line_num - 1
            line = first + reader.line_num
    except csv.Error:
        raise UnclosedQuote(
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
