"""A column of lists, structs or maps as several plain columns."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import examples, quoted
from evalreport.tables import list_text
from evalreport.tables.cells import Arrow, BadCell, chunks, encode, from_numpy, is_list, is_text, plain, to_numpy
from evalreport.truth import Array

Columns = tuple[list[str], Callable[[int], Arrow]]  # the names, and the cells by position
_BLOCK = 32


def nested(cells: Arrow) -> Arrow:
    """The cells as lists or structs, however they were saved."""
    if is_text(cells.type) or pa.types.is_null(cells.type):
        cells = list_text.parse(cells)
    while is_list(cells.type) and is_list(cells.type.value_type):  # a batch of one, as in [[0.1, 0.9]]
        cells = only_items(cells)
    if pa.types.is_null(cells.type):
        return pa.nulls(len(cells), pa.list_(pa.string()))
    if pa.types.is_map(cells.type):
        return cells.cast(pa.list_(pa.struct([cells.type.key_field, cells.type.item_field])))
    if not pa.types.is_nested(cells.type):
        raise BadCell(0, "the cells hold single values. Name a column of lists.")
    return cells


def lengths(cells: Arrow) -> Array:
    """Zero for a null list."""
    counts = pc.list_value_length(cells)
    return to_numpy(counts.fill_null(0) if counts.null_count else counts).astype(np.int64)


def _at(items: Arrow, positions: Array, present: Array) -> Arrow:
    return items.take(pa.array(positions, mask=~present))


def only_items(cells: Arrow) -> Arrow:
    """The item of each list, where none has more."""
    counts = lengths(cells) if is_list(cells.type) else 2 * to_numpy(cells.is_valid())
    if (counts > 1).any():
        problem = "the cell holds a list or an object, where one value is needed. Name a column of single values."
        raise BadCell(int((counts > 1).argmax()), problem)
    if not counts.any():
        return pa.nulls(len(cells))
    return plain(_at(pc.list_flatten(cells), counts.cumsum() - 1, counts == 1))


def items(cells: Arrow) -> tuple[Arrow, Arrow | None, Array]:
    """Every list's items, their scores if they come with any, and the row of each."""
    if not is_list(cells.type):
        raise BadCell(0, "the cells hold objects. Name a column of lists, such as ['a', 'b'].")
    flat, rows = pc.list_flatten(cells), np.repeat(np.arange(len(cells)), lengths(cells))
    if not pa.types.is_struct(flat.type):
        return plain(flat), None, rows
    names = [field.name for field in flat.type]
    for label, score in (("label", "score"), ("key", "value")):
        if label in names and (score in names or len(names) == 2):
            score = score if score in names else names[1 - names.index(label)]
            return plain(pc.struct_field(flat, label)), plain(pc.struct_field(flat, score)), rows
    raise BadCell(int(rows[0]) if len(rows) else 0, f"the items have {examples(names)}. Give each `label` and `score`.")


def columns(cells: Arrow) -> Columns:
    if pa.types.is_struct(cells.type):
        return [field.name.strip() for field in cells.type], lambda at: plain(pc.struct_field(cells, [at]))
    return _by_label(cells) if pa.types.is_struct(cells.type.value_type) else _by_position(cells)


def _by_label(cells: Arrow) -> Columns:
    labels, scores, rows = items(cells)
    names, codes = encode(labels)
    if (codes < 0).any():
        raise BadCell(int(rows[codes.argmin()]), "an item has no label. Give it one.")
    order = np.argsort(codes, kind="stable")
    if (twice := order[1:][(np.diff(codes[order]) == 0) & (np.diff(rows[order]) == 0)]).size:
        raise BadCell(int(rows[twice[0]]), f"the label {quoted(names[codes[twice[0]]])} is there twice. Keep one.")
    groups = np.split(order, np.bincount(codes).cumsum()[:-1])

    def column(at: int) -> Arrow:
        positions = np.full(len(cells), -1)
        positions[rows[groups[at]]] = groups[at]
        return _at(scores, positions, positions >= 0)

    return names, column


def _by_position(cells: Arrow) -> Columns:
    counts = lengths(cells)
    present = to_numpy(cells.is_valid()) if cells.null_count else np.ones(len(cells), bool)
    width = int(np.bincount(counts[present], minlength=1).argmax())
    if (ragged := present & (counts != width)).any():
        row = int(ragged.argmax())
        raise BadCell(row, f"this list has a length of {counts[row]:,}, but most have {width:,}. Make them all alike.")
    if not width:
        raise BadCell(0, "every list in this column is empty.")
    flat, kind = pc.list_flatten(cells), cells.type.value_type
    if present.all() and not flat.null_count and (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
        matrices = [to_numpy(piece).reshape(-1, width) for piece in chunks(flat)]
        return matrix_columns(lambda: matrices)
    starts, flat = counts.cumsum() - counts, pa.concat_arrays(chunks(plain(flat)))
    return list(map(str, range(width))), lambda at: _at(flat, starts + at, present)


def matrix_columns(matrices: Callable[[], list[Array]]) -> Columns:
    """The columns of matrices that lie one above the other."""
    width = matrices()[0].shape[1]
    step = _BLOCK if width > _BLOCK else 1

    # One column of a wide matrix costs a cache miss a row, so its neighbours come along.
    @lru_cache(maxsize=int(step > 1))
    def block(number: int) -> Array:
        return np.ascontiguousarray(np.concatenate([part[:, number * step :][:, :step] for part in matrices()]).T)

    return list(map(str, range(width))), lambda at: plain(from_numpy(block(at // step)[at % step]))
