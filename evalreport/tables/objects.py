"""Python values as Arrow columns, and the dotted names of what is nested in them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from evalreport.tables.cells import Arrow, from_numpy

Keys = tuple[str, ...]  # the way from a column down to a value nested in it
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_DEEPEST = 8


def from_objects(cells: Sequence[Any]) -> Arrow:
    """Any mix can be held. What is not all numbers, lists or objects becomes text."""
    kinds = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, _SEQUENCES) for kind in kinds):
        return _lists(cells)
    if any(issubclass(kind, dict) for kind in kinds):
        return _structs(cells)
    if kinds <= {int, float} or kinds == {bool}:
        with suppress(OverflowError, pa.ArrowException):  # too long for 64 bits
            return pa.array(cells, from_pandas=True)
    return pa.array([None if _is_absent(cell) else _utf8(cell) for cell in cells], pa.string())


def _utf8(cell: Any) -> bytes:
    return (cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)).encode(errors="replace")


def _is_absent(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float | np.floating) and bool(cell != cell))


def _items(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return np.atleast_1d(cell)
    return cell if isinstance(cell, _SEQUENCES) else [] if _is_absent(cell) else [cell]


def _lists(cells: Sequence[Any]) -> Arrow:
    lists = list(map(_items, cells))
    filled = [items for items in lists if len(items)]
    if filled and all(
        isinstance(items, np.ndarray) and items.ndim == 1 and items.dtype.kind in "iuf" for items in filled
    ):
        values = from_numpy(np.concatenate(filled))
    else:
        values = from_objects([item for items in filled for item in items])
    offsets = from_numpy(np.cumsum([0, *map(len, lists)], dtype=np.int64))
    return pa.LargeListArray.from_arrays(offsets, values, mask=pa.array(list(map(_is_absent, cells)), pa.bool_()))


def _structs(cells: Sequence[Any]) -> Arrow:
    keys = list(dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell))
    if not keys:
        return pa.nulls(len(cells))
    fields = [from_objects([cell.get(key) if isinstance(cell, dict) else None for cell in cells]) for key in keys]
    absent = pa.array([not isinstance(cell, dict) for cell in cells])
    return pa.StructArray.from_arrays(fields, list(map(str, keys)), mask=absent)


def keys_in_objects(cells: Iterable[Any], above: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """The way to everything in the cells that are objects, each parent before its children."""
    nested: dict[Any, list[Any]] = {}
    for cell in cells:
        for key, value in cell.items() if isinstance(cell, dict) else ():
            children = nested.setdefault(key, [])
            if isinstance(value, dict):
                children.append(value)
    for key, children in nested.items():
        yield (*above, key)
        yield from keys_in_objects(children, (*above, key)) if len(above) < _DEEPEST else ()


def keys_in_field(field: pa.Field, above: Keys = ()) -> Iterator[Keys]:
    if pa.types.is_struct(field.type) and b"ARROW:extension:name" not in (field.metadata or {}):
        for child in field.type:
            yield (*above, child.name)
            yield from keys_in_field(child, (*above, child.name))


def reach(cells: Sequence[Any], keys: tuple[Any, ...]) -> Sequence[Any]:
    for key in keys:
        cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
    return cells


def dotted(names: list[str], nested: Iterable[Iterable[Keys]]) -> list[tuple[str, int, Keys]]:
    """Each column, then what is nested in it, as a name, the column's position and the keys. A real name wins."""
    names = [name.strip() for name in names]
    taken, found = set(names), []
    for position, (name, ways) in enumerate(zip(names, nested, strict=True)):
        leaves = ((".".join([name, *map(str, keys)]), position, keys) for keys in ways)
        found += [(name, position, ()), *(leaf for leaf in leaves if leaf[0] not in taken)]
    return found
