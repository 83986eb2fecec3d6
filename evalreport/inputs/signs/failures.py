"""Rows that a spare column marks as no data: the judge failed, or the truth only fills the place."""

from collections.abc import Iterable

import numpy as np

from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import ByValue, Faults, Sign, by_value, first_values
from evalreport.inputs.telltales import those_named
from evalreport.merging import merged
from evalreport.metrics.summary import given
from evalreport.tables.table import Table

_MOST_STATES = 4
_MOST_MESSAGES = 2000


def _failed(sign: Sign[ByValue]) -> str:
    return (
        "this says that something failed. If the judge did, the row's mark is no data: keep the others by "
        f"`data.where`. If the model did, {sign.or_keep_all}"
    )


class FailureFlag(Sign[ByValue]):
    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return those_named(telltales.FAILED if job.truth_columns else telltales.JUDGED, spare)

    def look(self, job: Job, batch: Batch) -> ByValue:
        return by_value(batch.table, self.subject)

    def faults(self, job: Job, seen: ByValue) -> Faults:
        return ((seen[value].place, _failed(self)) for value in telltales.failures(self.subject, [*filter(None, seen)]))


class FailedState(Sign[ByValue]):
    """It goes by the marks that a file has beside each value."""

    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        told = (one for one in spare if telltales.may_tell_of_failure(one, first_values(head, one, texts_only=False)))
        return [*told, *those_named(telltales.A_REASON, spare)]

    def look(self, job: Job, batch: Batch) -> ByValue:
        table, seen = batch.table, ByValue()
        for run in (run for run in job.given_runs if batch.by_run[run.key] is table):
            marks = given(batch.sample.outputs[run.key].prediction)
            rows = np.flatnonzero(table.coded(str(run.gives.score), checked=False).codes >= 0)  # others are stand-ins
            zeros = rows[marks[rows] == 0]
            messages = by_value(table.take(zeros), self.subject, marks[zeros], _MOST_MESSAGES)
            failed = {text: own for text, own in messages.items() if telltales.says_failure(text)}
            seen = merged(seen, failed | by_value(table.take(rows), self.subject, marks[rows]))
        return seen

    def faults(self, job: Job, seen: ByValue) -> Faults:
        pairs = [(state, f"{mark:g}") for state, own in seen.items() for mark in (own.low, own.high)]
        return ((seen[state].place, _failed(self)) for state in telltales.failed_states(self.subject, pairs))


class Mask(Sign[ByValue]):
    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return those_named(telltales.MASK, spare) if len(job.truth_columns) == 1 and not job.case_columns else []

    def look(self, job: Job, batch: Batch) -> ByValue:
        return by_value(batch.table, self.subject, batch.sample.truth.hashes(), _MOST_STATES)

    def faults(self, job: Job, seen: ByValue) -> Faults:
        states = [own for state, own in seen.items() if state]
        if len(states) < _MOST_STATES and any(own.low < own.high for own in states):
            problem = (
                "wherever this value stands, the truth is one and the same, as if it only filled the place. Keep the "
                f"other rows by `data.where`, or {self.or_keep_all}"
            )
            yield from ((own.place, problem) for own in states if own.rows > 2 and own.low == own.high)
