"""Spare columns that say something of their rows. A task lists the signs that apply to it besides `USUAL`."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.markers import FirstPlaces, Observations, Problems, Sign, SignInValues
from evalreport.inputs.positions import OtherOrder
from evalreport.inputs.profile import merged
from evalreport.inputs.telltales import is_named
from evalreport.metrics.summary import given
from evalreport.predictions import model_of
from evalreport.tables.cells import as_text, first_true, is_text
from evalreport.tables.table import Table
from evalreport.truth import Array

_MOST_VALUES = 100
_MOST_CELLS = 1000
_MOST_STATES = 4
_FEWEST_IN_A_REPEAT, _FEWEST_OF_A_MODEL = 20, 3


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
    return f"name {quoted(column)} under `slices` or `report.columns` to keep them all."


class TrainingRows(SignInValues):
    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        folds = [] if job.config.fits else filter(None, [job.config.data.fold])
        for column in [] if job.config.data.split else [*spare, *folds]:
            values = first_values(head, column, texts_only=True)
            is_empty = head.positions(column) and not any(values or first_values(head, column, texts_only=False))
            if is_empty or telltales.may_split(column, values if len(values) <= telltales.MOST_PARTS else []):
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
    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.FAILED if job.truth_columns else telltales.JUDGED, spare)

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        return _first_places(batch.table, subject)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        return ((value, _failed(subject)) for value in telltales.failures(subject, seen))


class FailedState(SignInValues):
    """Each value of a column, the empty one too, with the lowest and the highest mark that a file has beside it."""

    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        told = (one for one in spare if telltales.may_tell_of_failure(one, first_values(head, one, texts_only=False)))
        return [*told, *_named(telltales.A_REASON, spare)]

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        for run in job.given_runs:
            if (table := batch.by_run[run.key]) is batch.table:
                cells, marks = table.coded(subject, checked=False), given(batch.sample.outputs[run.key].prediction)
                is_written = table.coded(str(run.gives.score), checked=False).codes >= 0
                at_zero = np.unique(cells.codes[(marks == 0) & (cells.codes >= _MOST_VALUES)])[: 20 * _MOST_VALUES]
                later = [code for code in at_zero.tolist() if telltales.says_failure(cells.values[code])]
                for code in (*range(-1, min(len(cells.values), _MOST_VALUES)), *later[:_MOST_VALUES]):
                    state = cells.values[code] if code >= 0 else ""
                    if len(rows := np.flatnonzero((cells.codes == code) & is_written)):
                        for row in rows[[marks[rows].argmin(), marks[rows].argmax()]].tolist():
                            yield (state, f"{marks[row]:g}"), table.place(row, subject)

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        failed = telltales.failed_states(subject, seen)
        return ((pair, _failed(subject)) for pair in seen if pair[0] in failed)


class PredictedLabel(SignInValues):
    """For each probability with no labels of its own, its ends beside each label; and the truths that a label meets."""

    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.PREDICTED, spare) if any(run.gives.probability for run in job.given_runs) else []

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        table, truth = batch.table, batch.sample.truth.values
        runs = [run.key for run in job.given_runs if run.gives.probability and not run.gives.prediction]
        cells = table.coded(subject, checked=False)
        yield from [(("long", "", 0), "")] if len(truth) >= telltales.FEWEST_FOR_A_CUT else []
        for code, label in enumerate(cells.values[:3]):
            rows = np.flatnonzero(cells.codes == code)
            place = table.place(int(rows[0]), subject)
            columns = {run: batch.sample.outputs[run].score for run in runs if batch.by_run[run] is table}
            for name, values in {"": truth, **columns}.items():
                yield from (((name, label, float(end(given(values)[rows]))), place) for end in (np.min, np.max))

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        is_long, labels = ("long", "", 0) in seen, list(dict.fromkeys(label for _, label, _ in seen if label))
        is_the_truth = sum(name == "" for name, _, _ in seen) <= 2
        for run in dict.fromkeys(name for name, label, _ in seen if name and label):
            sides = [[end for name, own, end in seen if (name, own) == (run, label)] for label in labels]
            if len(sides) != 2 or not all(sides) or is_the_truth:
                continue
            first, second = ((min(ends), max(ends)) for ends in sides)
            if telltales.is_of_its_label(first, second) or (min(first[0], second[0]) >= 0.5 and not is_long):
                yield (
                    next(one for one in seen if one[0] == run and one[1]),
                    f"the probability of {quoted(model_of(run))} seems to be that of whichever label stands here, and "
                    f"not that of the positive class. Name it under `confidence`, and {quoted(subject)} under "
                    "`prediction`. If this column is no prediction, list it under `report.columns`.",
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


class Mask(SignInValues):
    """Each value of a column such as `mask`, with the ends of the truth beside it, and whether it has several rows."""

    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return _named(telltales.MASK, spare) if len(job.truth_columns) == 1 and not job.case_columns else []

    def observe(self, job: Job, batch: Batch, subject: str) -> Observations:
        cells, truths = batch.table.coded(subject, checked=False), batch.sample.truth.hashes()
        for code, state in enumerate(cells.values[:_MOST_STATES]):
            rows = np.flatnonzero(cells.codes == code)
            place = batch.table.place(int(rows[0]), subject)
            yield from (((state, end), place) for end in (truths[rows].min(), truths[rows].max()))
            yield from [((state, None), place)] if len(rows) > 2 else []

    def judge(self, job: Job, subject: str, seen: list[Any], *, is_repeated: bool) -> Problems:
        ends = Counter(state for state, end in seen if end is not None)
        if len(ends) < _MOST_STATES and max(ends.values(), default=0) > 1:
            problem = (
                "wherever this value stands, the truth is one and the same, as if it only filled the place. Keep the "
                f"other rows by `data.where`, or {_keep_all(subject)}"
            )
            yield from (((state, None), problem) for state, end in seen if end is None and ends[state] == 1)


@dataclass(frozen=True)
class _Blocks:
    """For each value of a column: its rows, and a sum of hashes of their truths. And the place of each."""

    sums: dict[str, Array]
    first: FirstPlaces

    def __add__(self, later: "_Blocks") -> "_Blocks":
        return _Blocks(merged(self.sums, later.sums), self.first + later.first)


class SameTruths(Sign[_Blocks]):
    """Repeats that each drew their own folds have the same truths in other orders, and nothing to pair them by."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        is_settled = job.id_columns or job.config.data.group or job.config.data.time or not job.truth_columns
        return [] if is_settled else _named(telltales.A_WHOLE_REPEAT, spare)

    def look(self, job: Job, batch: Batch, subject: str) -> _Blocks:
        values, codes = batch.table.coded(subject, checked=False)
        sums = np.zeros((len(values) + 1, 2), np.uint64)
        sums[:, 0] = np.bincount(codes % len(sums), minlength=len(sums))
        np.add.at(sums[:, 1], codes, batch.sample.truth.hashes())
        first = FirstPlaces(dict(_first_places(batch.table, subject)))
        return _Blocks(dict(zip(values[:_MOST_VALUES], sums, strict=False)), first)

    def faults(self, job: Job, subject: str, seen: _Blocks, *, is_repeated: bool) -> Iterable[str]:
        sums = np.array(list(seen.sums.values()))
        are_models = is_named(telltales.MODEL, subject)
        fewest = _FEWEST_OF_A_MODEL if are_models else _FEWEST_IN_A_REPEAT
        if len(sums) > 1 and not is_repeated and sums[0, 0] >= fewest and (sums == sums[0]).all():
            way_out = "`data.id`, and give each model its rows by `where`" if are_models else "`data.group`"
            yield (
                f"{list(seen.first.places.values())[1]}: each of these {len(sums):,} values has the same truths, so "
                f"the same cases seem to be there several times. Add a column that names the cases as {way_out}. If "
                f"they are other cases, {_keep_all(subject)}"
            )


USUAL = (FailureFlag(), ModelColumn(), SameTruths(), TrainingRows(), TrainingNames(), Mask(), OtherOrder())
