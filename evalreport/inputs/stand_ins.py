"""Numbers that stand in for a missing one, in the columns that are scored. `data.na_values` settles each of these."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.markers import Observations, Problems, Sign, SignInValues
from evalreport.metrics.summary import given
from evalreport.tables.table import Table
from evalreport.truth import Array

_FEWEST_ROWS = 20
_FEWEST_COPIED, _MOST_LOOKED_AT = 10, 1000


def _outermost(table: Table, column: str, values: Array, stand_in: object = None) -> Observations:
    if isinstance(stand_in, float) and not 0 <= stand_in < 99:  # the config's own
        values = np.where(values == stand_in, np.nan, values)
    return (((column, value), table.place(row, column)) for value, row in telltales.outermost(values).items())


def _by_column(seen: list[Any]) -> dict[str, list[float]]:
    return {column: [value for own, value in seen if own == column] for column, _ in seen}


def _code_problems(column: str, codes: Sequence[float], others: str) -> Problems:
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
        gives, output = job.gives(subject), batch.sample.outputs[subject]
        columns = {str(gives.score): output.prediction} | {
            column: output.marks[key] for key, column in (gives.scores or {}).items()
        }
        for column, marks in columns.items():
            if marks is not None:
                yield from _outermost(batch.by_run[subject], column, marks, job.config.missing_in(gives))

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        keys = {column: key for key, column in (job.gives(subject).scores or {}).items()}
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
            gives = job.gives(subject)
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


class CodesAmongScores(_OfEachRun):
    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        gives, scores = job.gives(subject), batch.sample.outputs[subject].score
        column = gives.score or gives.logit
        if isinstance(column, str) and scores is not None and scores.ndim == 1:
            yield from _outermost(batch.by_run[subject], column, scores, job.config.missing_in(gives))

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        for column, scores in _by_column(seen).items():
            yield from _code_problems(column, telltales.missing_codes(scores), "scores")


@dataclass(frozen=True)
class _Copies:
    """Of the predictions that equal the truth."""

    counts: Counter[str]
    starts_with_one: bool
    ends_with_one: bool
    place: str

    def __add__(self, later: "_Copies") -> "_Copies":
        joined = Counter(stretches=int(self.ends_with_one and later.starts_with_one))
        return replace(self, counts=self.counts + later.counts - joined, ends_with_one=later.ends_with_one)


class CopiedTruth(Sign[_Copies]):
    """A forecast column in which each series starts with its history, so that a chart shows one line."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return [run.key for run in job.given_runs if job.config.data.na_values is None and run.gives.prediction]

    def look(self, job: Job, batch: Batch, subject: str) -> _Copies:
        truth = batch.sample.truth.values
        errors = np.abs(given(batch.sample.outputs[subject].prediction) - truth)
        is_copy = errors == 0
        is_varied = len(np.unique(truth[is_copy][:_MOST_LOOKED_AT])) >= _FEWEST_COPIED
        kinds = {
            "copies": is_copy,
            "others": ~is_copy,
            "of a new value": is_copy[1:] & (truth[1:] != truth[:-1]) & is_varied,
            "stretches": is_copy > np.append(False, is_copy[:-1]),
            "falls in the error": errors[1:] < errors[:-1],
        }
        counts = Counter({kind: int(np.count_nonzero(rows)) for kind, rows in kinds.items()})
        place = batch.by_run[subject].place(0, str(job.gives(subject).prediction))
        return _Copies(counts, bool(is_copy[0]), bool(is_copy[-1]), place)

    def faults(self, job: Job, subject: str, seen: _Copies, *, is_repeated: bool) -> Iterable[str]:
        copies, others, stretches = (seen.counts[kind] for kind in ("copies", "others", "stretches"))
        are_many = seen.starts_with_one and seen.counts["of a new value"] >= max(_FEWEST_COPIED, (copies + others) / 10)
        # A file that is sorted by error starts with its hits too.
        if are_many and copies >= 8 * stretches and others >= 3 * stretches and seen.counts["falls in the error"]:
            yield (
                f"{seen.place}: {copies:,} predictions from here on are copies of the truth, in long stretches. If "
                "they are the history, remove these rows, or keep the others by `data.where`. `na_values: []` under "
                "`data` keeps them."
            )
