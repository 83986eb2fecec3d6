"""Parquet and Arrow files, read a column and a run of rows at a time."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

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

    return parquet.ParquetFile(
        pa.OSFile(os.fsencode(path)), buffer_size=1 << 21, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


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

    def walk(self, rows: int | None) -> Callable[[int, int], Table]:
        # A folder may have more parts than a process may have open files.
        cursor = _Cursor(self, rows, keep_open=rows is not None or not self.part.short_name)
        return lambda start, stop: self._table(start, stop, partial(cursor.read, start, stop))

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


def _decode(
    table: Columnar, opened: tuple[Any, pa.Schema], source: tuple[int, Keys], first_group: int, size: int | None
) -> Iterator[tuple[int, Arrow]]:
    """One column from a group on, in pieces, each with its first row.

    It must not hold its cursor: in such a cycle, the pieces of every file would stay until a rare collection.
    """
    (position, keys), (file, schema) = source, opened
    column, copy, row = schema.field(position), 0, table.cuts[first_group]
    groups, rows = range(first_group, len(table.cuts) - 1), max(size or table.cuts[-1], 1024)
    if file is None:
        file = _open_arrow(table.part.path, [position])
        batches = map(file.get_batch, groups) if isinstance(file, pa.RecordBatchFileReader) else file
    else:
        rows = min(rows, _LIST_ROWS) if pa.types.is_nested(column.type) else rows
        name, copy = ".".join([column.name, *keys]), schema.get_all_field_indices(column.name).index(position)
        batches = (batch for at in groups for batch in file.iter_batches(rows, [at], [name], use_threads=False))
    for batch in batches:
        cells = batch.column(batch.schema.get_all_field_indices(column.name)[copy])
        yield row, plain(pc.struct_field(cells, list(keys))) if keys else plain(cells, column)
        row += len(cells)


@dataclass
class _Cursor:
    """Decodes each column in pieces of about `rows`, and keeps them only until a later run of rows is read."""

    file: Columnar
    rows: int | None
    keep_open: bool
    _decoding: dict[tuple[int, Keys], Iterator[tuple[int, Arrow]]] = field(default_factory=dict)
    _pieces: dict[tuple[int, Keys], list[tuple[int, Arrow]]] = field(default_factory=dict)

    @cached_property
    def _kept(self) -> tuple[Any, pa.Schema]:
        return self._open()

    def _open(self) -> tuple[Any, pa.Schema]:
        if self.file.part.format == "Parquet":
            return (file := _open_parquet(self.file.part.path)), file.schema_arrow
        return None, _open_arrow(self.file.part.path).schema

    def read(self, start: int, stop: int, source: tuple[int, Keys]) -> Arrow:
        pieces = self._pieces.pop(source, [])
        with reading(self.file.part.name):
            if not pieces or pieces[0][0] > start:
                opened, group = self._kept if self.keep_open else self._open(), bisect_right(self.file.cuts, start) - 1
                pieces, self._decoding[source] = [], _decode(self.file, opened, source, group, self.rows)
            while not pieces or pieces[-1][0] + len(pieces[-1][1]) < stop:
                if (piece := next(self._decoding[source], None)) is None:
                    raise EOFError("it has changed since it was opened")
                pieces = [*(old for old in pieces if old[0] + len(old[1]) > start), piece]
        if self.rows is None:
            del self._decoding[source]
        else:
            self._pieces[source] = pieces
        shown = (
            cells.slice(max(start - first, 0), stop - max(first, start)) for first, cells in pieces if first < stop
        )
        return pa.chunked_array([chunk for piece in shown for chunk in chunks(piece)])
