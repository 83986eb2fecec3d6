"""From a config to rows in memory: open, align, read, fit, survey, and make one chunk of them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from evalreport.config.loading import Origin
from evalreport.config.schema import Config, as_list
from evalreport.inputs.batch import Batch, in_a_split, read_batch, read_slicings
from evalreport.inputs.fingerprint import fingerprint
from evalreport.inputs.job import Job, make_job
from evalreport.inputs.joining import read_ids, shown_id
from evalreport.inputs.labels import Classes, ClassSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.names import Names
from evalreport.inputs.profile import settle, survey_batch
from evalreport.inputs.repeats import repeated_rows
from evalreport.inputs.sources import Files, align, refuse_strays, whole_tables
from evalreport.inputs.spare_columns import SpareColumn, read_spare_columns
from evalreport.inputs.splits import TEST, lacking
from evalreport.inputs.task_reader import TaskReader
from evalreport.predictions import Chunk, Layout
from evalreport.results import Fitting, Note
from evalreport.tables.cells import Arrow
from evalreport.tables.table import Table
from evalreport.text import folded


@dataclass(frozen=True)
class Fitted:
    batch: Batch
    described: Fitting
    notes: list[Note]
    saved: dict[str, bytes]  # files for the report folder, by name


@dataclass
class Inputs:
    """What reading has found, but for the rows."""

    job: Job
    layout: Layout
    notes: list[Note]
    fingerprint: str
    row_name_kind: str
    groups: Names | None
    lengths: dict[Path, int]  # of each file that was read
    fitted: Fitted | None = None
    ids: Arrow | None = None
    spare_columns: list[SpareColumn] = field(default_factory=list)
    given: tuple[int, Callable[[], bytes]] | None = None  # of a table in memory: its rows, and its used columns saved


def _used_columns(job: Job, table: Table, classes: Classes, others: list[str]) -> list[str]:
    """In the table's own order."""
    used = job.outputs_and_roles(table, classes) | set(map(folded, (*job.main_columns.values(), *others)))
    return [name for name in dict.fromkeys(table.names) if folded(name) in used]


def read_inputs(
    config: Config,
    origin: Origin,
    task: TaskReader,
    data: Any,
    fit: Callable[[Job, TaskReader, ClassSet, Batch], Fitted],
) -> tuple[Inputs, Chunk]:
    files = Files(data)
    job = make_job(config, origin, files.rows_of)
    whole, tables = whole_tables(job, partial(files.table, job))
    refuse_strays(job, whole, tables, has_labels=task.has_labels)
    sources, side, left_out = in_a_split(job, align(job, whole, tables, has_labels=task.has_labels))
    if config.data.parts and side is not None and not (side == TEST).any():
        raise lacking(config.data.parts, "test", whole.coded(config.data.parts.column).values)
    reader = CellReader(len(sources.main), drop=config.data.missing == "drop")
    classes = task.settle_classes(job, task.find_labels(job, sources, reader), sources)
    batch = replace(read_batch(job, task, sources, side, classes, reader), left_out=left_out)
    batch.dropped.refuse_if_all()
    fitted = fit(job, task, classes, batch) if config.fits else None
    batch = fitted.batch if fitted else batch
    parts = batch.splits()
    sliced = read_slicings(parts["test"], config.slicings, config.data.fold) if "test" in parts else []
    profile = survey_batch(job, batch, parts, sliced, len(classes.classes.names), streamed=False)
    settled, test = settle(job, task, classes, profile, has_folds=len(sliced) > len(config.slicings)), parts["test"]
    ids = read_ids(test.table, as_list(config.data.id)) if config.data.id else None
    chunk = settled.codebook.chunk(parts, sliced, Counter(), test.table.namer() if ids is None else partial(id_of, ids))
    notes = [*sources.notes, *(fitted.notes if fitted else []), *settled.notes]
    if job.truth_columns and not (config.data.group or config.data.time):
        notes += repeated_rows(test.sample.truth)
    inputs = Inputs(
        job,
        settled.layout,
        notes,
        fingerprint(task.name, settled.layout, test.sample, ids, has_truth=bool(job.truth_columns)),
        "id" if ids is not None else test.table.unit,
        settled.groups,
        {path: len(table) for (path, _), table in files.opened.items()},
        fitted,
        ids,
        read_spare_columns(job, test.table, classes.classes) if config.segments else [],
    )
    if data is not None:
        others = [column.name for column in inputs.spare_columns]
        others += [*fitted.described.numeric, *fitted.described.categorical] if fitted else []
        inputs.given = len(whole), partial(whole.to_parquet, _used_columns(job, whole, classes.classes, others))
    return inputs, chunk


def id_of(ids: Arrow, row: int) -> str:
    return shown_id(ids[row].as_py())
