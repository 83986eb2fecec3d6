"""Numbers that stand in for a missing one, in the columns that are scored. `data.na_values` settles each of these."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import Faults, Sign
from evalreport.merging import Additive
from evalreport.metrics.summary import given
from evalreport.tables.table import Table
from evalreport.truth import Array

_FEWEST_ROWS = 20
_FEWEST_COPIED, _MOST_LOOKED_AT = 10, 1000


@dataclass(frozen=True)
class _Ends(Additive):
    """The outermost values of a column, with the place of each."""

    places: dict[float, str]
    rows: int

    @classmethod
    def of(cls, table: Table, column: str, values: Array, stand_in: object = None) -> "_Ends":
        if isinstance(stand_in, float) and not 0 <= stand_in < 99:  # the config's own
            values = np.where(values == stand_in, np.nan, values)
        return cls({value: table.place(row, column) for value, row in telltales.outermost(values).items()}, len(values))

    def refusals(self, codes: Sequence[float], others: str) -> Faults:
        for code in codes:
            yield (
                self.places[code],
                f"{code} lies outside the scale of the other {others}, as a code for a failure or a missing value "
                f"does. Add `na_values: {codes}` under `data` and say under `missing` what it counts as, or keep it "
                "with `na_values: []`.",
            )


class _OfEachRun(Sign[dict[str, _Ends]]):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return [run.key for run in job.given_runs if job.config.data.na_values is None]

    def ends(self, job: Job, batch: Batch, columns: dict[Any, Array | None]) -> dict[str, _Ends]:
        table, stand_in = batch.by_run[self.subject], job.config.missing_in(job.gives(self.subject))
        return {
            column: _Ends.of(table, column, values, stand_in)
            for column, values in columns.items()
            if column and values is not None and values.ndim == 1
        }


class CodesAmongMarks(_OfEachRun):
    def look(self, job: Job, batch: Batch) -> dict[str, _Ends]:
        gives, output = job.gives(self.subject), batch.sample.outputs[self.subject]
        others = {column: output.marks[key] for key, column in (gives.scores or {}).items()}
        return self.ends(job, batch, {gives.score: output.prediction} | others)

    def faults(self, job: Job, seen: dict[str, _Ends]) -> Faults:
        keys = {column: key for key, column in (job.gives(self.subject).scores or {}).items()}
        for column, own in seen.items():
            name = f"{column} {job.config.score.name if job.config.score else keys.get(column)}"
            yield from own.refusals(telltales.failure_codes(own.places, name), "marks")


class CodesAmongScores(_OfEachRun):
    def look(self, job: Job, batch: Batch) -> dict[str, _Ends]:
        gives, scores = job.gives(self.subject), batch.sample.outputs[self.subject].score
        column = gives.score or gives.logit
        return self.ends(job, batch, {column: scores}) if isinstance(column, str) else {}

    def faults(self, job: Job, seen: dict[str, _Ends]) -> Faults:
        for own in seen.values():
            yield from own.refusals(telltales.missing_codes(own.places), "scores")


class CodesAmongMeasurements(Sign[dict[str, _Ends]]):
    """Beside a run of nines: a truth of -1 or a prediction of 0, where all else in both columns lies far above."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return job.truth_columns[:1] if job.config.data.na_values is None else []

    def look(self, job: Job, batch: Batch) -> dict[str, _Ends]:
        """By run, and under "" those of the truth."""
        seen = {"": _Ends.of(batch.table, self.subject, batch.sample.truth.values)}
        for run in (run for run in job.given_runs if run.gives.prediction):
            values, stand_in = given(batch.sample.outputs[run.key].prediction), job.config.missing_in(run.gives)
            seen[run.key] = _Ends.of(batch.by_run[run.key], str(run.gives.prediction), values, stand_in)
        return seen

    def faults(self, job: Job, seen: dict[str, _Ends]) -> Faults:
        is_long = seen[""].rows >= _FEWEST_ROWS
        every = [value for own in seen.values() for value in own.places if is_long]
        for run, own in seen.items():
            codes, low_code = telltales.missing_codes(own.places, every), 0 if run else -1
            rest = [*(value for value in own.places if value != low_code), *(seen[""].places if run else ())]
            if is_long and low_code in own.places and rest and min(rest) > max(max(rest) / 5, 5):
                codes.append(low_code)
            yield from own.refusals(codes, "values")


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

    def look(self, job: Job, batch: Batch) -> _Copies:
        truth = batch.sample.truth.values
        errors = np.abs(given(batch.sample.outputs[self.subject].prediction) - truth)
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
        place = batch.by_run[self.subject].place(0, str(job.gives(self.subject).prediction))
        return _Copies(counts, bool(is_copy[0]), bool(is_copy[-1]), place)

    def faults(self, job: Job, seen: _Copies) -> Faults:
        copies, others, stretches = (seen.counts[kind] for kind in ("copies", "others", "stretches"))
        are_many = seen.starts_with_one and seen.counts["of a new value"] >= max(_FEWEST_COPIED, (copies + others) / 10)
        # A file that is sorted by error starts with its hits too.
        if are_many and copies >= 8 * stretches and others >= 3 * stretches and seen.counts["falls in the error"]:
            yield (
                seen.place,
                f"{copies:,} predictions from here on are copies of the truth, in long stretches. If "
                "they are the history, remove these rows, or keep the others by `data.where`. `na_values: []` under "
                "`data` keeps them.",
            )
