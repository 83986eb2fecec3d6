"""Parquet and Arrow files, read a column and a run of rows at a time."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakSet

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.tables.cells import Arrow, chunks, from_numpy, plain
from evalreport.tables.objects import Keys, dotted, keys_in_field
from evalreport.tables.parts import Part, reading
from evalreport.tables.places import Places
from evalreport.tables.table import INDEX_COLUMN, Table

_LIST_ROWS = 2048  # decoding lists takes several times their size


def _open_parquet(path: Path) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(pa.OSFile(os.fsencode(path)), buffer_size=1 << 18, pre_buffer=False)


def _open_arrow(path: Path, fields: list[int] | None = None) -> Any:
    source = pa.memory_map(os.fsencode(path))
    opener = pa.ipc.open_file if source.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
    return opener(source, options=pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False))


@dataclass(frozen=True)
class Columnar:
    part: Part
    names: list[str]
    sources: list[tuple[int, Keys] | range]  # of each name: a field and the keys within it, or pandas' RangeIndex
    index: int | None  # the field that names the rows
    cuts: list[int]  # the first row of each group that can be read on its own, then the length

    def table(self) -> Table:
        def read(source: tuple[int, Keys]) -> Arrow:
            with reading(self.part.name):
                groups = range(len(self.cuts) - 1)
                return _chained([cells for group in groups for cells in file.decode(source, group, self.cuts[-1])])

        file = _File(self.part, keep_open=not self.part.short_name)
        return self._table(0, self.cuts[-1], read)

    def walk(self, rows: int) -> Callable[[int, int], Table]:
        """Gives the table of any run of rows. Runs of about `rows` that follow each other are decoded once."""
        walk = _Walk(self, max(rows, 1024))
        return lambda start, stop: self._table(start, stop, walk.window(start, stop).read)

    def _table(self, start: int, stop: int, read: Callable[[tuple[int, Keys]], Arrow]) -> Table:
        def column(source: tuple[int, Keys] | range) -> Arrow:
            if isinstance(source, range):
                return from_numpy(source.start + source.step * np.arange(start, stop))
            return read(source)

        return Table(
            self.part.name,
            self.names,
            lambda positions, numeric: [column(self.sources[position]) for position in positions],
            stop - start,
            Places(start + 1) if self.index is None else Places(start + 1, "index", read((self.index, ()))),
        )


def open_columnar(part: Part) -> Columnar:
    with reading(part.name):
        if part.format == "Parquet":
            file = _open_parquet(part.path)
            schema, sizes = (
                file.schema_arrow,
                [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)],
            )
        else:
            schema, file = _open_arrow(part.path).schema, _open_arrow(part.path, [0])
            if isinstance(file, pa.RecordBatchFileReader):
                sizes = [file.get_batch(at).num_rows for at in range(file.num_record_batches)]
            else:
                sizes = [sum(batch.num_rows for batch in file)]
    found = [column for column in dotted(schema.names, map(keys_in_field, schema)) if column[0] != INDEX_COLUMN]
    names = [name for name, _, _ in found]
    sources: list[tuple[int, Keys] | range] = [(position, keys) for _, position, keys in found]
    for level in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, dict) and level.get("name") is not None and str(level["name"]) not in names:
            values = range(level["start"], level["stop"], level["step"])
            if len(values) == sum(sizes):  # else another tool changed the rows and kept the note
                names.append(str(level["name"]))
                sources.append(values)
    index = schema.names.index(INDEX_COLUMN) if INDEX_COLUMN in schema.names else None
    return Columnar(part, names, sources, index, list(accumulate(sizes, initial=0)))


def _chained(pieces: list[Arrow]) -> Arrow:
    return pa.chunked_array([chunk for piece in pieces for chunk in chunks(piece)])


@dataclass
class _File:
    part: Part
    keep_open: bool  # a folder may have more parts than a process may have open files

    @cached_property
    def _kept(self) -> tuple[Any, pa.Schema]:
        return self._open()

    def _open(self) -> tuple[Any, pa.Schema]:
        if self.part.format == "Parquet":
            return (file := _open_parquet(self.part.path)), file.schema_arrow
        return None, _open_arrow(self.part.path).schema

    def decode(self, source: tuple[int, Keys], group: int, rows: int) -> Iterator[Arrow]:
        """One column of one group, in pieces."""
        (position, keys), (file, schema) = source, self._kept if self.keep_open else self._open()
        field, copy = schema.field(position), 0
        if file is None:
            file = _open_arrow(self.part.path, [position])
            batches = [file.get_batch(group)] if isinstance(file, pa.RecordBatchFileReader) else file
        else:
            rows = min(rows, _LIST_ROWS) if pa.types.is_nested(field.type) else rows
            batches = file.iter_batches(rows, [group], [".".join([field.name, *keys])], use_threads=False)
            copy = schema.get_all_field_indices(field.name).index(position)
        for batch in batches:
            cells = batch.column(batch.schema.get_all_field_indices(field.name)[copy])
            yield plain(pc.struct_field(cells, list(keys))) if keys else plain(cells, field)


@dataclass(frozen=True, eq=False)
class _Window:
    walk: "_Walk"
    start: int
    stop: int

    def read(self, source: tuple[int, Keys]) -> Arrow:
        return self.walk.read(source, self.start, self.stop)


class _Walk:
    """A cursor for each column in use. Decoded pieces stay while a table that shows them is alive."""

    def __init__(self, file: Columnar, rows: int) -> None:
        self._file, self._cuts, self._rows = _File(file.part, keep_open=True), file.cuts, rows
        self._cursors: dict[tuple[int, Keys], Iterator[tuple[int, Arrow]]] = {}
        self._pieces: dict[tuple[int, Keys], list[tuple[int, Arrow]]] = {}
        self._windows = WeakSet[_Window]()
        self._lock = Lock()

    def window(self, start: int, stop: int) -> _Window:
        with self._lock:
            self._windows.add(window := _Window(self, start, stop))
        return window

    def read(self, source: tuple[int, Keys], start: int, stop: int) -> Arrow:
        found = []
        with self._lock, reading(self._file.part.name):
            while start < stop:
                first, cells = self._piece_with(source, start)
                found.append(cells.slice(start - first, stop - start))
                start += len(found[-1])
        return _chained(found)

    def _piece_with(self, source: tuple[int, Keys], row: int) -> tuple[int, Arrow]:
        pieces, group = self._pieces.setdefault(source, []), bisect_right(self._cuts, row) - 1
        for first, cells in reversed(pieces):
            if first <= row < first + len(cells):
                return first, cells
        if not pieces or not self._cuts[group] <= pieces[-1][0] <= row:
            self._cursors[source] = _numbered(self._file.decode(source, group, self._rows), self._cuts[group])
        while True:
            shown = [(window.start, window.stop) for window in self._windows]
            pieces[:] = [(at, cells) for at, cells in pieces if any(a < at + len(cells) and at < b for a, b in shown)]
            if (piece := next(self._cursors[source], None)) is None:
                raise EOFError("it has changed since it was opened")
            pieces.append(piece)
            if row < piece[0] + len(piece[1]):
                return piece


def _numbered(pieces: Iterator[Arrow], first: int) -> Iterator[tuple[int, Arrow]]:
    for cells in pieces:
        yield first, cells
        first += len(cells)
