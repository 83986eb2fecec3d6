"""Finds the column that the models really predict, where the config names the truth in other codes or units."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalreport.errors import EvalReportError, quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.markers import Sign
from evalreport.inputs.telltales import is_named
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Table
from evalreport.text import words
from evalreport.truth import Array


@dataclass(frozen=True)
class _Misses:
    sums: Array  # runs × (from the truth, from the spare column)
    place: str

    def __add__(self, later: "_Misses") -> "_Misses":
        return _Misses(self.sums + later.sums, self.place)


def _labels(table: Table, column: str) -> Array:
    cells = table.coded(column, checked=False)
    return cells.mapped([hash(likeness(value)) for value in cells.values], 0, np.int64)  # compared in this process only


@dataclass(frozen=True)
class OtherTruth(Sign[_Misses]):
    """Such as Spark's `indexedLabel` beside `label`, or `log_y` beside `y`."""

    of_labels: bool

    def _values(self, table: Table, column: str) -> Array:
        return _labels(table, column) if self.of_labels else table.numbers(column)

    def _pairs_off(self, head: Table, truth: str, column: str) -> bool:
        with suppress(EvalReportError):
            true, other = self._values(head, truth), self._values(head, column)
            if self.of_labels:
                return len(np.unique(true)) == len(np.unique(other)) == np.unique([true, other], axis=1).shape[1]
            return bool((np.diff(other[np.lexsort((other, true))]) >= 0).all())
        return False

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        truth = job.truth_columns[0]
        like_it = f"{telltales.RECODED}|(.+_)?{re.escape(words(truth))}(_.+)?"
        named = (one for one in spare if is_named(like_it, one) and not is_named(".*(pred|hat|forecast).*", one))
        return [one for one in named if not job.truth_columns[1:] and self._pairs_off(head, truth, one)]

    def look(self, job: Job, batch: Batch, subject: str) -> _Misses:
        truths = np.array([self._values(batch.table, column) for column in (job.truth_columns[0], subject)])
        runs = [run for run in job.given_runs if isinstance(run.gives.prediction, str)]
        given = (self._values(batch.by_run[run.key], str(run.gives.prediction)) for run in runs)
        sums = [np.nansum(truths != own if self.of_labels else np.abs(truths - own), axis=1) for own in given]
        return _Misses(np.reshape(sums, (-1, 2)), batch.table.place(0, subject))

    def faults(self, job: Job, subject: str, seen: _Misses, *, is_repeated: bool) -> Iterable[str]:
        if (seen.sums[:, 0] > (1.5 if self.of_labels else 3) * seen.sums[:, 1]).any():
            yield (
                f"{seen.place}: this is {quoted(job.truth_columns[0])} in other codes or units, and the predictions "
                "are far closer to it. Name it as `data.truth`, or convert the predictions. If they are meant as they "
                "are, list it under `report.columns`."
            )
