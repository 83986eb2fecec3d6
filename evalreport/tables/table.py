"""A table of any format, read a column at a time, that can say where each row came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.predictions import Array
from evalreport.tables import numbers
from evalreport.text import folded

Arrow = Any  # a pyarrow array; the library ships no types
Read = Callable[[list[int], bool], list[Arrow]]  # by position, and whether numbers are wanted
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[^\W\d_a-z]+(/0)?[!?])")  # #VALUE!, #DIV/0!, #スピル! and the like


class Coded(NamedTuple):
    """A text column: `codes` index its distinct `values`, and -1 is an empty cell."""

    values: list[str]
    codes: Array

    def mapped(self, targets: Sequence[Any], empty: Any = -1, dtype: Any = np.int16) -> Array:
        return np.asarray(np.array([*targets, empty], dtype)[self.codes])

    def first_row(self, value: str) -> int:
        return int(np.argmax(self.codes == self.values.index(value)))


@dataclass(frozen=True)
class Table:
    name: str
    names: list[str]
    read: Read
    length: int
    lines: Array | int = 1  # each row's place in the file, or the first of consecutive places
    unit: str = "row"
    separator: str | None = None
    decimal: str | None = None
    edges: tuple[list[str], ...] = ()  # the first two rows and the last few, where people add units and totals
    rows: Array | None = None  # the file's rows that this view shows, in order
    _loaded: dict[int, Arrow] = field(default_factory=dict, repr=False)
    _marks: dict[str, str] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.length if self.rows is None else len(self.rows)

    @property
    def is_array(self) -> bool:
        """Whether the columns have only numbers for names, as those of a .npy file do."""
        return self.names == list(map(str, range(len(self.names))))

    def take(self, rows: Array) -> Self:
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def line(self, row: int) -> int:
        return line_of(self.lines, self.rows, row)

    def skipped_lines(self) -> list[int]:
        """The rows that an empty line follows."""
        return [] if isinstance(self.lines, int) else np.flatnonzero(np.diff(self.lines) > 1).tolist()

    def place(self, row: int, column: str | None = None) -> str:
        return f"{self.name}, {self.unit} {self.line(row)}" + (f", column {quoted(column)}" if column else "")

    def error(self, row: int, column: str | None, problem: str) -> EvalReportError:
        return EvalReportError(f"{self.place(row, column)}: {problem}")

    def positions(self, column: str) -> list[int]:
        """Headers that match exactly, or else in another case or width."""
        if column in self.names:
            return [index for index, name in enumerate(self.names) if name == column]
        wanted = folded(column)
        return [index for index, name in enumerate(self.names) if folded(name) == wanted]

    def require(self, column: str) -> list[int]:
        if not (positions := self.positions(column)):
            raise EvalReportError(f"{self.name} has no column {quoted(column)}. {suggestion(column, self.names)}")
        return positions

    @property
    def _has_plain_numbers(self) -> bool:
        """Whether 1.250 can only mean one and a quarter, so that the file's own reader may parse it."""
        return self.separator != ";" and not self.decimal and "," not in self._marks

    def preload_numbers(self, columns: Iterable[str]) -> None:
        """Reads these columns in one pass over the file. Each is let go when it is used."""
        wanted = sorted({index for column in columns for index in self.positions(column)} - self._loaded.keys())
        self._loaded.update(zip(wanted, self.read(wanted, self._has_plain_numbers) if wanted else [], strict=True))

    def _cells(self, column: str, *, numeric: bool) -> Arrow:
        positions = self.require(column)
        preloaded = numeric and all(
            index in self._loaded and (self._has_plain_numbers or self._loaded[index].type == pa.string())
            for index in positions
        )
        numeric = numeric and self._has_plain_numbers
        copies = [self._loaded.pop(index) for index in positions] if preloaded else self.read(positions, numeric)
        if not all(copy.equals(copies[0]) for copy in copies[1:]):
            places = " and ".join(str(index + 1) for index in positions)
            raise EvalReportError(
                f"{self.name}: the header {quoted(column)} is repeated, in columns {places}, with different values. "
                "Rename or remove one."
            )
        cells = copies[0] if self.rows is None else copies[0].take(self.rows)
        if pa.types.is_nested(cells.type):
            raise self.error(0, column, "the cells hold lists or objects. Give each value a column of its own.")
        return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells

    def texts(self, column: str) -> Arrow:
        """Without outer spaces, and null where empty."""
        return _as_text(self._cells(column, numeric=False))

    def coded(self, column: str) -> Coded:
        cells = self._cells(column, numeric=False)
        if pa.types.is_null(cells.type) or pa.types.is_float16(cells.type):
            cells = cells.cast(pa.float32())
        encoded = pc.dictionary_encode(cells)
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        distinct = pc.dictionary_encode(_as_text(encoded.dictionary))
        codes = np.append(distinct.indices.fill_null(-1).to_numpy(), np.int32(-1))
        coded = Coded(distinct.dictionary.to_pylist(), codes[encoded.indices.fill_null(-1).to_numpy()])
        for value in filter(_SPREADSHEET_ERROR.fullmatch, coded.values):
            raise self.error(coded.first_row(value), column, numbers.spreadsheet_error(value))
        if self.separator not in (",", None):
            return coded._replace(values=[re.sub(r"^(-?\d+),00?$", r"\1.0", value) for value in coded.values])
        return coded

    def numbers(self, column: str) -> Array:
        """As float64, with NaN where empty."""
        cells = self._cells(column, numeric=True)
        kind = cells.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if self.separator and (fractional := values[:1000][values[:1000] % 1 > 0]).size:
                self._marks.setdefault(".", str(fractional[0]))
        else:
            try:
                values = numbers.parse(_as_text(cells), self.separator, self.decimal, self._marks)
            except numbers.NotANumber as fault:
                raise self.error(fault.row, column, fault.problem) from None
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise self.error(row, column, f"{quoted(values[row])} is infinite. Give a finite value, or empty the cell.")
        return np.asarray(values)


def line_of(lines: Array | int, rows: Array | None, row: int) -> int:
    row = row if rows is None else int(rows[row])
    return lines + row if isinstance(lines, int) else int(lines[row])


def _as_text(cells: Arrow) -> Arrow:
    if pa.types.is_floating(cells.type):
        # Whole numbers are written out, so that the id 12345678901234.0 is not 1.2345678901234e+13.
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**62))
        digits = pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string())
        cells = pc.if_else(pc.is_nan(cells), None, pc.coalesce(digits, cells.cast(pa.string())))
    elif pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.equal(text, ""), None, text)
