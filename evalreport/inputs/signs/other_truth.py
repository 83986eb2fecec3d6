"""Predictions that are in other codes or units than the truth which the config names."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalreport.errors import EvalReportError, quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import Faults, Sign
from evalreport.inputs.telltales import is_named
from evalreport.merging import Additive
from evalreport.metrics.summary import given
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Table
from evalreport.text import words
from evalreport.truth import Array

_FEWEST_ROWS, _MOST_LOOKED_AT = 5, 2000


@dataclass(frozen=True)
class _Misses(Additive):
    sums: Array  # of how far predictions lie from the truth, and from what may be meant in its place
    place: str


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

    def look(self, job: Job, batch: Batch) -> _Misses:
        truths = np.array([self._values(batch.table, column) for column in (job.truth_columns[0], self.subject)])
        runs = [run for run in job.given_runs if isinstance(run.gives.prediction, str)]
        given = (self._values(batch.by_run[run.key], str(run.gives.prediction)) for run in runs)
        sums = [np.nansum(truths != own if self.of_labels else np.abs(truths - own), axis=1) for own in given]
        return _Misses(np.reshape(sums, (-1, 2)), batch.table.place(0, self.subject))

    def faults(self, job: Job, seen: _Misses) -> Faults:
        if (seen.sums[:, 0] > (1.5 if self.of_labels else 3) * seen.sums[:, 1]).any():
            yield (
                seen.place,
                f"this is {quoted(job.truth_columns[0])} in other codes or units, and the predictions "
                "are far closer to it. Name it as `data.truth`, or convert the predictions. If they are meant as they "
                "are, list it under `report.columns`.",
            )


class LogScale(Sign[_Misses]):
    """One of the truth and the prediction is the logarithm of the other."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return [run.key for run in job.given_runs if run.gives.prediction]

    def look(self, job: Job, batch: Batch) -> _Misses:
        step, place = 1 + len(batch.table) // _MOST_LOOKED_AT, str(job.gives(self.subject).prediction)
        pair = np.array(
            [batch.sample.truth.values[::step], given(batch.sample.outputs[self.subject].prediction)[::step]]
        )
        large, small = np.abs(pair.max(axis=0)), pair.min(axis=0)
        misses = [np.abs(np.log1p(large) / np.log(base) - small).sum() for base in (np.e, 10)]
        sums = [len(large), (pair[0] > pair[1]).sum(), large.sum(), small.sum(), *misses]
        return _Misses(np.array(sums), batch.by_run[self.subject].place(0, place))

    def faults(self, job: Job, seen: _Misses) -> Faults:
        rows, too_low, large, small, *misses = seen.sums
        is_one_sided = max(too_low, rows - too_low) > 0.9 * rows
        if rows >= _FEWEST_ROWS and is_one_sided and large > 3 * small and min(misses) < 0.15 * small:
            sides = ["this", "the truth"] if 2 * too_low > rows else ["the truth", "this"]
            yield seen.place, f"{' seems to be the logarithm of '.join(sides)}. Save both on one scale."
