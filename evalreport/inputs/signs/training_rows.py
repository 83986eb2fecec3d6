"""Rows that a model was trained on, among those that it is tested on."""

from collections.abc import Iterable

import pyarrow.compute as pc

from evalreport.errors import examples, quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import ByValue, Faults, Sign, by_value, first_values
from evalreport.inputs.telltales import those_named
from evalreport.tables.cells import first_true
from evalreport.tables.table import Table


class TrainingRows(Sign[ByValue]):
    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        folds = [] if job.config.fits else filter(None, [job.config.data.fold])
        for column in [] if job.config.data.split else [*spare, *folds]:
            values = first_values(head, column, texts_only=True)
            is_empty = head.positions(column) and not any(values or first_values(head, column, texts_only=False))
            if is_empty or telltales.may_split(column, values if len(values) <= telltales.MOST_PARTS else []):
                yield column

    def look(self, job: Job, batch: Batch) -> ByValue:
        return by_value(batch.table, self.subject)

    def faults(self, job: Job, seen: ByValue) -> Faults:
        column, values = self.subject, list(filter(None, seen))
        if side := telltales.lone_side(column, seen):
            kept = '""' if side == "train" else values[0]
            yield (
                seen[values[0]].place,
                f"this seems to mark the {'training' if side == 'train' else 'test'} rows, and the other cells are "
                f"empty. Keep the test rows by `where: {{{column}: {kept}}}` under `data`, or {self.or_keep_all}",
            )
        sides = set(telltales.split_sides(column, values).values())
        is_sure = sides - {"train", None} or len(values) == 2 or telltales.may_split(column, [])
        is_held_out = sides == {"test", None} and telltales.may_split(column, [])
        if sides == {None} or is_held_out or ("train" in sides and is_sure):
            yield (
                seen[values[0]].place,
                f"this column seems to tell training rows from test rows ({examples(values)}), which would be "
                f"measured together. Name it as `data.split`, as in {{column: {column}, train: …, test: …}}, keep "
                f"some rows by `data.where`, or {self.or_keep_all}",
            )


class TrainingNames(Sign[dict[str | None, str]]):
    """Ids such as train_17, paths such as data/test/5.png, or the names of the files, whose subject is ""."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        data = job.config.data
        if data.split or data.fold or job.config.fits or those_named(telltales.PART, data.filters):
            return  # the rows were divided anew
        yield from [""] if head.places.parts and not (data.filters or job.config.slicings) else []
        for column in (*spare, *(column for column in job.id_columns if column not in job.config.report.columns)):
            values = first_values(head, column, texts_only=True)
            are_names = len(values) > telltales.MOST_PARTS or (column in job.id_columns and len(values) == len(head))
            if are_names and all(map(telltales.side_within, values)):
                yield column

    def look(self, job: Job, batch: Batch) -> dict[str | None, str]:
        """A place of each side."""
        if not self.subject:
            return {telltales.side_within(part.short_name): part.name for part in batch.table.places.parts}
        texts = batch.table.texts(self.subject)
        train, test = (pc.match_substring_regex(texts, pattern) for pattern in telltales.WITHIN.values())
        rows = {"train": first_true(pc.and_not(train, test)), "test": first_true(pc.and_not(test, train))}
        return {side: batch.table.place(row, self.subject) for side, row in rows.items() if row is not None}

    def faults(self, job: Job, seen: dict[str | None, str]) -> Faults:
        if "train" in seen and "test" in seen:
            way = f"List {quoted(self.subject)} under `report.columns`" if self.subject else "Rename the files"
            yield (
                seen["train"],
                "this name is of training rows, and others are of test rows, which would be measured together. Keep "
                f"the test rows, or add a column that tells them apart and name it as `data.split`. {way} if all are "
                "test rows.",
            )
