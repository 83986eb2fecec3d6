"""Tables that are already in memory: DataFrames, dicts of arrays, and anything that speaks Arrow."""

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.tables.cells import Arrow, from_numpy, in_one_piece, plain
from evalreport.tables.objects import Keys, dotted, from_objects, keys_in_field, keys_in_objects, reach
from evalreport.tables.places import Places
from evalreport.tables.table import Table


class _Column(NamedTuple):
    """Converted only when it is read, so that an odd one does no harm unless it is used."""

    nested: Iterable[Keys]
    read: Callable[[Keys], Arrow]


def _is_pandas(value: Any, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def _kind_of(value: Any) -> str:
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}".removeprefix("builtins.")


def read_memory(name: str, data: Any) -> Table:
    if _is_pandas(data, "DataFrame"):
        levels = [level for level in data.index.names if level is not None and level not in data.columns]
        pairs = [*((level, data.index.get_level_values(level)) for level in levels), *data.items()]
        return _table(name, [(key, _column(values)) for key, values in pairs], len(data), _places(data.index))
    if isinstance(data, Mapping):
        return _from_dict(name, dict(data))
    if hasattr(data, "__arrow_c_stream__"):
        with suppress(pa.ArrowInvalid, TypeError):  # a single column speaks Arrow too
            table = data if isinstance(data, pa.Table) else pa.RecordBatchReader.from_stream(data).read_all()
            columns = [
                (field.name, _arrow(cells, field)) for field, cells in zip(table.schema, table.columns, strict=True)
            ]
            return _table(name, columns, len(table), Places())
    raise EvalReportError(
        f"`data` must be a pandas DataFrame, a dict of arrays, or an Arrow or polars table, not {_kind_of(data)}."
    )


def _table(name: str, columns: list[tuple[Any, _Column]], length: int, places: Places) -> Table:
    found = dotted([str(key) for key, _ in columns], (column.nested for _, column in columns))

    def read(positions: list[int], numeric: bool) -> list[Arrow]:
        return [columns[found[at][1]][1].read(found[at][2]) for at in positions]

    return Table(name, [header for header, _, _ in found], read, length, places)


def _places(index: Any) -> Places:
    if _is_pandas(index, "RangeIndex") and (index.start, index.step, index.name) == (0, 1, None):
        return Places()
    if index.nlevels > 1:
        return Places(1, "index", from_objects([", ".join(map(str, labels)) for labels in index]))
    labels = _column(index).read(())
    return Places(1, "index", from_objects(list(map(str, index))) if pa.types.is_nested(labels.type) else labels)


def _from_dict(name: str, data: dict[Any, Any]) -> Table:
    lengths = {key: _length(name, key, values) for key, values in data.items()}
    first = next(iter(lengths), None)
    for key in (key for key in lengths if lengths[key] != lengths[first]):
        raise EvalReportError(
            f"{name}: {quoted(key)} has {lengths[key]:,} rows, but {quoted(first)} has {lengths[first]:,}. "
            "Give arrays of one length."
        )
    indexed = [key for key, values in data.items() if _is_pandas(values, "Series", "DataFrame")]
    index = data[indexed[0]].index if indexed else None
    for key in indexed:
        if (own := data[key].index).equals(index):
            continue
        # A bare array beside them could follow either order.
        if (
            len(indexed) < len(data)
            or not own.is_unique
            or not data[indexed[0]].index.is_unique
            or not own.isin(index).all()
        ):
            raise EvalReportError(
                f"{name}: the index of {quoted(key)} differs from that of {quoted(indexed[0])}. Give them one index, "
                "or pass `.to_numpy()` to pair the rows by position."
            )
        data[key] = data[key].reindex(index)
    columns = [(key, _column(values)) for key, values in data.items()]
    return _table(name, columns, lengths.get(first, 0), _places(index) if indexed else Places())


def _length(name: str, key: Any, values: Any) -> int:
    if not isinstance(values, str | bytes | Mapping | set):
        with suppress(TypeError, IndexError):
            return int(values.shape[0] if hasattr(values, "shape") else len(values))
    raise EvalReportError(
        f"{name}: {quoted(key)} is a {_kind_of(values)}. Give an array or a list, with an item a row."
    )


def _column(values: Any) -> _Column:
    if _is_pandas(values, "DataFrame"):
        if list(values.columns) == list(range(values.shape[1])):
            return _column(values.to_numpy())
        return _struct({str(key): _column(series) for key, series in values.items()})
    if _is_pandas(values, "Series", "Index", "Categorical"):
        if values.dtype == object:
            return _objects(np.where(values.isna(), None, values.to_numpy()))
        if isinstance(kind := getattr(values.dtype, "pyarrow_dtype", None), pa.StructType):
            return _arrow(pa.array(values), pa.field("", kind))
        return _Column((), lambda keys: _from_pandas(values))
    if hasattr(values, "__arrow_c_stream__") or isinstance(values, pa.Array):
        cells = pa.chunked_array([values] if isinstance(values, pa.Array) else values)
        return _arrow(cells, pa.field("", cells.type))
    if isinstance(values, np.ma.MaskedArray):
        return _objects(values.tolist())
    if hasattr(values, "toarray") or hasattr(values, "__array__"):
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if array.dtype.kind in "biufUSMm" and array.size:
            return _Column((), lambda keys: plain(from_numpy(array)))
    return _objects(list(values))


def _objects(cells: Any) -> _Column:
    return _Column(keys_in_objects(cells), lambda keys: from_objects(list(reach(cells, keys))))


def _arrow(cells: Arrow, field: pa.Field) -> _Column:
    return _Column(
        keys_in_field(field), lambda keys: plain(pc.struct_field(cells, list(keys))) if keys else plain(cells, field)
    )


def _struct(children: dict[str, _Column]) -> _Column:
    def read(keys: Keys) -> Arrow:
        if keys:
            return children[keys[0]].read(())
        return pa.StructArray.from_arrays([in_one_piece(child.read(())) for child in children.values()], list(children))

    return _Column([(key,) for key in children], read)


def _from_pandas(values: Any) -> Arrow:
    import pandas as pd

    series = pd.Series(values, copy=False)
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return _column(series.cat.categories).read(()).take(pa.array(codes, mask=codes < 0))
    with suppress(TypeError, pa.ArrowException):  # a type that Arrow lacks goes by its text
        return plain(pa.array(series, from_pandas=True))
    return from_objects([None if absent else cell for cell, absent in zip(series, series.isna(), strict=True)])
