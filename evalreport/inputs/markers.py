"""Looks for signs that some rows are not what the config takes them for. `signs.py` has the signs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evalreport.errors import EvalReportError
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.tables.table import Table
from evalreport.text import folded

_MOST_COLUMNS = 200
Observations = Iterable[tuple[Any, str]]  # each with its place
Problems = Iterable[tuple[Any, str]]  # an observation, and what to say at its place


@dataclass(frozen=True)
class Sign(ABC):
    """Each batch gives a few observations of a subject, such as a column's values. All together are then judged."""

    @abstractmethod
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        """The columns or runs that are worth a look, going by the first rows."""

    @abstractmethod
    def observe(self, job: Job, batch: Batch, subject: str) -> Observations: ...

    @abstractmethod
    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        """`is_repeated` says that the truth is there several times over."""


Marker = tuple[Sign, str]


def find_markers(job: Job, head: Table, signs: Iterable[Sign]) -> list[Marker]:
    spare = [] if job.config.fits else [name for name in head.names[:_MOST_COLUMNS] if not job.wants(folded(name))]
    with suppress(EvalReportError):
        head.preload_numbers(spare)  # in one pass over a wide file
    return [(sign, subject) for sign in signs for subject in sign.subjects(job, head, spare)]


@dataclass(frozen=True)
class Markers:
    """What each subject shows, and where first. Those of batches add up."""

    seen: dict[Marker, dict[Any, str]] = field(default_factory=dict)

    def __add__(self, later: "Markers") -> "Markers":
        both = {marker: own | later.seen.get(marker, {}) | own for marker, own in self.seen.items()}
        return Markers(self.seen | later.seen | both)

    @classmethod
    def of(cls, job: Job, batch: Batch, markers: list[Marker]) -> "Markers":
        seen = {}
        for sign, subject in markers:
            with suppress(EvalReportError):  # an unused column never stops a run by its type
                seen[sign, subject] = dict(sign.observe(job, batch, subject))
        return cls(seen)

    def refuse(self, job: Job, *, is_repeated: bool) -> None:
        for (sign, subject), places in self.seen.items():
            for observation, problem in sign.judge(job, subject, list(places), is_repeated=is_repeated):
                raise EvalReportError(f"{places[observation]}: {problem}")
