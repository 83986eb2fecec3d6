"""Zeros in cells that were never filled in. Their rows look like any others in the column that they are set against."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs import moments
from evalreport.inputs.signs.sign import Faults, Sign
from evalreport.merging import Additive
from evalreport.metrics.summary import given
from evalreport.tables.table import Table
from evalreport.truth import Array

_FEWEST_ROWS = 5
_MOST_LOOKED_AT = 10_000
_LIKE_THE_REST = 0.6  # of their mean
_KEEP = "If the zeros are real, add `na_values: []` under `data`."


@dataclass(frozen=True)
class _Zeros(Additive):
    """The rows at which a column is 0, and the others."""

    count: int
    total: float  # of the other column in these rows
    elsewhere: Array  # the `moments.products` of both columns
    place: str  # of the first 0
    near_zero: int  # the rows whose truth shows that 0 is a value like any other

    @classmethod
    def of(cls, table: Table, column: str, own: Array, other: Array, near_zero: Array) -> "_Zeros":
        rows = np.flatnonzero(own == 0)
        step = 1 if len(rows) else max(1, len(own) // _MOST_LOOKED_AT)  # most files have no 0, and are quickly done
        kept = np.flatnonzero(own[::step]) * step
        elsewhere = moments.products(own[kept], other[kept]) * (len(own) - len(rows)) / max(len(kept), 1)
        place = table.place(int(rows[0]), column) if len(rows) else ""
        return cls(len(rows), float(other[rows].sum(dtype=float)), elsewhere, place, int(np.count_nonzero(near_zero)))

    @property
    def others(self) -> float:
        return float(self.elsewhere[0, 0])

    @property
    def say_nothing(self) -> bool:
        if not self.count or self.others < _FEWEST_ROWS:
            return False
        return bool(self.total / self.count >= _LIKE_THE_REST * self.elsewhere[0, 2] / self.others > 0)


def _single_output(job: Job, batch: Batch, run: str) -> tuple[str, Array]:
    output, gives = batch.sample.outputs[run], job.gives(run)
    values = output.prediction if output.score is None else output.score
    return str(gives.columns[gives.score_key or "prediction"]), given(values)


def _runs_of_one_column(job: Job, kinds: tuple[str, ...]) -> list[str]:
    """None where `na_values` has settled what stands for no value."""
    return [
        run.key
        for run in job.given_runs
        if job.config.data.na_values is None and (*run.place, run.gives.score_key or "prediction") in run.columns
        if (run.gives.score_key or "prediction") in kinds and not isinstance(job.config.missing_in(run.gives), float)
    ]


@dataclass(frozen=True)
class UnfilledOutputs(Sign[_Zeros]):
    """As when `np.zeros` was to take each fold's predictions, and some folds never ran."""

    kinds: tuple[str, ...]

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        """A forecast has no folds, and is 0 for what is new or was sold out."""
        return [] if job.config.data.time else _runs_of_one_column(job, self.kinds)

    def look(self, job: Job, batch: Batch) -> _Zeros:
        (column, values), truth = _single_output(job, batch, self.subject), batch.sample.truth.values
        near_zero = truth <= 0 if truth.dtype.kind == "f" else truth[:0]
        return _Zeros.of(batch.by_run[self.subject], column, values, truth, near_zero)

    def faults(self, job: Job, seen: _Zeros) -> Faults:
        """No output of a weak model says much of the truth, 0 or not."""
        are_many = (
            seen.count >= max(_FEWEST_ROWS, seen.others / 24) and seen.total > 1 and 20 * seen.near_zero < seen.others
        )
        if are_many and seen.say_nothing and moments.correlation(seen.elsewhere) > max(0.3, 2.5 / seen.others**0.5):
            yield (
                seen.place,
                f"{seen.count:,} predictions are exactly 0, though their truth is like that of the "
                f"other rows, as when a fold was never predicted. Empty these cells, or remove their rows. {_KEEP}",
            )


@dataclass(frozen=True)
class _LateZeros:
    """Times are the config's, or else the rows' places in the file."""

    by_run: list[_Zeros]
    first_zero: float
    last_value: float
    ever_rises: bool  # else the file is sorted by its truth
    rows: int  # by which a later batch's places move

    def __add__(self, later: "_LateZeros") -> "_LateZeros":
        return replace(
            self,
            by_run=[ours + theirs for ours, theirs in zip(self.by_run, later.by_run, strict=True)],
            first_zero=min(self.first_zero, later.first_zero + self.rows),
            last_value=max(self.last_value, later.last_value + self.rows),
            ever_rises=self.ever_rises or later.ever_rises,
            rows=self.rows + later.rows,
        )


class UnfilledTruth(Sign[_LateZeros]):
    """As when a sheet has 0 for the actuals of months that are yet to come."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return job.truth_columns if _runs_of_one_column(job, ("prediction",)) else []

    def look(self, job: Job, batch: Batch) -> _LateZeros:
        truth = batch.sample.truth.values
        is_zero = truth == 0
        near_zero = (truth <= 1) & ~is_zero  # a count may fall from 1 to 0
        by_run = [
            _Zeros.of(batch.table, self.subject, truth, _single_output(job, batch, run)[1], near_zero)
            for run in _runs_of_one_column(job, ("prediction",))
        ]
        times = np.arange(len(truth), dtype=float) if batch.times is None else batch.times
        ends = times.min(where=is_zero, initial=np.inf), times.max(where=~is_zero, initial=-np.inf)
        return _LateZeros(by_run, *ends, bool((truth[1:] > truth[:-1]).any()), len(truth) if batch.times is None else 0)

    def faults(self, job: Job, seen: _LateZeros) -> Faults:
        zeros = seen.by_run[0]
        are_last = seen.ever_rises and seen.last_value < seen.first_zero and 1 < zeros.count <= zeros.others
        if are_last and not zeros.near_zero and all(own.say_nothing for own in seen.by_run):
            yield (
                zeros.place,
                f"the truth is 0 from here to the end ({zeros.count:,} rows) and never before, "
                "though the predictions go on, as when it is not yet known. Remove these rows, or add "
                f"`na_values: [0]` and `missing: drop` under `data`. {_KEEP}",
            )
