"""Whether the spare columns of two files show that the rows which were paired are not of one case."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import product
from string import digits

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.job import Job
from evalreport.inputs.repeats import has_repeats
from evalreport.inputs.spare_columns import counts_rows, is_measured, is_row_index
from evalreport.inputs.telltales import AN_ORIGIN, REPEAT, is_named
from evalreport.tables.cells import Arrow, hashed
from evalreport.tables.stray_rows import LEADING_COLUMNS
from evalreport.tables.table import Table
from evalreport.tables.times import spelt_times
from evalreport.text import common_start, folded, is_id_name
from evalreport.truth import Array, scrambled

_MOST_COLUMNS = 8
_FEWEST_FOR_ANY_COLUMN = 8  # rows; in fewer, whole numbers under two names or fractions may be alike by chance
_MOST_FOR_ANY_COLUMN = 200_000
_AN_ORDER = r"(.+_)?(rank|order|pct|percentile|順位)(_.+)?"
_THE_QUESTION = r"(doc_)?(question|problem)(_text)?|doc_hash|質問文?|問題文?"
# What tools put around a key: a folder, an extension, Python's repr, or zeros in front.
_AROUND_A_KEY = r"^(?:.*[/\\]|tensor\(|b')?0*([^/\\]+?)(?:\.[a-z]{3,4}|\.nii\.gz|\.mp[34]|\.0+|\)|')?$"


def _varying(texts: Arrow) -> Arrow:
    """Without the words that all start or end with, as in scans/case7/image.png. Numbers stay whole."""
    start, end = (
        common_start([own.as_py() for own in pc.min_max(side).values()]) for side in (texts, pc.utf8_reverse(texts))
    )
    start, end = start.rstrip(digits), end.rstrip(digits)
    return pc.utf8_slice_codeunits(texts, len(start), -len(end) or None)


def _keys(table: Table, column: str, *, whole: bool = False) -> Array | None:
    """Hashes of the cells, whatever their spelling. None for a column that cannot be a key."""
    with suppress(EvalReportError):
        texts = spelt_times(table, column).fill_null("")
        has_fractions = pc.any(pc.match_substring_regex(texts, r"^-?\d*\.\d*[1-9]\d*$")).as_py()
        if not (has_fractions and len(table) < 3 * _FEWEST_FOR_ANY_COLUMN):
            lower = pc.utf8_lower(texts)
            bare = hashed(pc.replace_substring_regex(lower if whole else _varying(lower), _AROUND_A_KEY, r"\1"))
            # In cat/1.png and dog/1.png, the folder is part of the key.
            return bare if len(np.unique(bare)) == len(pc.unique(texts)) else hashed(texts)
    return None


def _same_values(ours: Array, theirs: Array) -> bool:
    return bool(np.isin(ours, theirs).mean() >= 0.9 and np.isin(theirs, ours).mean() >= 0.9)


def _first_moved(ours: Array, theirs: Array) -> int | None:
    """Chance never gives two columns of mostly distinct values nearly the same ones."""
    is_moved = (ours != theirs) & np.isin(theirs, ours)
    return int((ours != theirs).argmax()) if 2 * len(np.unique(ours)) > len(ours) and is_moved.any() else None


def _pairs(main: Table, other: Table, is_spare: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Columns of one name, then those that are named as ids or come first."""
    sides = [
        [name for name in table.names if is_spare(name) and not is_named(_AN_ORDER, name)] for table in (main, other)
    ]
    shared = [(name, name) for name in sides[0] if other.positions(name)][:_MOST_COLUMNS]
    leading = LEADING_COLUMNS if _FEWEST_FOR_ANY_COLUMN <= len(main) <= _MOST_FOR_ANY_COLUMN else 0
    ours, theirs = ([*list(filter(is_id_name, names))[:LEADING_COLUMNS], *names[:leading]] for names in sides)
    return list(dict.fromkeys([*shared, *product(ours, theirs)]))


def _is_its_own(main: Table, own: str, other: Table, column: str) -> bool:
    """Whether the other file's column says nothing of the main table's, though it has much the same values."""
    is_numbered_anew = counts_rows(other, column) and (is_row_index(column) or counts_rows(main, own))
    return is_numbered_anew or is_named(AN_ORIGIN, column) != is_named(AN_ORIGIN, own)


def _other_orders(main: Table, other: Table, pairs: list[tuple[str, str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """The first row that shows one, and the columns: a key of one column, or of all that have the same values."""
    of_main, of_other = (cache(partial(_keys, table)) for table in (main, other))
    joint, columns = np.zeros((2, len(main)), np.uint64), dict[str, str]()
    shuffled: list[tuple[int, dict[str, str]]] = []
    for own, column in pairs:
        ours, theirs = of_main(own), of_other(column)
        if ours is None or theirs is None or own in columns or column in columns.values():
            continue
        # In a few rows, the outputs cannot show whether an index that counts from 0 is the file's own.
        is_its_own = (len(main) >= _FEWEST_FOR_ANY_COLUMN or not is_row_index(column)) and _is_its_own(
            main, own, other, column
        )
        if np.array_equal(ours, theirs) or (not is_its_own and _same_values(ours, theirs)):
            if (row := _first_moved(ours, theirs)) is not None:
                yield row, {own: column}
            if np.array_equal(np.sort(ours), np.sort(theirs)):
                # Two models' answers are hardly ever as often each of several values. Two draws of folds are.
                is_varied = own == column and len(np.unique(ours)) > 3 and len(ours) >= 3 * _FEWEST_FOR_ANY_COLUMN
                if is_varied and (ours != theirs).any() and not is_named(REPEAT, own):
                    shuffled.append((int((ours != theirs).argmax()), {own: column}))
                joint, columns = scrambled(joint) + np.array([ours, theirs]), columns | {own: column}
    if len(columns) > 1 and _same_values(*joint) and (row := _first_moved(*joint)) is not None:
        yield row, columns
    yield from shuffled


def _refuse_other_rows(main: Table, other: Table, is_spare: Callable[[str], bool]) -> None:
    """Each file kept the index of the rows that it took. One that only counts them, or made-up ids, show nothing."""
    for column in filter(is_spare, main.names[:LEADING_COLUMNS]):
        if not ((is_row_index(column) or is_id_name(column)) and other.positions(column)):
            continue
        ours, theirs = _keys(main, column), _keys(other, column)
        is_new = is_row_index(column) and counts_rows(main, column)
        if ours is None or theirs is None or is_new or _is_its_own(main, column, other, column):
            continue
        if (row := _first_moved(ours, theirs)) is not None:
            raise other.error(
                row,
                column,
                f"this differs from {main.place(row)}, with which it would be paired, and the files share only some "
                "of these values. They seem to hold different rows. Save the same rows in both, or name this column "
                "alike in each and set `data.id` to it.",
            )


def unmatched_keys(main: Table, other: Table, spare: list[str]) -> list[str]:
    """The other file's first columns that name its rows, unless some column shows the files to be in step."""
    named = (name for name in spare[:LEADING_COLUMNS] if not (is_named(AN_ORIGIN, name) or is_measured(other, name)))
    theirs = ((name, _keys(other, name)) for name in named if not counts_rows(other, name))
    unique = {name: keys for name, keys in theirs if keys is not None and not has_repeats(keys)}
    ours = (_keys(main, name) for name in (main.names[:_MOST_COLUMNS] if unique else ()))
    are_in_step = any(np.array_equal(own, keys) for own in ours if own is not None for keys in unique.values())
    return [] if are_in_step else list(unique)


def refuse_other_order(main: Table, other: Table, claimed: set[str]) -> None:
    """For files that are paired by position."""

    def is_spare(name: str) -> bool:
        return folded(name) not in claimed

    for row, columns in _other_orders(main, other, _pairs(main, other, is_spare)):
        key = "id" if is_row_index(next(iter(columns))) else None
        is_alike = not key and all(folded(own) == folded(column) for own, column in columns.items())
        rename = "" if is_alike else f"Name {'these columns' if len(columns) > 1 else 'it'} alike in each file. "
        raise other.error(
            row,
            next(iter(columns.values())),
            f"this file has the same values here as {main.name} has, but in another order, so their rows do not pair "
            f"by position. {rename}Set `data.id` to {examples([key] if key else columns)}, with values spelt alike, "
            "or to other columns that tell the rows apart.",
        )
    _refuse_other_rows(main, other, is_spare)


def refuse_other_questions(job: Job, main: Table, other: Table) -> None:
    """Every benchmark numbers its questions from 0, so ids that agree prove little."""
    for column in (name for name in main.names if is_named(_THE_QUESTION, name) and not job.wants(folded(name))):
        ours, theirs = (
            _keys(table, column, whole=True) if table.positions(column) else None for table in (main, other)
        )
        if ours is not None and theirs is not None and (ours != theirs).mean() > 0.5:
            row = int((ours != theirs).argmax())
            raise other.error(
                row,
                column,
                f"this differs from {main.place(row)}, with which it is paired, and so do most rows. Models must "
                f"answer the same cases: set `data.id` to {quoted(column)}, or make other benchmarks `test_sets`. If "
                "only the wording differs, list this column under `report.columns`.",
            )
