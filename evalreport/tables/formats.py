"""Opens a file, or a DataFrame, as a table."""

import codecs
import gzip
import json
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalreport.config import limits
from evalreport.config.paths import data_files
from evalreport.config.schema import FileConfig
from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.tables import grid
from evalreport.tables.delimited import read_delimited
from evalreport.tables.table import Arrow, Table

_NOT_READ = (".pkl", ".pickle", ".joblib", ".npz", ".feather", ".pt", ".zip", ".bz2", ".xz", ".zst")
_ENCODINGS = (
    "Add the line `encoding: cp932` beside the file's `path` if Japanese Excel saved it; "
    "other usual values are `cp1252` and `utf-16`."
)


def open_table(path: Path, options: FileConfig, wanted: grid.Wanted) -> Table:
    name = str(options.path)
    kind = Path(path.name.lower().removesuffix(".gz").replace(".parquet.gzip", ".parquet")).suffix
    try:
        if not path.exists():
            nearby = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            raise EvalReportError(
                f"{name}: there is no such file. Paths are relative to the config. {suggestion(path.name, nearby)}"
            )
        if kind in (".parquet", ".pq") or path.is_dir():
            table = _read_parquet(name, path)
        elif kind in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"):
            from evalreport.tables.excel import read_excel

            table = read_excel(name, path, options.sheet, options.decimal or ".", wanted)
        elif kind == ".npy":
            table = _read_npy(name, path)
        elif kind in (".jsonl", ".ndjson", ".json"):
            table = _read_json_lines(name, _read_text(name, path, options.encoding), options.decimal or ".")
        elif kind in _NOT_READ:
            raise EvalReportError(
                f"{name}: {kind} files are not read. Use CSV, TSV, Parquet, Excel, JSON Lines or .npy."
            )
        else:
            table = read_delimited(name, _read_text(name, path, options.encoding), wanted)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise _unreadable(name, error) from None
    return replace(_within_limits(table), decimal=options.decimal)


def _unreadable(name: str, error: Exception) -> EvalReportError:
    cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
    return EvalReportError(
        f"{name}: the file cannot be read ({cause}). Check that it is whole, and named for its format."
    )


def _within_limits(table: Table) -> Table:
    if not len(table):
        raise grid.no_rows(table.name)
    if len(table) > limits.ROWS:
        raise EvalReportError(f"{table.name} has {len(table):,} rows, and the limit is {limits.ROWS:,}.")
    return table


def _read_text(name: str, path: Path, encoding: str | None) -> str:
    content = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    encoding = encoding or "utf-8"
    try:
        text = content.decode(encoding)
    except LookupError:
        raise EvalReportError(f"{name}: there is no encoding {quoted(encoding)}. {_ENCODINGS}") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise EvalReportError(
            f"{name}, line {line}: the text is not in the encoding {encoding}. {_ENCODINGS}"
        ) from None
    if "\0" in text:
        raise EvalReportError(f"{name}: the file holds zero bytes, so it is not text in {encoding}. {_ENCODINGS}")
    return text.removeprefix(codecs.BOM_UTF8.decode())


def _read_parquet(name: str, path: Path) -> Table:
    from pyarrow import dataset

    parts, options = [str(part) for part in data_files(path)], dict[str, Any]()
    if path.is_dir():
        if (path / "_delta_log").exists() or any(part.lower().endswith((".csv", ".csv.gz")) for part in parts):
            raise EvalReportError(
                f"{name}: a folder must hold plain Parquet parts. Export it as those, or as one file."
            )
        # Folder names stay text, or `y=01` would be read as 1.
        keys = (
            key for part in parts for key in re.findall(r"([^/=]+)=[^/]*/", Path(part).relative_to(path).as_posix())
        )
        partitioning = dataset.partitioning(pa.schema(dict.fromkeys(keys, pa.string())), flavor="hive")
        options = {"partitioning": partitioning, "partition_base_dir": str(path)}
    source = dataset.dataset(parts, **options)
    # Parts may differ in type, as when one holds only whole numbers.
    schemas = [source.schema, *(part.physical_schema for part in source.get_fragments())]
    if parts[1:]:
        source = dataset.dataset(parts, schema=pa.unify_schemas(schemas, promote_options="permissive"), **options)
    names = source.schema.names

    def read(positions: list[int], numeric: bool) -> list[Arrow]:
        try:
            return [_plain(source.to_table(columns=[names[index]]).column(0)) for index in positions]
        except (OSError, pa.ArrowException) as error:
            raise _unreadable(name, error) from None

    return Table(name, [column.strip() for column in names], read, source.count_rows())


def _plain(cells: Arrow) -> Arrow:
    """Raw bytes and UUIDs as text."""
    if pa.types.is_binary(cells.type) or pa.types.is_fixed_size_binary(cells.type):
        return _from_objects([cell and cell.decode(errors="backslashreplace") for cell in cells.to_pylist()])
    return _from_objects(cells.to_pylist()) if isinstance(cells.type, pa.BaseExtensionType) else cells


def _read_npy(name: str, path: Path) -> Table:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:
        raise EvalReportError(
            f"{name}: this is not a plain .npy array, and pickled objects are never loaded. Save numbers or strings."
        ) from None
    if not isinstance(array, np.ndarray) or array.ndim not in (1, 2) or array.dtype.kind not in "biufUS":
        raise EvalReportError(f"{name}: save an array of numbers or strings, with one or two dimensions.")
    matrix = array[:, None] if array.ndim == 1 else array
    native = matrix.dtype.newbyteorder("=")

    def read(positions: list[int], numeric: bool) -> list[Arrow]:
        return [pa.array(np.ascontiguousarray(matrix[:, index], native)) for index in positions]

    return Table(name, list(map(str, range(matrix.shape[1]))), read, len(matrix))


def _read_json_lines(name: str, text: str, decimal: str) -> Table:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs) and any(record[key] != value for key, value in pairs):
            raise ValueError("a key is repeated with different values")
        return record

    # Numbers stay text as written, so that no digit of an id or a score is lost.
    decoder = json.JSONDecoder(
        parse_float=lambda digits: digits.replace(".", decimal),
        parse_int=str,
        parse_constant=_json_constant,
        object_pairs_hook=unique,
    )
    records: dict[int, dict[str, Any]] = {}
    for line, content in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not content.strip():
            continue
        try:
            records[line] = decoder.decode(content)
            if not isinstance(records[line], dict):
                raise ValueError("it is not an object")
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise EvalReportError(f"{name}, line {line}: JSON Lines needs one object on each line ({cause}).") from None
    names = list(dict.fromkeys(key for record in records.values() for key in record))

    def read(positions: list[int], numeric: bool) -> list[Arrow]:
        return [_from_objects([record.get(names[index]) for record in records.values()]) for index in positions]

    return Table(name, [key.strip() for key in names], read, len(records), np.array(list(records)), "line")


def _json_constant(word: str) -> str | None:
    return None if word == "NaN" else word


def _from_objects(cells: list[Any]) -> Arrow:
    if any(isinstance(cell, list | dict | tuple | np.ndarray) for cell in cells):
        return pa.nulls(len(cells), pa.list_(pa.null()))
    return pa.array([None if cell is None else str(cell).encode(errors="replace") for cell in cells], pa.string())


def from_frame(name: str, frame: Any) -> Table:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}"
        raise EvalReportError(f"`data` must be a pandas DataFrame, not {kind}.")
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame

    def column(series: Any) -> Arrow:
        if isinstance(series.dtype, pd.CategoricalDtype):
            codes = series.cat.codes.to_numpy()
            return column(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
        if not isinstance(series.dtype, pd.IntervalDtype | pd.PeriodDtype) and series.dtype != object:
            with suppress(TypeError, pa.ArrowException):  # a type that Arrow lacks goes by its text
                return _plain(pa.array(series, from_pandas=True))
        return _from_objects([None if absent else cell for cell, absent in zip(series, series.isna(), strict=True)])

    names = [str(label).strip() for label in frame.columns]
    return _within_limits(
        Table(name, names, lambda positions, numeric: [column(frame.iloc[:, index]) for index in positions], len(frame))
    )
