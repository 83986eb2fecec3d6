"""Arrow columns in plain types, as text, and as codes.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than a small run. The usual paths avoid them.
"""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.text import is_number
from evalreport.truth import Array, scrambled

Arrow = Any  # a pyarrow array; the library ships no types
_HASHED_AT_ONCE = 1 << 15  # so that the work stays in the cache
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_WIDEST_COUNTED = 1 << 16


class BadCell(Exception):
    """A fault in one row of a column. The table adds the place."""

    def __init__(self, row: int, problem: str) -> None:
        self.row = row
        self.problem = problem


class Coded(NamedTuple):
    """A text column: `codes` index its distinct `values`, and -1 is an empty cell."""

    values: list[str]
    codes: Array

    def mapped(self, targets: Sequence[Any], empty: Any = -1, dtype: Any = np.int16) -> Array:
        table = np.array([*targets, empty], dtype)
        if table.dtype.kind == "i" and np.array_equal(table, np.append(np.arange(len(targets)), -1)):
            return self.codes.astype(dtype)
        return np.asarray(table.take(self.codes, axis=0))

    def first_row(self, value: str) -> int:
        return int(np.argmax(self.codes == self.values.index(value)))


def from_numpy(values: Array) -> Arrow:
    """A vector as a column, and a matrix as a column of lists."""
    if values.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(from_numpy(values.reshape(-1, *values.shape[2:])), values.shape[1])
    kind = np.dtype(float) if values.dtype == np.longdouble else values.dtype.newbyteorder("=")
    values = np.ascontiguousarray(values, kind)
    if kind.kind in "iuf":
        return pa.Array.from_buffers(pa.from_numpy_dtype(kind), len(values), [None, pa.py_buffer(values)])
    if kind.kind in "Mm" and np.datetime_data(kind.str)[0] in tuple("YMWDhm"):  # units that Arrow lacks
        values = values.astype(f"{kind.kind}8[s]")
    return pa.array(values)


def to_numpy(cells: Arrow) -> Array:
    """Without a copy, and read-only, where the column is in one piece."""
    pieces = list(map(_numpy_view, chunks(cells)))
    return np.concatenate(pieces) if pieces[1:] else pieces[0]


def _numpy_view(cells: Arrow) -> Array:
    if not len(cells) and pa.types.is_integer(cells.type):
        return np.zeros(0, np.int64)
    if cells.null_count or not len(cells) or not is_numeric(cells.type):
        return np.asarray(cells.to_numpy(zero_copy_only=False))
    if pa.types.is_boolean(cells.type):
        return _numpy_view(cells.cast(pa.uint8())).view(bool)
    values: Array = np.from_dlpack(cells)
    values.flags.writeable = False
    return values


def chunks(cells: Arrow) -> list[Arrow]:
    return (cells.chunks or [pa.nulls(0, cells.type)]) if isinstance(cells, pa.ChunkedArray) else [cells]


def in_one_piece(cells: Arrow) -> Arrow:
    pieces = chunks(cells)
    return pa.concat_arrays(pieces) if pieces[1:] else pieces[0]


def bytes_array(content: bytes, kind: pa.DataType) -> Arrow:
    """A column of one cell. `kind` is `large_binary` or `large_string`."""
    offsets = np.array([0, len(content)], np.int64)
    return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(offsets), pa.py_buffer(content)])


def text_scalar(text: str) -> Any:
    return bytes_array(text.encode(errors="replace"), pa.large_string()).cast(pa.string())[0]


def first_true(mask: Arrow) -> int | None:
    return int(pc.indices_nonzero(mask)[0].as_py()) if pc.any(mask).as_py() else None


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind))


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """The type without the layouts that Arrow's own functions lack."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_plain_type(kind.key_type), _plain_type(kind.item_type))
    if is_list(kind) and _plain_type(kind.value_type) != kind.value_type:
        return pa.large_list(_plain_type(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _plain_type(kind.value_type))
    simpler = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary(), pa.float16(): pa.float32()}
    return next((plain for odd, plain in simpler.items() if odd == kind), kind)


def plain(cells: Arrow, field: pa.Field | None = None) -> Arrow:
    """Categories decoded; bytes, UUIDs, periods and intervals as text."""
    # A type of pandas is known to Arrow only once pandas has registered it. Until then its field names it.
    notes = (field.metadata if field is not None else None) or {}
    extension, settings = notes.get(b"ARROW:extension:name", b"").decode(), notes.get(b"ARROW:extension:metadata")
    if isinstance(cells.type, pa.BaseExtensionType):
        extension = cells.type.extension_name
        settings = cells.type.__arrow_ext_serialize__() if extension.startswith("pandas.") else None
        if extension == "arrow.uuid":
            return _written(cells.to_pylist())
        cells = pa.chunked_array([piece.storage for piece in chunks(cells)])
    if extension.startswith("pandas.") and settings:
        return _pandas_text(cells, json.loads(settings))
    if (kind := _plain_type(cells.type)) != cells.type:
        cells = cells.cast(kind)
    if pa.types.is_dictionary(kind):
        return pa.chunked_array([in_one_piece(plain(piece.dictionary)).take(piece.indices) for piece in chunks(cells)])
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return _written([cell.decode(errors="backslashreplace") if cell else None for cell in cells.to_pylist()])
    return cells


def _written(values: list[Any]) -> Arrow:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _pandas_text(cells: Arrow, settings: dict[str, str]) -> Arrow:
    import pandas as pd

    if "freq" in settings:
        distinct = pc.unique(cells).drop_null()
        periods = [pd.Period(ordinal=ordinal, freq=settings["freq"]) for ordinal in distinct.to_pylist()]
        return _written(periods).take(pc.index_in(cells, distinct))
    return _written([cell and pd.Interval(**cell, closed=settings["closed"]) for cell in cells.to_pylist()])


def duration_text(duration: timedelta) -> str:
    if duration < timedelta():
        return f"-{duration_text(-duration)}"
    days, _, clock = str(duration).rpartition(", ")
    return days if days and clock == "0:00:00" else f"{days} {clock}".strip()


def as_text(cells: Arrow) -> Arrow:
    """Without outer spaces, and null where empty."""
    kind = cells.type
    if pa.types.is_floating(kind):
        # Whole numbers are written out, so that the id 12345678901234.0 is not 1.2345678901234e+13.
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**62))
        digits = pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string())
        cells = pc.if_else(pc.is_nan(cells), None, pc.coalesce(digits, cells.cast(pa.string())))
    elif pa.types.is_decimal(kind):
        cells = pc.replace_substring_regex(cells.cast(pa.string()), r"^(0)E-\d+$|(\.\d*[1-9])0+$|\.0+$", r"\1\2")
    elif pa.types.is_boolean(kind):
        cells = pc.if_else(cells, text_scalar("True"), text_scalar("False"))
    elif pa.types.is_timestamp(kind):
        cells = pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
        cells = pc.replace_substring_regex(cells, " 00:00:00$", "")
    elif pa.types.is_duration(kind):
        counts = cells.cast(pa.duration("us"), safe=False).cast(pa.int64()).to_pylist()
        cells = _written([None if count is None else duration_text(timedelta(microseconds=count)) for count in counts])
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    empty = pc.equal(text, text_scalar(""))
    return pc.if_else(empty, pa.nulls(1, pa.string())[0], text) if pc.any(empty).as_py() else text


def blanked(cells: Arrow, na_values: Sequence[str], decimal: str = ".") -> Arrow:
    """With these values empty. A number matches however it is written or stored."""
    numbers = [float(value) for value in na_values if is_number(value)]
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        stored = np.array(numbers, cells.type.to_pandas_dtype() if pa.types.is_floating(cells.type) else float)
        matches = pc.is_in(cells.cast(pa.float64(), safe=False), from_numpy(stored.astype(float)))
    else:
        texts = as_text(cells)
        listed = (
            text
            for text in pc.unique(texts).drop_null().to_pylist()
            if text in na_values or (is_number(plain := text.replace(decimal, ".")) and float(plain) in numbers)
        )
        matches = pc.is_in(texts, pa.array(list(listed), pa.string()))
    return pc.if_else(matches, pa.nulls(1, cells.type)[0], cells)


def hashed(texts: Arrow) -> Array:
    """A 64-bit hash of each text, the same in every process."""
    if len(texts) > _HASHED_AT_ONCE:
        return np.concatenate(
            [hashed(texts.slice(at, _HASHED_AT_ONCE)) for at in range(0, len(texts), _HASHED_AT_ONCE)]
        )
    texts = in_one_piece(texts).cast(pa.large_string())
    _, offsets, content = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    letters = np.append(np.frombuffer(content or b"", np.uint8)[ends[0] : ends[-1]], np.zeros(8, np.uint8))
    words = np.ndarray(len(letters) - 7, "<u8", letters, strides=(1,))  # eight bytes from each place
    starts, left = ends[:-1] - ends[0], np.diff(ends)
    found, going = scrambled(left), np.arange(len(texts))
    while len(going):
        found[going] = scrambled(found[going] ^ (words[starts] & _FIRST_BYTES.take(left, mode="clip")))
        goes_on = np.flatnonzero(left > 8)
        going, starts, left = going[goes_on], starts[goes_on] + 8, left[goes_on] - 8
    return found


def dictionary_codes(encoded: Arrow) -> Array:
    """−1 for a missing value."""
    return to_numpy(encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices)


def _counted(cells: Arrow) -> Coded | None:
    """Booleans and whole numbers of a narrow range need no hashing."""
    is_boolean = pa.types.is_boolean(cells.type)
    if cells.null_count or not len(cells) or not (is_boolean or pa.types.is_integer(cells.type)):
        return None
    values = to_numpy(cells.cast(pa.int8()) if is_boolean else cells)
    low, high = int(values.min()), int(values.max())
    if high - low >= _WIDEST_COUNTED or max(-low, high) >= 2**31:
        return None
    codes = values.astype(np.int32)
    if low:
        codes -= low
    occurs = np.bincount(codes) > 0 if high - low > 1 else np.ones(high - low + 1, bool)
    texts = [str(bool(value) if is_boolean else value) for value in (np.flatnonzero(occurs) + low).tolist()]
    return Coded(texts, codes if occurs.all() else (occurs.cumsum(dtype=np.int32) - 1).take(codes))


def encode(cells: Arrow) -> Coded:
    if (counted := _counted(cells)) is not None:
        return counted
    encoded = pc.dictionary_encode(cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells)
    encoded = in_one_piece(encoded)
    distinct = pc.dictionary_encode(as_text(encoded.dictionary))
    values, codes = distinct.dictionary.to_pylist(), dictionary_codes(encoded)
    if len(values) < len(distinct):  # some differ only in their spaces, or are empty
        codes = np.append(dictionary_codes(distinct), np.int32(-1)).take(codes)
    return Coded(values, codes)
