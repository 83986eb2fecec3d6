"""Tables in which a row is not one case: it is one of several models' or repeats', or it counts cases."""

from collections.abc import Iterable

import numpy as np

from evalreport.errors import quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import ByValue, Faults, Sign, by_value
from evalreport.inputs.telltales import is_named, those_named
from evalreport.metrics.summary import given
from evalreport.tables.table import Table

_MOST_CELLS = 1000
_FEWEST_IN_A_REPEAT, _FEWEST_OF_A_MODEL = 20, 3


class Blocks(Sign[ByValue]):
    """Models, or repeats that each drew their own folds, have the same truths. Marks leave only the name to go by."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        names = [telltales.MODEL, telltales.A_WHOLE_REPEAT if job.truth_columns else telltales.SURELY_A_MODEL]
        return those_named("|".join(names), spare)

    def look(self, job: Job, batch: Batch) -> ByValue:
        short_hashes = batch.sample.truth.hashes() >> np.uint64(44)  # so that their sums are exact
        return by_value(batch.table, self.subject, short_hashes)

    def faults(self, job: Job, seen: ByValue) -> Faults:
        data, blocks = job.config.data, [own for value, own in seen.items() if value]
        if not blocks[1:]:
            return
        are_models = is_named(telltales.MODEL, self.subject) or not job.truth_columns
        is_sure = not (job.truth_columns or job.id_columns) and is_named(telltales.SURELY_A_MODEL, self.subject)
        if is_sure or (are_models and job.truth_repeats):
            yield (
                blocks[1].place,
                "this is a row of another model, and all would be measured as one. Give each model its rows by "
                f"`where: {{{self.subject}: …}}`, and name the cases by `data.id`. If these are one model's rows, name "
                f"{quoted(self.subject)} under `slices`.",
            )
        is_settled = job.id_columns or data.group or data.time or job.truth_repeats or not job.truth_columns
        are_alike = len({(own.rows, own.total) for own in blocks}) == 1
        if (
            are_alike
            and blocks[0].rows >= (_FEWEST_OF_A_MODEL if are_models else _FEWEST_IN_A_REPEAT)
            and not is_settled
        ):
            way_out = "`data.id`, and give each model its rows by `where`" if are_models else "`data.group`"
            yield (
                blocks[1].place,
                f"each of these {len(blocks):,} values has the same truths, so the same cases seem to be there several "
                f"times. Add a column that names the cases as {way_out}. If they are other cases, {self.or_keep_all}",
            )


class TableOfCounts(Sign[dict[bool, str]]):
    """Rows that are the cells of a confusion matrix, with whole numbers beside them."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        is_settled = job.config.data.count or job.config.data.weight or job.id_columns
        return [] if is_settled else those_named(telltales.COUNT_IN_A_TABLE, spare)

    def look(self, job: Job, batch: Batch) -> dict[bool, str]:
        """Whether the batch is such a table, and its place."""
        outputs = batch.sample.outputs.values()
        if not 4 <= len(batch.table) <= _MOST_CELLS or any(own.score is not None for own in outputs):
            return {False: ""}
        labels = np.column_stack([batch.sample.truth.values, *(given(own.prediction) for own in outputs)])
        counts = batch.table.numbers(self.subject)
        is_crossed = len(np.unique(labels, axis=0)) == len(labels) > len(np.unique(labels[:, 0]))
        are_counts = (counts % 1 == 0).all() and counts.min() >= 0 and counts.max() > 1
        return {bool(is_crossed and are_counts): batch.table.place(0, self.subject)}

    def faults(self, job: Job, seen: dict[bool, str]) -> Faults:
        if False not in seen:
            yield (
                seen[True],
                "each combination of labels has one row, and this column seems to count its cases. Write "
                f"`count: {self.subject}` under `data`, or name a column of ids as `data.id` if each row is one case.",
            )
