"""Tables one above the other, with their columns matched by name."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import pyarrow as pa

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.tables.cells import Arrow, as_text, chunks, is_numeric, text_scalar
from evalreport.tables.parts import Part
from evalreport.tables.places import PartPlaces, Places
from evalreport.tables.table import Table
from evalreport.text import folded


def joint_names(parts: Sequence[Part], headers: Sequence[Sequence[str]]) -> list[str]:
    names = dict.fromkeys(headers[0])
    known = set(map(folded, names))
    for part, header in zip(parts, headers, strict=True):
        if header == headers[0]:
            continue
        if known.isdisjoint(map(folded, header)):
            raise EvalReportError(
                f"{part.name} has the columns {examples(header)}, but {parts[0].name} has {examples(headers[0])}. "
                "Give every part a header with the same names, or leave this file out."
            )
        names |= dict.fromkeys(name for name in header if folded(name) not in known)
        known.update(map(folded, header))
    keys = dict.fromkeys(key for part in parts for key in part.keys)
    return [*names, *(key for key in keys if folded(key) not in known)]


def stack(name: str, names: list[str], parts: Sequence[Part], tables: Sequence[Table]) -> Table:
    """A column that a part lacks is empty there."""
    separators = [table.separator for table in tables if table.separator]

    def pieces_of(columns: list[str], numeric: bool) -> list[Sequence[Arrow]]:
        by_part = [_cells(part, table, columns, numeric) for part, table in zip(parts, tables, strict=True)]
        return list(zip(*by_part, strict=True))

    def read(positions: list[int], numeric: bool) -> list[Arrow]:
        columns, stacked = [names[position] for position in positions], []
        for column, pieces in zip(columns, pieces_of(columns, numeric), strict=True):
            is_mixed = numeric and separators and len(_types(pieces)) > 1  # as text, one decimal mark holds for all
            stacked.append(_joined(name, column, pieces_of([column], False)[0] if is_mixed else pieces))
        return stacked

    *starts, length = accumulate(map(len, tables), initial=0)
    places = tuple(
        PartPlaces(start, part.name, part.short_name, table.places)
        for start, part, table in zip(starts, parts, tables, strict=True)
    )
    separator = ";" if ";" in separators else next(iter(separators), None)
    return Table(name, names, read, length, Places(unit=tables[0].unit, parts=places), separator, parts=tuple(tables))


def _cells(part: Part, table: Table, columns: list[str], numeric: bool) -> list[Arrow]:
    found = [table.positions(column) for column in columns]
    positions = [position for copies in found for position in copies]
    stored = dict(zip(positions, table.read(positions, numeric) if positions else [], strict=True))

    def cells(column: str, copies: list[int]) -> Arrow:
        if copies:
            return table.only_copy(column, [stored[position] for position in copies])
        value = next((value for key, value in part.keys.items() if folded(key) == folded(column)), None)
        return pa.nulls(len(table)) if value is None else pa.repeat(text_scalar(value), len(table))

    return list(map(cells, columns, found))


def _types(pieces: Sequence[Arrow]) -> list[pa.DataType]:
    return list(dict.fromkeys(piece.type for piece in pieces if piece.null_count < len(piece)))


def _joined(name: str, column: str, pieces: Sequence[Arrow]) -> Arrow:
    def as_type(kind: pa.DataType, pieces: Sequence[Arrow]) -> Arrow:
        alike = (piece.cast(kind) if piece.null_count < len(piece) else pa.nulls(len(piece), kind) for piece in pieces)
        return pa.chunked_array([chunk for piece in alike for chunk in chunks(piece)], kind)

    kinds = _types(pieces) or [pieces[0].type]
    with suppress(pa.ArrowException):
        schemas = [pa.schema([("cells", kind)]) for kind in kinds]
        return as_type(pa.unify_schemas(schemas, promote_options="permissive").field(0).type, pieces)
    if any(map(pa.types.is_nested, kinds)):
        raise EvalReportError(
            f"{name}: the column {quoted(column)} has the types {examples(kinds)} in its parts. Save them alike."
        )
    if all(map(is_numeric, kinds)):  # True among numbers is 1
        pieces = [piece.cast(pa.int8()) if pa.types.is_boolean(piece.type) else piece for piece in pieces]
    return as_type(pa.string(), [as_text(piece) for piece in pieces])
