"""Looks for signs that some rows are not what the config takes them for. `signs.py` has the usual ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, ClassVar, Generic, TypeVar

from evalreport.errors import EvalReportError
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.tables.table import Table
from evalreport.text import folded

T = TypeVar("T")

_MOST_COLUMNS = 200
_IN_A_MODELS_FILE = (
    "`data` and `slices` name columns of the main table, so add this one to it, or give this model a `where` and "
    "`missing: drop`."
)
Observations = Iterable[tuple[Any, str]]  # each with its place
Problems = Iterable[tuple[Any, str]]  # an observation, and what to say at its place


@dataclass(frozen=True)
class Sign(ABC, Generic[T]):
    """Each batch shows something of a subject, such as a column or a run. That adds up, and the sum is judged."""

    in_any_file: ClassVar[bool] = False  # its subjects are spare columns, which a model's own file may have too

    @abstractmethod
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        """Those that are worth a look, going by the first rows."""

    @abstractmethod
    def look(self, job: Job, batch: Batch, subject: str) -> T: ...

    @abstractmethod
    def faults(self, job: Job, subject: str, seen: T, *, is_repeated: bool) -> Iterable[str]:
        """Each with its place. `is_repeated` says that the truth is there several times over."""


@dataclass(frozen=True)
class FirstPlaces:
    places: dict[Any, str]

    def __add__(self, later: "FirstPlaces") -> "FirstPlaces":
        return FirstPlaces(self.places | later.places | self.places)


class SignInValues(Sign[FirstPlaces]):
    """It goes by a few observations alone, such as a column's distinct values."""

    @abstractmethod
    def observe(self, job: Job, batch: Batch, subject: str) -> Observations: ...

    @abstractmethod
    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems: ...

    def look(self, job: Job, batch: Batch, subject: str) -> FirstPlaces:
        return FirstPlaces(dict(self.observe(job, batch, subject)))

    def faults(self, job: Job, subject: str, seen: FirstPlaces, *, is_repeated: bool) -> Iterable[str]:
        problems = self.judge(job, subject, list(seen.places), is_repeated=is_repeated)
        return (f"{seen.places[observation]}: {problem}" for observation, problem in problems)


Marker = tuple[Sign[Any], str]


def spare_headers(job: Job, head: Table) -> list[str]:
    """Of a wide table, those on both sides of its features."""
    names = dict.fromkeys([*head.names[:_MOST_COLUMNS], *head.names[-_MOST_COLUMNS // 4 :]])
    return [name for name in names if not job.wants(folded(name))]


def find_markers(job: Job, heads: list[Table], signs: Sequence[Sign[Any]]) -> list[Marker]:
    """The main table's head comes first."""
    markers = []
    for head in heads:
        spare = [] if job.config.fits or head.is_array else spare_headers(job, head)
        with suppress(EvalReportError):
            head.preload_numbers(spare)  # in one pass over a wide file
        own = (sign for sign in signs if sign.in_any_file or head is heads[0])
        markers += [(sign, subject) for sign in own for subject in sign.subjects(job, head, spare)]
    return list(dict.fromkeys(markers))


def look(job: Job, batch: Batch, markers: list[Marker]) -> dict[Marker, Any]:
    seen, tables = {}, {id(table): table for table in (batch.table, *batch.by_run.values())}.values()
    for sign, subject in markers:
        own = [table for table in tables if table.positions(subject)] if sign.in_any_file else [batch.table]
        with suppress(EvalReportError):  # an unused column never stops a run by its type
            seen[sign, subject] = reduce(add, (sign.look(job, replace(batch, table=table), subject) for table in own))
    return seen


def refuse(job: Job, main: Table, seen: dict[Marker, Any], *, is_repeated: bool) -> None:
    for (sign, subject), own in seen.items():
        for fault in sign.faults(job, subject, own, is_repeated=is_repeated):
            is_elsewhere = sign.in_any_file and not main.positions(subject)
            raise EvalReportError(f"{fault} {_IN_A_MODELS_FILE}" if is_elsewhere else fault)
