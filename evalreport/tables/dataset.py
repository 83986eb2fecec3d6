"""A file, a folder of parts or a table in memory, from which any run of rows can be read."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Protocol

import pyarrow.compute as pc

from evalreport.config.schema import FileConfig
from evalreport.errors import EvalReportError
from evalreport.tables import grid
from evalreport.tables.cells import is_text
from evalreport.tables.columnar import open_columnar
from evalreport.tables.decoding import read_text
from evalreport.tables.filtering import keep_rows
from evalreport.tables.json_records import read_json
from evalreport.tables.numpy_files import read_npy, read_npz
from evalreport.tables.parts import Part, find_parts, reading
from evalreport.tables.stacking import joint_names, stack
from evalreport.tables.table import Table
from evalreport.tables.text_file import open_text
from evalreport.tables.trec import open_trec
from evalreport.text import folded

HEAD_ROWS = 1000
_SCANNED_AT_ONCE = 1 << 19  # rows


class File(Protocol):
    @property
    def names(self) -> list[str]: ...

    @property
    def cuts(self) -> list[int]:
        """The rows at which reading is cheap to start, then the length."""

    def walk(self, rows: int | None) -> Callable[[int, int], Table]:
        """Gives the table of any run of about so many rows, or with None of them all."""


@dataclass(frozen=True)
class _Held:
    """A format that can only be opened whole."""

    table: Table

    @property
    def names(self) -> list[str]:
        return self.table.names

    @property
    def cuts(self) -> list[int]:
        return [0, len(self.table)]

    def walk(self, rows: int | None) -> Callable[[int, int], Table]:
        return self.table.window


@dataclass(frozen=True)
class Dataset:
    name: str
    names: list[str]
    parts: list[Part]  # none for a table in memory
    files: list[File]
    starts: list[int]  # the first row of each part, then the length
    decimal: str | None = None
    marks: dict[str, str] = field(default_factory=dict)
    _values: dict[str, list[str]] = field(default_factory=dict, repr=False)

    @classmethod
    def holding(cls, table: Table) -> "Dataset":
        if not len(table):
            raise grid.no_rows(table.name)
        return cls(table.name, table.names, [], [_Held(table)], [0, len(table)])

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def cuts(self) -> list[int]:
        return sorted({start + cut for start, file in zip(self.starts, self.files, strict=False) for cut in file.cuts})

    @property
    def header(self) -> Table:
        """With no rows, for finding columns by name."""
        return Table(self.name, self.names, lambda positions, numeric: [], 0)

    @cached_property
    def first_row(self) -> Table:
        return next(self.batches([0, 1]))

    @property
    def separator(self) -> str | None:
        return self.first_row.separator

    def whole(self) -> Table:
        return self._joined(range(len(self.files)), [file.walk(None)(0, file.cuts[-1]) for file in self.files])

    def head(self) -> Table:
        return next(self.batches([0, min(HEAD_ROWS, len(self))]))

    def batches(self, cuts: Sequence[int]) -> Iterator[Table]:
        """The rows between each cut and the next."""
        walks: dict[int, Callable[[int, int], Table]] = {}
        for low, high in pairwise(cuts):
            inside = self._within(low, high)
            walks = {at: walks.get(at) or self.files[at].walk(high - low) for at in inside}
            tables = [
                walk(max(low - self.starts[at], 0), min(high, self.starts[at + 1]) - self.starts[at])
                for at, walk in walks.items()
            ]
            yield replace(self._joined(inside, tables), values_in_file=self.values)

    def kept_batches(self, where: dict[str, list[str]]) -> Iterator[Table]:
        for table in self.batches([*range(0, len(self), _SCANNED_AT_ONCE), len(self)]):
            yield keep_rows(table, where, allow_empty=True)

    def values(self, column: str, where: dict[str, list[str]]) -> list[str]:
        if (key := str((column, where))) not in self._values:
            found = (table.coded(column, checked=False).values for table in self.kept_batches(where))
            self._values[key] = list(set(chain.from_iterable(found)))
        return self._values[key]

    def _within(self, start: int, stop: int) -> range:
        return range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, stop))

    def parts_within(self, start: int, stop: int) -> list[Part]:
        return [self.parts[at] for at in self._within(start, stop)]

    def _joined(self, inside: range, tables: list[Table]) -> Table:
        parts = self.parts[inside.start : inside.stop]
        table = stack(self.name, self.names, parts, tables) if parts and parts[0].short_name else tables[0]
        return replace(table, decimal=self.decimal, marks=dict(self.marks))

    def for_batches(self, wanted: grid.Wanted) -> "Dataset":
        """The first rows settle the decimal mark for every batch; between semicolons, so does a later comma."""
        if not self.separator:
            return self
        later = self.batches(self.cuts) if self.separator == ";" and not self.decimal else ()
        for is_later, table in enumerate(chain([self.head()], later)):
            for column in (column for column in table.names if wanted(folded(column))):
                with suppress(EvalReportError):
                    cells = table.cells(column, numeric=True)
                    if not is_text(cells.type) or pc.any(pc.match_substring_regex(cells, "[.,．，]")).as_py():
                        table.numbers(column)
            if is_later and "." in table.marks:  # earlier rows such as 950 may put 1.250 in doubt
                break
            if table.marks:
                return replace(self, marks=table.marks)
        return replace(self, marks=dict.fromkeys(".," if self.separator == ";" else ".", ""))


def _open_part(part: Part, options: FileConfig, wanted: grid.Wanted) -> File:
    if options.format == "trec":
        return open_trec(part, options, wanted)
    match part.format:
        case "Parquet" | "Arrow":
            return open_columnar(part)
        case "Excel":
            from evalreport.tables.excel import read_excel

            return _Held(read_excel(part.name, part.path, options.sheet, options.decimal or ".", wanted))
        case "JSON":
            return _Held(read_json(part.name, read_text(part, options.encoding), options.decimal or "."))
        case ".npy":
            return _Held(read_npy(part.name, part.path))
        case ".npz":
            return _Held(read_npz(part.name, part.path, wanted))
    return open_text(part, options.encoding, wanted)


def open_dataset(path: Path, options: FileConfig, wanted: grid.Wanted) -> Dataset:
    name, parts, files = str(options.path), list[Part](), list[File]()
    for part in find_parts(name, path):
        with reading(part.name), suppress(grid.NoRows):
            if (file := _open_part(part, options, wanted)).cuts[-1]:
                parts.append(part)
                files.append(file)
    if not files:
        raise grid.no_rows(name)
    names = joint_names(parts, [file.names for file in files]) if parts[0].short_name else files[0].names
    starts = list(accumulate((file.cuts[-1] for file in files), initial=0))
    return Dataset(name, names, parts, files, starts, options.decimal)


def open_table(path: Path, options: FileConfig, wanted: grid.Wanted) -> Table:
    return open_dataset(path, options, wanted).whole()
