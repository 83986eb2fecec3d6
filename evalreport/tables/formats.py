"""Opens a file, a folder, a pattern or something in memory as a table."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalreport.config import limits
from evalreport.config.schema import FileConfig
from evalreport.errors import EvalReportError
from evalreport.tables import grid, tidy
from evalreport.tables.columnar import open_columnar
from evalreport.tables.decoding import is_gzip, is_utf8, read_text
from evalreport.tables.json_records import read_json
from evalreport.tables.memory import read_memory
from evalreport.tables.numpy_files import read_npy, read_npz
from evalreport.tables.parts import Part, find_parts, reading
from evalreport.tables.stacking import joint_names, stack
from evalreport.tables.table import Table


def open_table(path: Path, options: FileConfig, wanted: grid.Wanted) -> Table:
    name = str(options.path)
    parts, tables = [], []
    for part in find_parts(name, path):
        with reading(part.name), suppress(grid.NoRows):
            if len(table := _open_part(part, options, wanted)):
                parts.append(part)
                tables.append(table)
    if not tables:
        raise grid.no_rows(name)
    if parts[0].short_name:
        table = stack(name, joint_names(parts, [table.names for table in tables]), parts, tables)
    return replace(_within_limits(table), decimal=options.decimal)


def from_memory(name: str, data: Any) -> Table:
    """A pandas DataFrame, a dict of arrays, or an Arrow or polars table."""
    return _within_limits(read_memory(name, data))


def _open_part(part: Part, options: FileConfig, wanted: grid.Wanted) -> Table:
    match part.format:
        case "Parquet" | "Arrow":
            return open_columnar(part).table()
        case "Excel":
            from evalreport.tables.excel import read_excel

            return read_excel(part.name, part.path, options.sheet, options.decimal or ".", wanted)
        case "JSON":
            return read_json(part.name, read_text(part, options.encoding), options.decimal or ".")
        case ".npy":
            return read_npy(part.name, part.path)
        case ".npz":
            return read_npz(part.name, part.path, wanted)
    return _read_delimited(part, options.encoding, wanted)


def _read_delimited(part: Part, encoding: str | None, wanted: grid.Wanted) -> Table:
    content: tidy.Content = part.path
    if is_gzip(part) or not is_utf8(encoding) or not part.path.is_file():  # a pipe can be read only once
        # Copied, because pyarrow's threads abort the process if they hold Python's memory when it exits.
        stream = pa.BufferOutputStream()
        stream.write(read_text(part, encoding).encode(errors="replace"))
        content = stream.getvalue()
    layout = tidy.read_layout(part.name, content, wanted)
    with suppress(tidy.Untidy):
        return tidy.scan(part.name, content, layout, wanted).table()
    return tidy.read_rows(part.name, content, layout)


def _within_limits(table: Table) -> Table:
    if not len(table):
        raise grid.no_rows(table.name)
    if len(table) > limits.ROWS:
        raise EvalReportError(f"{table.name} has {len(table):,} rows, and the limit is {limits.ROWS:,}.")
    return table
