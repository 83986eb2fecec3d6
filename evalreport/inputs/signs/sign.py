"""What a sign is, and how those of a task are looked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.merging import Additive, merged
from evalreport.tables.cells import as_text, is_text
from evalreport.tables.table import Table
from evalreport.truth import Array

T = TypeVar("T")
Faults = Iterable[tuple[str, str]]  # each a place, and what to say of it

_IN_A_MODELS_FILE = (
    " `data` and `slices` name columns of the main table, so add this one to it, or give this model a `where` and "
    "`missing: drop`."
)


@dataclass(frozen=True)
class Sign(ABC, Generic[T]):
    """Each batch shows something of a subject, such as a column or a run. That is `merged`, and the sum is judged."""

    in_any_file: ClassVar[bool] = False  # its subjects are spare columns, which a model's own file may have too
    subject: str = field(default="", kw_only=True)

    @abstractmethod
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        """Those that are worth a look, going by the first rows."""

    @abstractmethod
    def look(self, job: Job, batch: Batch) -> T: ...

    @abstractmethod
    def faults(self, job: Job, seen: T) -> Faults: ...

    @property
    def or_keep_all(self) -> str:
        return f"name {quoted(self.subject)} under `slices` or `report.columns` to keep them all."


@dataclass(frozen=True)
class Beside(Additive):
    """The rows that have one value in a column: the place of the first, their count, and some quantity in them."""

    place: str
    rows: int
    low: Annotated[float, min]
    high: Annotated[float, max]
    total: float


ByValue = dict[str, Beside]


def by_value(table: Table, column: str, quantity: Array | None = None, most: int = 100) -> ByValue:
    """For the first so many values. That of an empty cell is ""."""
    cells = table.coded(column, checked=False)
    codes, size = np.minimum(cells.codes + 1, most + 1), min(len(cells.values), most) + 2
    rows, low, high = np.bincount(codes, minlength=size), np.full(size, np.inf), np.full(size, -np.inf)
    total = np.zeros(size) if quantity is None else np.bincount(codes, quantity, size)
    for end, rule in () if quantity is None else ((low, np.fmin), (high, np.fmax)):
        rule.at(end, codes, np.asarray(quantity, float))
    return {
        value: Beside(table.place(int((codes == at).argmax()), column), int(rows[at]), low[at], high[at], total[at])
        for at, value in [*enumerate(cells.values[:most], 1), (0, "")]
        if rows[at]
    }


def first_values(head: Table, column: str, *, texts_only: bool) -> list[str]:
    with suppress(EvalReportError, NotImplementedError):  # an unused column never stops a run by its type
        if is_text((cells := head.peek(column)).type) or not (texts_only or head.holds_lists(column)):
            return list(as_text(pc.unique(cells)).drop_null().to_pylist())
    return []


def with_subjects(job: Job, heads: list[Table], signs: Sequence[Sign[Any]]) -> list[Sign[Any]]:
    """The main table's head comes first."""
    watched = []
    for head in heads:
        spare = [] if job.config.fits or head.is_array else job.spare_headers(head)
        with suppress(EvalReportError):
            head.preload_numbers(spare)  # in one pass over a wide file
        own = (sign for sign in signs if sign.in_any_file or head is heads[0])
        watched += [replace(sign, subject=subject) for sign in own for subject in sign.subjects(job, head, spare)]
    return list(dict.fromkeys(watched))


def look_for(job: Job, batch: Batch, signs: list[Sign[Any]]) -> dict[Sign[Any], Any]:
    seen, tables = {}, {id(table): table for table in (batch.table, *batch.by_run.values())}.values()
    for sign in signs:
        own = [table for table in tables if table.positions(sign.subject)] if sign.in_any_file else [batch.table]
        with suppress(EvalReportError):  # an unused column never stops a run by its type
            seen[sign] = reduce(merged, (sign.look(job, replace(batch, table=table)) for table in own))
    return seen


def refuse_signs(job: Job, main: Table, seen: dict[Sign[Any], Any]) -> None:
    for sign, own in seen.items():
        for place, problem in sign.faults(job, own):
            is_elsewhere = sign.in_any_file and not main.positions(sign.subject)
            raise EvalReportError(f"{place}: {problem}{_IN_A_MODELS_FILE if is_elsewhere else ''}")
