"""Whether the outputs show that two files, paired by position, are in different orders. `pairing.py` goes by keys."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.pairing import unmatched_keys
from evalreport.inputs.signs import moments
from evalreport.inputs.signs.sign import Faults, Sign
from evalreport.inputs.spare_columns import is_row_index
from evalreport.tables.stray_rows import LEADING_COLUMNS
from evalreport.tables.table import Table
from evalreport.text import is_id_name
from evalreport.truth import Array

_FEWEST_ROWS = 8
_BY_CHANCE = 2.5  # standard errors of a correlation


@dataclass(frozen=True)
class _Agreement(moments.Agreement):
    """`place` is that of a key in the model's file which the truth's file lacks."""

    index: str = ""  # the place of one in whose order the files agree far better


def _agreement(first: Array, second: Array) -> Array:
    are_labels = first.dtype.kind == second.dtype.kind == "i"
    return moments.of_labels(first, second) if are_labels else moments.products(first, second)


def _better_order(job: Job, table: Table, own: Array, other: Array, as_it_is: float) -> str:
    for column in job.spare_headers(table)[:LEADING_COLUMNS] if len(own) >= _FEWEST_ROWS else ():
        with suppress(EvalReportError):
            if is_row_index(column) or is_id_name(column):
                in_order = moments.correlation(_agreement(own[np.argsort(table.numbers(column), kind="stable")], other))
                if in_order > max(2 * abs(as_it_is), min(0.85, 4 / len(own) ** 0.5)):
                    return table.place(0, column)
    return ""


class OtherOrder(Sign[_Agreement]):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        is_by_position = len(job.truth_columns) == 1 and not job.id_columns
        return [run.key for run in job.given_runs if is_by_position and run.gives.path]

    def look(self, job: Job, batch: Batch) -> _Agreement:
        output, truth, own = batch.sample.outputs[self.subject], batch.sample.truth.values, batch.by_run[self.subject]
        values = output.score if output.score is not None and output.score.ndim == 1 else output.prediction
        if own is batch.table or values is None or max(values.ndim, truth.ndim) > 1:
            return _Agreement()
        as_it_is = moments.correlation(products := _agreement(values, truth))
        if as_it_is > min(0.5, 2 * _BY_CHANCE / len(truth) ** 0.5):
            return _Agreement(products)
        # A copy of the truth has been checked against it, row by row.
        keys = [] if own.positions(job.truth_columns[0]) else unmatched_keys(batch.table, own, job.spare_headers(own))
        index = _better_order(job, own, values, truth, as_it_is)
        index = index or _better_order(job, batch.table, truth, values, as_it_is)
        return _Agreement(products, own.place(0, keys[0]) if keys else "", index)

    def faults(self, job: Job, seen: _Agreement) -> Faults:
        way_out = "Give both files this column, spelt alike, and name it as `data.id`."
        if seen.index:
            yield seen.index, f"sorted by this column, the rows suit the other file far better. {way_out}"
        if seen.place and (rows := seen.products[0, 0]) >= _FEWEST_ROWS:
            reach = _BY_CHANCE / rows**0.5
            if -reach < moments.correlation(seen.products) < min(reach, 0.3):
                yield (
                    seen.place,
                    f"this seems to name the rows, but the truth's file has no such names, and paired by "
                    f"position the outputs follow the truth no better than chance. {way_out} If the rows are in the "
                    "same order, list it under `report.columns`.",
                )
