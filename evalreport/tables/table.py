"""A table of any format, read a column at a time, that can say where each row came from."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.tables import headerless, list_text, lists, numbers
from evalreport.tables.cells import (
    Arrow,
    BadCell,
    Coded,
    as_text,
    blanked,
    encode,
    from_numpy,
    is_numeric,
    is_text,
    to_numpy,
)
from evalreport.tables.places import Places
from evalreport.text import folded
from evalreport.truth import Array

__all__ = ["INDEX_COLUMN", "Arrow", "Coded", "Table"]

Read = Callable[[list[int], bool], list[Arrow]]  # by position, and whether numbers are wanted
INDEX_COLUMN = "__evalreport_index__"
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[^\W\d_a-z]+(/0)?[!?])")  # #VALUE!, #DIV/0!, #スピル! and the like
_ROUND_ID = r"^[1-9](\.\d+)?e\+(0\d|1[0-4])$"  # R writes 100000 as 1e+05

UNNAMED_INDEX = "Unnamed: 0"  # as pandas calls a first column with no header, and as a config may


@lru_cache(maxsize=32)
def _headers(names: tuple[str, ...]) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """The positions of each name, and of each folded name."""
    exact: dict[str, list[int]] = {}
    alike: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        alike.setdefault(folded(name), []).append(position)
    if names[:1] == ("",):
        exact.setdefault(UNNAMED_INDEX, [0])
    return exact, alike


@dataclass(frozen=True)
class Table:
    name: str
    names: list[str]
    read: Read
    length: int
    places: Places = field(default_factory=Places)
    separator: str | None = None
    decimal: str | None = None
    # For a format that people edit by hand: the file's first and last rows with their lines, as text.
    ends: Callable[[], list[tuple[int, list[str]]]] | None = None
    rows: Array | None = None  # the file's rows that this view shows, in order; -1 is a row of empty cells
    parts: tuple["Table", ...] = ()  # those that were stacked
    parent: str | None = None  # the column that was expanded
    na_values: tuple[str, ...] = ()  # read as empty cells
    marks: dict[str, str] = field(default_factory=dict, repr=False)  # a value for each decimal mark met so far
    # For a batch: the values of a column in all of the file's rows that a filter keeps.
    values_in_file: Callable[[str, dict[str, list[str]]], list[str]] | None = field(default=None, repr=False)
    _loaded: dict[int, Arrow] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.length if self.rows is None else len(self.rows)

    @property
    def is_array(self) -> bool:
        """Whether the columns have only numbers for names, as those of a .npy file do."""
        return all(name == str(position) for position, name in enumerate(self.names))

    @property
    def header_looks_like_data(self) -> bool:
        """Whether a file that was saved without a header may have given its first row for one."""
        if self.parts or not self.ends:
            return any(part.header_looks_like_data for part in self.parts)
        below = zip(*(row[:50] for _, row in self.ends()), strict=True)
        return headerless.looks_like_data(self.names[:50], list(map(list, below)))

    @property
    def unit(self) -> str:
        return self.places.unit

    @property
    def lines(self) -> Array | int:
        return self.places.lines

    def take(self, rows: Array) -> Self:
        return replace(self, rows=rows if self.rows is None else np.where(rows < 0, -1, self.rows[rows]))

    def window(self, start: int, stop: int) -> "Table":
        """A run of rows as a table of its own."""
        if (start, stop) == (0, self.length):
            return self

        def read(positions: list[int], numeric: bool) -> list[Arrow]:
            return [cells.slice(start, stop - start) for cells in self.read(positions, numeric)]

        return replace(self, read=read, length=stop - start, places=self.places.window(start, stop), _loaded={})

    def with_column(self, name: str, added: Array) -> "Table":
        """The same rows with one more column, which hides any of that name."""
        names = [own for own in dict.fromkeys(self.names) if folded(own) != folded(name)]

        def read(positions: list[int], numeric: bool) -> list[Arrow]:
            return [
                self.cells(names[at], numeric=numeric) if at < len(names) else from_numpy(added) for at in positions
            ]

        places = self.places.take(self.rows)
        return Table(self.name, [*names, name], read, len(self), places, self.separator, self.decimal, marks=self.marks)

    def line(self, row: int) -> int:
        return self.places.take(self.rows).line(row)

    def namer(self) -> Callable[[int], str]:
        return self.places.take(self.rows).name

    def skipped_lines(self) -> list[int]:
        """The rows that an empty line follows."""
        return [] if isinstance(self.lines, int) else np.flatnonzero(np.diff(self.lines) > 1).tolist()

    def place(self, row: int, column: str | None = None) -> str:
        column = ".".join(filter(None, [self.parent, column]))
        return self.places.take(self.rows).describe(self.name, row) + (f", column {quoted(column)}" if column else "")

    def error(self, row: int, column: str | None, problem: str) -> EvalReportError:
        return EvalReportError(f"{self.place(row, column)}: {problem}")

    @contextmanager
    def _placing_faults(self, column: str) -> Iterator[None]:
        try:
            yield
        except BadCell as fault:
            raise self.error(fault.row, column, fault.problem) from None
        except pa.ArrowNotImplementedError:
            problem = "has a type that cannot be read. Save it as numbers or text."
            raise EvalReportError(f"{self.name}: the column {quoted(column)} {problem}") from None

    @cached_property
    def _positions(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        return _headers(tuple(self.names))

    def positions(self, column: str) -> list[int]:
        """Headers that match exactly, or else in another case or width."""
        exact, alike = self._positions
        return list(exact.get(column) or alike.get(folded(column), []))

    def require(self, column: str) -> list[int]:
        if not (positions := self.positions(column)):
            raise EvalReportError(f"{self.name} has no column {quoted(column)}. {suggestion(column, self.names)}")
        return positions

    @property
    def _has_plain_numbers(self) -> bool:
        """Whether 1.250 can only mean one and a quarter, so that the file's own reader may parse it."""
        return self.separator != ";" and not self.decimal and "," not in self.marks

    def preload_numbers(self, columns: Iterable[str]) -> None:
        """Reads these columns in one pass over the file. Each is let go when it is used."""
        wanted = sorted({index for column in columns for index in self.positions(column)} - self._loaded.keys())
        self._loaded.update(zip(wanted, self.read(wanted, self._has_plain_numbers) if wanted else [], strict=True))

    def cells(self, column: str, *, numeric: bool = False) -> Arrow:
        """The rows of this view as they are stored. With `numeric`, a text file may give numbers."""
        positions, numeric = self.require(column), numeric and self._has_plain_numbers
        copies = [self._loaded.pop(index, None) for index in positions]
        if any(copy is None or (self.separator and not numeric and not is_text(copy.type)) for copy in copies):
            copies = self.read(positions, numeric)
        if self.rows is not None:
            rows = pa.array(self.rows, mask=self.rows < 0) if self.rows.min(initial=0) < 0 else from_numpy(self.rows)
            copies = [copy.take(rows) for copy in copies]
        return self.only_copy(column, copies)

    def only_copy(self, column: str, copies: list[Arrow]) -> Arrow:
        if not all(copy.equals(copies[0]) for copy in copies[1:]):
            places = " and ".join(str(index + 1) for index in self.positions(column))
            raise EvalReportError(
                f"{self.name}: the header {quoted(column)} is repeated, in columns {places}, with different values. "
                "Rename or remove one."
            )
        return copies[0]

    def _single_values(self, column: str, *, numeric: bool = False) -> Arrow:
        cells = self.cells(column, numeric=numeric)
        if numeric and list_text.are_lists(cells):
            cells = list_text.parse(cells)
        while pa.types.is_nested(cells.type):
            cells = lists.only_items(cells)
        decimal = self.decimal or ("." if self.separator in (",", None) else ",")
        return blanked(cells, self.na_values, decimal) if self.na_values else cells

    def texts(self, column: str) -> Arrow:
        """Without outer spaces, and null where empty. Ids are compared by this."""
        with self._placing_faults(column):
            text = as_text(self._single_values(column))
        if self.separator and pc.any(is_round := pc.match_substring_regex(text, _ROUND_ID)).as_py():
            return pc.coalesce(as_text(pc.if_else(is_round, text, None).cast(pa.float64())), text)
        return text

    def coded(self, column: str, *, checked: bool = True) -> Coded:
        """Unless `checked` is off, a spreadsheet error is refused."""
        with self._placing_faults(column):
            coded = encode(self._single_values(column))
        for value in filter(_SPREADSHEET_ERROR.fullmatch, coded.values if checked else []):
            raise self.error(coded.first_row(value), column, numbers.spreadsheet_error(value))
        if self.separator not in (",", None):
            return coded._replace(values=[re.sub(r"^(-?\d+),00?$", r"\1.0", value) for value in coded.values])
        return coded

    def numbers(self, column: str) -> Array:
        """As float64, with NaN where empty. The array may be read-only."""
        with self._placing_faults(column):
            cells = self._single_values(column, numeric=True)
            values = self._as_floats(cells) if is_numeric(cells.type) else self._parsed(cells)
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise self.error(row, column, f"{quoted(values[row])} is infinite. Give a finite value, or empty the cell.")
        return values

    def _as_floats(self, cells: Arrow) -> Array:
        values = to_numpy(cells.cast(pa.float64(), safe=False))
        if self.separator and self._has_plain_numbers and not self.marks.get("."):
            head = values[:1000][np.isfinite(values[:1000])]
            if (fractional := head[head % 1 > 0]).size:
                self.marks["."] = str(fractional[0])
        return values

    def _parsed(self, cells: Arrow) -> Array:
        is_plain = self.separator and self._has_plain_numbers and is_text(cells.type)
        values = numbers.parse_plain(cells, self.marks) if is_plain else None
        return numbers.parse(as_text(cells), self.separator, self.decimal, self.marks) if values is None else values

    def peek(self, column: str) -> Arrow:
        """In all of the file's rows. It stays loaded."""
        self.preload_numbers([column])
        return self._loaded[self.require(column)[0]]

    def holds_lists(self, column: str) -> bool:
        """Whether the cells are lists, rows of a matrix, structs or maps, or lists written as text."""
        cells = self.peek(column)
        if self.rows is not None and is_text(cells.type):
            cells = cells.take(from_numpy(self.rows[self.rows >= 0]))
        return pa.types.is_nested(cells.type) or list_text.are_lists(cells)

    def expand(self, column: str) -> "Table":
        """The same rows, with a column for each position in the lists, or for each label."""
        with self._placing_faults(column):
            stored = self.cells(column)
            names, cells_at = lists.columns(lists.nested(stored))
        return Table(
            self.name,
            names,
            lambda positions, numeric: list(map(cells_at, positions)),
            len(self),
            self.places.take(self.rows),
            decimal=None if is_text(stored.type) else self.decimal,
            parent=column,
            na_values=self.na_values,
        )

    def label_lists(self, column: str) -> tuple[Coded, Array, Array]:
        """All the labels, the row of each, and for each row whether its cell is null."""
        with self._placing_faults(column):
            cells = lists.nested(self.cells(column))
            labels, _, rows = lists.items(cells)
            return encode(labels), rows, to_numpy(cells.is_null())

    def text_lists(self, column: str) -> tuple[Arrow, Array, Array]:
        """As `label_lists`, as text. A column of single values has lists of one."""
        if not self.holds_lists(column):
            is_empty = to_numpy((texts := self.texts(column)).is_null())
            return texts.drop_null(), np.flatnonzero(~is_empty), is_empty
        with self._placing_faults(column):
            cells = lists.nested(self.cells(column))
            items, _, rows = lists.items(cells)
            return as_text(items), rows, to_numpy(cells.is_null())

    def to_parquet(self, columns: list[str]) -> bytes:
        """A file that reads as these columns do, and names its rows by the same index."""
        saved = {self.names[self.require(column)[0]]: self.cells(column) for column in columns}
        for name, cells in saved.items():
            if pa.types.is_fixed_size_list(cells.type):  # Parquet cannot hold a null one
                saved[name] = cells.cast(pa.large_list(cells.type.value_type))
        places = self.places.take(self.rows)
        if places.index is not None:
            saved[INDEX_COLUMN] = places.index if places.rows is None else places.index.take(places.rows)
        return parquet_bytes(pa.table(saved))


def parquet_bytes(table: Arrow) -> bytes:
    from pyarrow import parquet

    parquet.write_table(table, stream := pa.BufferOutputStream())
    return bytes(stream.getvalue().to_pybytes())
