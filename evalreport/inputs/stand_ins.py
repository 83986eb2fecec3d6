"""Numbers that stand in for a missing one, in the columns that are scored. `data.na_values` settles each of these."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job, Run
from evalreport.inputs.markers import Observations, Problems, SignInValues
from evalreport.tables.table import Table
from evalreport.truth import Array

_FEWEST_ROWS = 20
_FEWEST_COPIED = 10


def _run(job: Job, key: str) -> Run:
    return next(run for run in job.runs if run.key == key)


def _outermost(table: Table, column: str, values: Array, stand_in: object = None) -> Observations:
    if isinstance(stand_in, float) and not 0 <= stand_in < 99:  # the config's own
        values = np.where(values == stand_in, np.nan, values)
    return (((column, value), table.place(row, column)) for value, row in telltales.outermost(values).items())


def _by_column(seen: list[Any]) -> dict[str, list[float]]:
    return {column: [value for own, value in seen if own == column] for column, _ in seen}


def _code_problems(column: str, codes: list[int], others: str) -> Problems:
    for code in codes:
        yield (
            (column, code),
            f"{code} lies outside the scale of the other {others}, as a code for a failure or a missing value does. "
            f"Add `na_values: {codes}` under `data` and say under `missing` what it counts as, or keep it with "
            "`na_values: []`.",
        )


class _OfEachRun(SignInValues):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return [run.key for run in job.given_runs if job.config.data.na_values is None]


class CodesAmongMarks(_OfEachRun):
    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        gives, output = _run(job, subject).gives, batch.sample.outputs[subject]
        columns = {str(gives.score): output.prediction} | {
            column: output.marks[key] for key, column in (gives.scores or {}).items()
        }
        for column, marks in columns.items():
            if marks is not None:
                yield from _outermost(batch.by_run[subject], column, marks, job.config.missing_in(gives))

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        keys = {column: key for key, column in (_run(job, subject).gives.scores or {}).items()}
        for column, marks in _by_column(seen).items():
            name = f"{column} {job.config.score.name if job.config.score else keys.get(column)}"
            yield from _code_problems(column, telltales.failure_codes(marks, name), "marks")


class CodesAmongMeasurements(_OfEachRun):
    """Beside a run of nines: a truth of -1 or a prediction of 0, where all else in both columns lies far above."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return ["", *super().subjects(job, head, spare)] if job.config.data.na_values is None else []

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        yield from _outermost(batch.table, job.truth_columns[0], batch.sample.truth.values)
        if subject and (values := batch.sample.outputs[subject].prediction) is not None:
            gives = _run(job, subject).gives
            if isinstance(gives.prediction, str):
                yield from _outermost(batch.by_run[subject], gives.prediction, values, job.config.missing_in(gives))
        yield from [(("", 0.0), "")] if len(batch.table) >= _FEWEST_ROWS else []

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        by_column = _by_column(seen)
        is_long = by_column.pop("", None)
        for column, values in list(by_column.items())[-1:]:  # the truth, or else this run's own
            codes, low_code = telltales.missing_codes(values), 0 if subject and len(by_column) > 1 else -1
            rest = [value for own, value in seen if own and (own, value) != (column, low_code)]
            if is_long and low_code in values and rest and min(rest) > max(max(rest) / 5, 5):
                codes.append(low_code)
            yield from _code_problems(column, codes, "values")


class CopiedTruth(_OfEachRun):
    """A forecast column that starts with the history, so that a chart shows one line."""

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        if (values := batch.sample.outputs[subject].prediction) is not None:
            is_copy, table = values == batch.sample.truth.values, batch.by_run[subject]
            end = int(is_copy.argmin())
            are_enough = min(len(np.unique(values[:end])), len(values) - end) >= _FEWEST_COPIED
            if are_enough and is_copy[end:].mean() < 0.1 < end / len(values):
                yield end, table.place(0, str(_run(job, subject).gives.prediction))

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        for count in seen:
            yield (
                count,
                f"{count:,} predictions from here on are copies of the truth, and hardly any later one is. If they "
                "are the history, remove these rows, or keep the others by `data.where`. `na_values: []` under `data` "
                "keeps them.",
            )
