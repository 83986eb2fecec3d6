"""A table with a row for each case, where a case is several rows of a file: a query, or a sentence."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import quoted
from evalreport.tables.cells import (
    Arrow,
    as_text,
    dictionary_codes,
    first_true,
    from_numpy,
    in_one_piece,
    text_scalar,
)
from evalreport.tables.table import Table
from evalreport.truth import Ragged


@dataclass(frozen=True, kw_only=True)
class CaseTable(Table):
    """Its own columns are those that all rows of a case agree on."""

    members: Table = field(repr=False)
    member_rows: Ragged = field(repr=False)

    def first_cells(self, column: str) -> Arrow:
        """From each case's first row, whether or not the others agree."""
        firsts = self.members.take(self.member_rows.items[self.member_rows.starts])
        return (firsts if self.rows is None else firsts.take(self.rows)).cells(column)

    def unfolded(self) -> tuple[Table, Ragged]:
        """The rows of this view's cases, case by case, and how many each has. A case that the file lacks has none."""
        chosen = self.member_rows
        if self.rows is not None:
            chosen = Ragged(chosen.items, np.append(chosen.lengths, 0))[self.rows]
        is_whole = len(chosen.items) == len(self.members) and (np.diff(chosen.items) == 1).all()
        members = replace(self.members, na_values=self.na_values)
        return members if is_whole else members.take(chosen.items), chosen


def case_rows(table: Table, keys: Arrow, column: str, *, in_order: bool) -> Ragged:
    """The rows that share each key, in the order in which the keys first occur."""
    codes = dictionary_codes(in_one_piece(pc.dictionary_encode(keys)))
    if (codes < 0).any():
        raise table.error(int(codes.argmin()), column, "the value is missing. Say which case every row belongs to.")
    if in_order and (back := np.diff(codes) < 0).any():
        problem = (
            f"{quoted(keys[row := int(back.argmax()) + 1].as_py())} was already used further up. If the numbers start "
            "again in each document, list both columns; otherwise keep the rows of each together."
        )
        raise table.error(row, column, problem)
    return Ragged(np.argsort(codes, kind="stable"), np.bincount(codes))


def by_case(table: Table, member_rows: Ragged, key_columns: list[str]) -> CaseTable:
    firsts, keys = member_rows.items[member_rows.starts], set(map(tuple, map(table.positions, key_columns)))
    first_of_row = np.empty(len(table), np.intp)
    first_of_row[member_rows.items] = np.repeat(firsts, member_rows.lengths)

    def shared(position: int, numeric: bool) -> Arrow:
        cells = table.cells(table.names[position], numeric=numeric)
        if (position,) not in keys and not pa.types.is_nested(cells.type):
            texts = as_text(cells).fill_null(text_scalar(""))
            if (row := first_true(pc.not_equal(texts, texts.take(from_numpy(first_of_row))))) is not None:
                raise table.error(
                    row,
                    table.names[position],
                    f"{quoted(texts[row].as_py())} differs from the value at {table.place(first_of_row[row])}, though "
                    f"both rows have the same {quoted(key_columns[0])}. This column needs one value for all of them.",
                )
        return cells.take(from_numpy(firsts))

    return CaseTable(
        table.name,
        table.names,
        lambda positions, numeric: [shared(position, numeric) for position in positions],
        len(member_rows),
        table.places.take(table.rows).take(firsts),
        table.separator,
        table.decimal,
        marks=table.marks,
        members=table,
        member_rows=member_rows,
    )
