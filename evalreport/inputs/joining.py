"""Lines a model's own file up with the main table."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.job import Job
from evalreport.inputs.labels import listed_classes
from evalreport.tables.cells import Arrow, first_true, in_one_piece, to_numpy
from evalreport.tables.spelling import abbreviates, identity, likeness
from evalreport.tables.table import Table
from evalreport.tables.times import spelt_times
from evalreport.truth import Array

# Between the parts of an id. The invisible separator keeps ("a / b", "c") apart from ("a", "b / c").
_ID_JOINT = " \u2063/ "
_ZERO_DECIMALS = "(^|/ )(-?[0-9]+)\\.0+($| \u2063)"
_A_DATE = r"\s*(\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4})"


def read_ids(table: Table, columns: list[str], times: Collection[str] = ()) -> Arrow:
    """The columns in `times` are spelt in one way, so that they join however each file writes its dates."""
    parts = [spelt_times(table, column) if column in times else table.texts(column) for column in columns]
    return pc.binary_join_element_wise(*(part.cast("string") for part in parts), _ID_JOINT) if parts[1:] else parts[0]


def _looks_like_dates(table: Table, column: str) -> bool:
    return len(table) > 0 and re.match(_A_DATE, str(table.take(np.zeros(1, np.intp)).cells(column)[0])) is not None


def without_zero_decimals(ids: Arrow) -> Arrow:
    """pandas writes the id 7 as 7.0 once its column has held an empty cell."""
    is_written_so = pc.any(pc.match_substring(ids, ".0")).as_py()
    return pc.replace_substring_regex(ids, _ZERO_DECIMALS, r"\1\2\3") if is_written_so else ids


def ids_to_join(table: Table, job: Job) -> Arrow:
    """Each file may write dates its own way."""
    is_joined = any(run.gives.path for run in job.runs)
    dates = [column for column in job.id_columns if is_joined and _looks_like_dates(table, column)]
    return without_zero_decimals(read_ids(table, job.id_columns, [*job.time_columns, *dates]))


def refuse_lost_zeros(main: Table, main_ids: Arrow, other: Table, ids: Arrow, column: str) -> None:
    """For ids that need not all match. Those with no 0 in front still would, and hide that the rest do not."""
    padded = [own.filter(pc.match_substring_regex(own, "^0[0-9]+$")) for own in (main_ids, ids)]
    for side, plain in ((0, ids), (1, main_ids)):
        if len(padded[side]) and not len(padded[1 - side]):
            bare = pc.utf8_ltrim(padded[side], "0")
            if (at := first_true(pc.is_in(bare, plain))) is not None:
                raise EvalReportError(
                    f"{other.name}, column {quoted(column)}: of this file and {main.name}, one has "
                    f"{quoted(padded[side][at].as_py())} and the other {quoted(bare[at].as_py())}. Ids are compared "
                    "as text, so save both with their leading zeros."
                )


def shown_id(text: str) -> str:
    return text.replace(_ID_JOINT, " / ")


def _shown(ids: Arrow) -> str:
    return examples(map(shown_id, ids.to_pylist()), 5)


def is_bare(table: Table) -> bool:
    """Whether a file holds nothing but arrays, which have no place for an id."""
    return table.is_array or table.name.lower().endswith(".npz")


class RowsDiffer(EvalReportError):
    """Two files do not hold the same rows."""


def repeated_id(table: Table, ids: Arrow, row: int, columns: list[str]) -> EvalReportError:
    return table.error(
        row,
        ", ".join(columns),
        f"the id {_shown(ids[row : row + 1])} is repeated here. Give each row its own id, "
        "or name more columns as `data.id`, as in [split, id]. "
        "If rows belong together, such as one patient's, name that column as `group`; in a long table, give each model "
        "a `where`.",
    )


def unique_ids(table: Table, ids: Arrow, columns: list[str]) -> Arrow:
    if ids.null_count:
        row = pc.index(ids.is_null(), True).as_py()
        problem = f"the id is missing ({ids.null_count:,} in all). Give every row an id."
        raise table.error(row, ", ".join(columns), problem)
    codes = to_numpy(in_one_piece(pc.dictionary_encode(ids)).indices)  # numbered as they first occur
    if len(repeats := np.flatnonzero(codes != np.arange(len(codes)))):
        raise repeated_id(table, ids, int(repeats[0]), columns)
    return ids


def not_among(ids: Arrow, others: Arrow) -> Arrow:
    return ids.filter(pc.invert(pc.is_in(ids, others)))


def loosely_by_id(main_ids: Arrow, ids: Arrow) -> Array:
    return to_numpy(pc.index_in(main_ids, ids).fill_null(-1))


def rows_by_id(
    main: Table, main_ids: Arrow, other: Table, ids: Arrow, needed: Array | None, spare: Arrow | None
) -> Array:
    """The other's row for each of the main table's, or -1.

    It may hold only the `needed` rows, and it may also hold those whose ids are in `spare`.
    """
    rows = pc.index_in(main_ids, ids)
    absent = to_numpy(rows.is_null())
    missing = main_ids.filter(absent if needed is None else absent & needed)
    extra = ids.slice(0, 0)
    if len(ids) > len(main_ids) - rows.null_count:
        extra = not_among(ids, main_ids if spare is None else spare)
    if len(missing) or len(extra):
        faults = [
            f"{len(odd):,} {what} ({_shown(odd)})" for odd, what in ((missing, "missing"), (extra, "extra")) if len(odd)
        ]
        raise RowsDiffer(
            f"{other.name}: its ids differ from those of {main.name}: {' and '.join(faults)}. "
            "Ids are compared as text. For rows that a model did not answer, "
            "say under its `missing` what they count as."
        )
    return to_numpy(rows.fill_null(-1))


def rows_by_position(main: Table, other: Table, needed: Array | None) -> Array | None:
    """As `rows_by_id`, or None if the rows are the same."""
    if needed is not None and len(other) == needed.sum() < len(main):
        return np.where(needed, np.cumsum(needed) - 1, -1)
    if len(other) != len(main):
        raise RowsDiffer(
            f"{other.name} has {len(other):,} rows, but {main.name} has {len(main):,}. "
            "Without `data.id` rows are paired by position, so the lengths must match. If the files are parts of "
            "one model, such as folds, name them by one pattern."
        )
    gaps = main.skipped_lines(), other.skipped_lines()
    if all(gaps) and gaps[0] != gaps[1] and min(len(main.names), len(other.names)) == 1:
        raise other.error(
            gaps[1][0],
            None,
            f"an empty line follows, and {main.name} has one elsewhere. In a file of one column it may be a missing "
            'value, which would shift the rows. Remove the empty lines, or write each missing value as "".',
        )
    return None


def check_agreement(main: Table, other: Table, column: str, job: Job, *, as_labels: bool) -> None:
    config, is_truth = job.config, column in job.truth_columns
    if main.holds_lists(column) and other.holds_lists(column):
        ours, theirs = (_as_sets(table, column) for table in (main, other))
        differs = np.array([first != second for first, second in zip(ours, theirs, strict=True)])
    else:
        same = identity if listed_classes(config.classes).lookalikes() else likeness
        differs = _labels_differ(main, other, column, same) if as_labels else _numbers_differ(main, other, column)
    if differs.any():
        row = int(differs.argmax())
        shown, own = (examples([table.cells(column)[row].as_py()]) for table in (other, main))
        raise other.error(
            row,
            column,
            f"{'the truth' if is_truth else 'this'} is {shown}, but it is {own} at {main.place(row)}; "
            f"{int(differs.sum()):,} rows disagree. "
            + ("Make them agree." if config.data.id else "If the rows are in another order, set `data.id`.")
            + " If each run drew its own folds, remove `fold`." * (column == config.data.fold),
        )


def _as_sets(table: Table, column: str) -> list[list[str]]:
    """Labels in any order are the same truth, but a row of 0 and 1 is not."""
    labels, rows, _ = table.label_lists(column)
    names, found = list(map(identity, labels.values)), [list[str]() for _ in range(len(table))]
    for row, code in zip(rows.tolist(), labels.codes.tolist(), strict=True):
        found[row].append(names[code])
    return found if set(names) <= {"0", "1"} and len(set(map(len, found))) == 1 else list(map(sorted, found))


def _numbers_differ(main: Table, other: Table, column: str) -> Array:
    ours, theirs = main.numbers(column), other.numbers(column)
    # One file may hold the truth in single precision, but that must not excuse a shuffle of values near 1e9.
    known = ours[~np.isnan(ours)]
    slack = np.minimum(1e-6 * np.abs(ours), 1e-3 * (np.ptp(known) or np.inf) if len(known) else 0)
    return np.asarray(np.abs(ours - theirs) > slack)


def _initial(label: str) -> str:
    return label[:1].lower()


def _labels_differ(main: Table, other: Table, column: str, same: Callable[[str], str]) -> Array:
    seen: dict[str, int] = {}
    sides = main.coded(column), other.coded(column)
    if all(any(abbreviates(value, full) for full in sides[0].values[:3]) for value in sides[1].values[:3]):
        same = _initial
    ours, theirs = (
        cells.mapped([seen.setdefault(same(value), len(seen)) for value in cells.values], dtype=np.int32)
        for cells in sides
    )
    return np.asarray((ours != theirs) & (ours >= 0) & (theirs >= 0))
