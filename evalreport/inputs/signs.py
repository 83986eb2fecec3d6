"""Spare columns that say something of their rows. A task lists the signs that apply to it besides `USUAL`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.markers import Observations, Problems, SignInValues
from evalreport.inputs.spare_columns import is_row_index
from evalreport.inputs.telltales import is_named
from evalreport.metrics.summary import given
from evalreport.tables.cells import as_text, first_true, is_text
from evalreport.tables.stray_rows import LEADING_COLUMNS
from evalreport.tables.table import Table
from evalreport.text import is_id_name

_MOST_VALUES = 100
_MOST_CELLS = 1000
_FEWEST_TO_PAIR = 8


def _named(pattern: str, spare: list[str]) -> list[str]:
    return [column for column in spare if is_named(pattern, column)]


def first_values(head: Table, column: str, *, texts_only: bool) -> list[str]:
    with suppress(EvalReportError, NotImplementedError):  # an unused column never stops a run by its type
        if is_text((cells := head.peek(column)).type) or not (texts_only or head.holds_lists(column)):
            return list(as_text(pc.unique(cells)).drop_null().to_pylist())
    return []


def _first_places(table: Table, column: str, *, with_empty: bool = False) -> Observations:
    if table.positions(column):
        cells = table.coded(column, checked=False)
        yield from ((value, table.place(cells.first_row(value), column)) for value in cells.values[:_MOST_VALUES])
        if with_empty and cells.codes.min(initial=0) < 0:
            yield "", table.place(int(cells.codes.argmin()), column)


def _keep_all(column: str) -> str:
    return f"name {quoted(column)} under `slices` to keep them all."


class TrainingRows(SignInValues):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        folds = [] if job.config.fits else filter(None, [job.config.data.fold])
        for column in [] if job.config.data.split else [*spare, *folds]:
            values = first_values(head, column, texts_only=True)
            if telltales.may_split(column, values if len(values) <= telltales.MOST_PARTS else []):
                yield column

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        return _first_places(batch.table, subject, with_empty=True)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        if side := telltales.lone_side(subject, seen):
            kept = '""' if side == "train" else max(seen)
            yield (
                max(seen),
                f"this seems to mark the {'training' if side == 'train' else 'test'} rows, and the other cells are "
                f"empty. Keep the test rows by `where: {{{subject}: {kept}}}` under `data`, or {_keep_all(subject)}",
            )
        seen = list(filter(None, seen))
        sides = set(telltales.split_sides(subject, seen).values())
        is_sure = sides - {"train", None} or len(seen) == 2 or telltales.may_split(subject, [])
        is_held_out = sides == {"test", None} and telltales.may_split(subject, [])
        if sides == {None} or is_held_out or ("train" in sides and is_sure):
            yield (
                seen[0],
                f"this column seems to tell training rows from test rows ({examples(seen)}), which would be "
                f"measured together. Name it as `data.split`, as in {{column: {subject}, train: …, test: …}}, keep "
                f"some rows by `data.where`, or {_keep_all(subject)}",
            )


class TrainingNames(SignInValues):
    """Ids such as train_17, paths such as data/test/5.png, or the names of the files, whose subject is ""."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        data = job.config.data
        if data.split or data.fold or job.config.fits or any(is_named(telltales.PART, one) for one in data.filters):
            return  # the rows were divided anew
        yield from [""] if head.places.parts and not (data.filters or job.config.slicings) else []
        for column in (*spare, *(column for column in job.id_columns if column not in job.config.report.columns)):
            values = first_values(head, column, texts_only=True)
            if len(values) > telltales.MOST_PARTS and all(map(telltales.side_within, values)):
                yield column

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        if not subject:
            return [(telltales.side_within(part.short_name), part.name) for part in batch.table.places.parts]
        texts = batch.table.texts(subject)
        found = {side: pc.match_substring_regex(texts, pattern) for side, pattern in telltales.WITHIN.items()}
        rows = {
            side: first_true(pc.and_not(found[side], found[other]))
            for side, other in zip(found, reversed(found), strict=True)
        }
        return [(side, batch.table.place(row, subject)) for side, row in rows.items() if row is not None]

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        if {"train", "test"} <= set(seen):
            way = f"List {quoted(subject)} under `report.columns`" if subject else "Rename the files"
            yield (
                "train",
                "this name is of training rows, and others are of test rows, which would be measured together. Keep "
                f"the test rows, or add a column that tells them apart and name it as `data.split`. {way} if all are "
                "test rows.",
            )


class ModelColumn(SignInValues):
    """A truth that is there several times shows the same cases. Marks with no id leave only the name to go by."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.MODEL if job.truth_columns else f"{telltales.MODEL}|{telltales.SURELY_A_MODEL}", spare)

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        return _first_places(batch.table, subject)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        is_sure = not (job.truth_columns or job.id_columns) and is_named(telltales.SURELY_A_MODEL, subject)
        for value in seen[1:] if is_repeated or is_sure else []:
            yield (
                value,
                "this is a row of another model, and all would be measured as one. Give each model its rows by "
                f"`where: {{{subject}: …}}`, and name the cases by `data.id`. If these are one model's rows, name "
                f"{quoted(subject)} under `slices`.",
            )


def _failed(column: str) -> str:
    return (
        "this says that something failed. If the judge did, the row's mark is no data: keep the others by "
        f"`data.where`. If the model did, {_keep_all(column)}"
    )


class FailureFlag(SignInValues):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.FAILED if job.truth_columns else telltales.JUDGED, spare)

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        tables = {id(own): own for own in (*batch.by_run.values(), batch.table)}
        return (pair for own in tables.values() for pair in _first_places(own, subject))

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        return ((value, _failed(subject)) for value in telltales.failures(subject, seen))


class FailedState(SignInValues):
    """Each value of a column, the empty one too, with the lowest and the highest mark that a file has beside it."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return (one for one in spare if telltales.may_tell_of_failure(one, first_values(head, one, texts_only=False)))

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        for run in job.given_runs:
            if (table := batch.by_run[run.key]).positions(subject):
                cells, marks = table.coded(subject, checked=False), given(batch.sample.outputs[run.key].prediction)
                is_written = table.coded(str(run.gives.score), checked=False).codes >= 0
                for code, state in enumerate(["", *cells.values[:_MOST_VALUES]], -1):
                    if len(rows := np.flatnonzero((cells.codes == code) & is_written)):
                        for row in rows[[marks[rows].argmin(), marks[rows].argmax()]].tolist():
                            yield (state, f"{marks[row]:g}"), table.place(row, subject)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        failed = telltales.failed_states(subject, seen)
        return ((pair, _failed(subject)) for pair in seen if pair[0] in failed)


class PredictedLabel(SignInValues):
    """Whether a probability with no labels of its own is ever low, and else the labels and truths that meet."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.PREDICTED, spare)

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        table, truth, outputs = batch.table, batch.sample.truth.values, batch.sample.outputs
        runs = [run for run in job.given_runs if run.gives.probability and not run.gives.prediction]
        lowest = [given(outputs[run.key].score).min() for run in runs if batch.by_run[run.key] is table]
        if max(lowest, default=0) < 0.5 or len((cells := table.coded(subject, checked=False)).values) > 2:
            yield "low", ""
            return
        for scores in (given(outputs[run.key].score) for run in runs if len(truth) >= telltales.FEWEST_FOR_A_CUT):
            if np.count_nonzero(np.diff(cells.codes[np.argsort(scores)])) == 1:  # the labels of a high threshold
                yield "low", ""
        for code, value in enumerate(cells.values):
            for side in np.unique(truth[cells.codes == code]).tolist():
                yield (value, side), table.place(cells.first_row(value), subject)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        if len(seen) > 2 and "low" not in seen:
            yield (
                seen[0],
                "every probability is at least 0.5, whichever label stands here, so it is not that of the positive "
                f"class. Name it under `confidence`, and {quoted(subject)} under `prediction`. If this column is no "
                "prediction, list it under `report.columns`.",
            )


class DelayedEntry(SignInValues):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.ENTRY, spare)

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        entries, times = batch.table.numbers(subject), batch.table.numbers(job.truth_columns[0])
        kinds = {"late": (entries > 0) & (entries <= times), "unrelated": (entries < 0) | (entries > times)}
        return ((kind, batch.table.place(int(rows.argmax()), subject)) for kind, rows in kinds.items() if rows.any())

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        if seen == ["late"]:
            yield (
                "late",
                "this lies before the time in every row, as a delayed entry does. That is not supported, since every "
                "case counts as at risk from time 0. Save times that count from each case's entry, without this "
                "column. If it means something else, list it under `report.columns`.",
            )


class TableOfCounts(SignInValues):
    """Rows that are the cells of a confusion matrix, with whole numbers beside them."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        is_settled = job.config.data.count or job.config.data.weight or job.id_columns
        return [] if is_settled else _named(telltales.COUNT_IN_A_TABLE, spare)

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        outputs = batch.sample.outputs.values()
        if not 4 <= len(batch.table) <= _MOST_CELLS or any(own.score is not None for own in outputs):
            return [(False, "")]
        labels = np.column_stack([batch.sample.truth.values, *(given(own.prediction) for own in outputs)])
        counts = batch.table.numbers(subject)
        is_crossed = len(np.unique(labels, axis=0)) == len(labels) > len(np.unique(labels[:, 0]))
        are_counts = (counts % 1 == 0).all() and counts.min() >= 0 and counts.max() > 1
        return [(bool(is_crossed and are_counts), batch.table.place(0, subject))]

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        if seen == [True]:
            yield (
                True,
                "each combination of labels has one row, and this column seems to count its cases. Write "
                f"`count: {subject}` under `data`, or name a column of ids as `data.id` if each row is one case.",
            )


class UnsortedIndex(SignInValues):
    """Of two files that pair by position, one has an index, and in its order the outputs suit the truth far better."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        is_by_position = len(job.truth_columns) == 1 and not job.id_columns
        return [run.key for run in job.given_runs if is_by_position and run.gives.path]

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        output, truth, own = batch.sample.outputs[subject], batch.sample.truth.values, batch.by_run[subject]
        values = output.score if output.score is not None and output.score.ndim == 1 else output.prediction
        if own is batch.table or values is None or max(values.ndim, truth.ndim) > 1 or len(truth) < _FEWEST_TO_PAIR:
            return
        for table, moved, still in ((own, values, truth), (batch.table, truth, values)):
            for column in (name for name in table.names[:LEADING_COLUMNS] if is_row_index(name) or is_id_name(name)):
                with suppress(EvalReportError):
                    paired = (moved, moved[np.argsort(table.numbers(column), kind="stable")])
                    as_it_is, in_order = (np.corrcoef(one, still)[0, 1] for one in paired)
                    if in_order > max(2 * abs(as_it_is), min(0.85, 4 / len(truth) ** 0.5)):
                        yield column, table.place(0, column)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        problem = (
            "sorted by this column, the rows suit the other file far better than they do by position. Sort the file "
            "by it, or give both files this column and name it as `data.id`."
        )
        return ((column, problem) for column in seen)


USUAL = (FailureFlag(), ModelColumn(), TrainingRows(), TrainingNames(), UnsortedIndex())
