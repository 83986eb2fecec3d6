"""The columns that weak segments are searched in."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalreport.errors import ConfigError, EvalReportError, quoted
from evalreport.inputs.job import Job
from evalreport.inputs.labels import Classes
from evalreport.inputs.slicing import one_spelling
from evalreport.tables.cells import is_numeric
from evalreport.tables.table import Table
from evalreport.text import folded, is_id_name, words
from evalreport.truth import Array

MOST_VALUES = 200  # of text; more are ids or free text
MOST_COLUMNS = 200
_COUNTER_NAME = re.compile(
    r"(.*_)?(no|nr|nbr|num|number|idx|key|code|row|case|sample|record|serial|seqn?|obs|subject|mrn|[a-z]id|accession)"
    r"|rownames||.*(番号?|コード)"
)
_FEWEST_TO_NUMBER = 10
_HEAD_ROWS = 2000


@dataclass(frozen=True)
class SpareColumn:
    """Numbers with NaN where empty, or codes into `labels` with -1."""

    name: str
    values: Array
    labels: list[str] | None


def is_row_index(name: str) -> bool:
    """An unnamed column is a saved row index, which can give the truth away in a sorted file."""
    return not name or name.startswith(("Unnamed: ", "__index_level_", "__evalreport", "..."))


def counts_rows(table: Table, name: str) -> bool:
    with suppress(EvalReportError):
        return bool((np.diff(table.numbers(name)) == 1).all())
    return False


def is_measured(table: Table, name: str) -> bool:
    """Fractions name no case."""
    with suppress(EvalReportError):
        return bool((table.numbers(name) % 1 > 0).any())
    return False


def _read(table: Table, name: str) -> SpareColumn:
    if is_numeric(table.cells(name, numeric=True).type):
        with suppress(EvalReportError):
            if np.count_nonzero(~np.isnan(np.unique((values := table.numbers(name))[:_HEAD_ROWS]))) > 2:
                return SpareColumn(name, values, None)
    head = table.take(np.arange(min(len(table), _HEAD_ROWS)))
    if len(head.coded(name).values) > 2:
        try:
            return SpareColumn(name, table.numbers(name), None)
        except EvalReportError:
            pass
    cells = table.coded(name)
    if len(cells.values) > MOST_VALUES:
        problem = (
            f"{quoted(name)} has {len(cells.values):,} different texts, and a segment column may have {MOST_VALUES}."
        )
        raise ConfigError(("segments",), problem)
    cells = one_spelling(cells)
    return SpareColumn(name, cells.codes.astype(np.int16), cells.values)


def _is_telling(column: SpareColumn) -> bool:
    """Neither an id nor a constant."""
    head = column.values[:_HEAD_ROWS]
    if column.labels is not None:
        return 1 < len(column.labels) + int((column.values < 0).any()) <= max(2, len(column.values) / 5)
    is_counter = len(head) > 2 and (np.abs(np.diff(np.sort(column.values))) == 1).all()
    return not is_counter and not np.isnan(head).all()


def spare_names(table: Table, is_taken: Callable[[str], bool]) -> list[str]:
    def is_spare(name: str) -> bool:
        parents = (name.rsplit(".", count)[0] for count in range(name.count(".") + 1))
        return not (any(map(is_taken, parents)) or is_row_index(name) or is_id_name(name))

    return list(filter(is_spare, dict.fromkeys(table.names)))


def telling_columns(table: Table, names: list[str]) -> list[SpareColumn]:
    """An unused column never stops a run, so one that cannot be read is passed over."""
    found = []
    with suppress(EvalReportError):
        table.preload_numbers(names)
    for name in names:
        try:
            column = _read(table, name)
        except EvalReportError:
            continue
        found += [column] * bool(_is_telling(column))
    return found


def _refuse_too_many(names: list[str]) -> None:
    if len(names) > MOST_COLUMNS:
        raise ConfigError(
            ("segments",), f"{len(names):,} columns pass the limit of {MOST_COLUMNS}. List fewer to search."
        )


def is_id(table: Table, name: str) -> bool:
    """By its name, or because it numbers the rows. Either gives the truth away in a file that is sorted by it."""
    if is_row_index(name) or (is_id_name(name) and 2 * len(table.coded(name).values) > len(table)):
        return True
    with suppress(EvalReportError):
        values = table.numbers(name)
        is_numbering = len(table) > _FEWEST_TO_NUMBER and (np.diff(values) > 0).all() and not (values % 1).any()
        return bool(is_numbering and _COUNTER_NAME.fullmatch(words(name)))
    return False


def read_spare_columns(job: Job, table: Table, classes: Classes) -> list[SpareColumn]:
    if isinstance(listed := job.config.segments, list):
        _refuse_too_many(listed)
        return [_read(table, name) for name in dict.fromkeys(listed)]
    taken = job.outputs_and_roles(table, classes)
    names = spare_names(table, lambda name: folded(name) in taken)
    _refuse_too_many(names)
    return telling_columns(table, names)
