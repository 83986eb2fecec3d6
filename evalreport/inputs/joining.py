"""Lines a model's own file up with the main table."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from evalreport.config.schema import Config
from evalreport.errors import EvalReportError, examples
from evalreport.inputs.labels import listed_classes
from evalreport.predictions import Array
from evalreport.tables.spelling import identity, likeness
from evalreport.tables.table import Arrow, Table


def unique_ids(table: Table, column: str) -> Arrow:
    ids = table.texts(column)
    if ids.null_count:
        row = pc.index(ids.is_null(), True).as_py()
        raise table.error(row, column, f"the id is missing ({ids.null_count:,} in all). Give every row an id.")
    if len(pc.unique(ids)) < len(ids):
        counts = pc.value_counts(ids)
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        row = int(np.flatnonzero(pc.equal(ids, repeated[0]).to_numpy(zero_copy_only=False))[1])
        raise table.error(
            row,
            column,
            f"{len(repeated):,} of the ids are repeated: {examples(repeated.to_pylist(), 5)}. Give each row its own "
            "id; if rows belong together, such as one patient's, name that column as `group`.",
        )
    return ids


def join_by_id(main: Table, main_ids: Arrow, other: Table, column: str) -> Table:
    ids = unique_ids(other, column)
    rows = pc.index_in(main_ids, ids)
    if rows.null_count or len(ids) != len(main_ids):
        missing, extra = main_ids.filter(rows.is_null()), ids.filter(pc.invert(pc.is_in(ids, main_ids)))
        faults = [
            f"{len(found):,} {what} ({examples(found.to_pylist(), 5)})"
            for found, what in ((missing, "missing"), (extra, "extra"))
            if len(found)
        ]
        raise EvalReportError(
            f"{other.name}: its ids differ from those of {main.name}: {' and '.join(faults)}. "
            "Every model must predict the same rows; ids are compared as text."
        )
    return other.take(rows.to_numpy(zero_copy_only=False))


def pair_by_position(main: Table, other: Table) -> Table:
    if len(other) != len(main):
        raise EvalReportError(
            f"{other.name} has {len(other):,} rows, but {main.name} has {len(main):,}. "
            "Without `data.id` rows are paired by position, so the lengths must match."
        )
    gaps = main.skipped_lines(), other.skipped_lines()
    if all(gaps) and gaps[0] != gaps[1] and min(len(main.names), len(other.names)) == 1:
        raise other.error(
            gaps[1][0],
            None,
            f"an empty line follows, and {main.name} has one elsewhere. In a file of one column it may be a missing "
            'value, which would shift the rows. Remove the empty lines, or write each missing value as "".',
        )
    return other


def check_same_truth(main: Table, other: Table, column: str, config: Config) -> None:
    if config.task == "regression":
        differs = _numbers_differ(main, other, column)
    else:
        differs = _labels_differ(main, other, column, identity if listed_classes(config).lookalikes() else likeness)
    if differs.any():
        row = int(differs.argmax())
        theirs, ours = (examples([table.texts(column)[row].as_py()]) for table in (other, main))
        raise other.error(
            row,
            column,
            f"the truth is {theirs}, but it is {ours} at {main.place(row)}; {int(differs.sum()):,} rows disagree. "
            + ("Make the files agree." if config.data.id else "If the rows are in another order, set `data.id`."),
        )


def _numbers_differ(main: Table, other: Table, column: str) -> Array:
    ours, theirs = main.numbers(column), other.numbers(column)
    # One file may hold the truth in single precision, but that must not excuse a shuffle of values near 1e9.
    known = ours[~np.isnan(ours)]
    slack = np.minimum(1e-6 * np.abs(ours), 1e-3 * (np.ptp(known) or np.inf) if len(known) else 0)
    return np.asarray(np.abs(ours - theirs) > slack)


def _labels_differ(main: Table, other: Table, column: str, same: Callable[[str], str]) -> Array:
    seen: dict[str, int] = {}
    ours, theirs = (
        cells.mapped([seen.setdefault(same(value), len(seen)) for value in cells.values], dtype=np.int32)
        for cells in (main.coded(column), other.coded(column))
    )
    return np.asarray((ours != theirs) & (ours >= 0) & (theirs >= 0))
