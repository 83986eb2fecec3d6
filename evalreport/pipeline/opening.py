"""Opens a config's files, and settles whether their rows are held or streamed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from evalreport.config import limits
from evalreport.config.loading import Origin
from evalreport.config.schema import Config, RunColumn
from evalreport.engine.tallying import Engine, MemoryEngine
from evalreport.errors import CannotStream, EvalReportError
from evalreport.inputs.batch import Batch, Fitted
from evalreport.inputs.class_columns import is_by_class
from evalreport.inputs.job import Job, make_job
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.loader import Loader
from evalreport.inputs.loading import Inputs, load
from evalreport.inputs.sources import IN_MEMORY, Files, locate
from evalreport.inputs.task_reader import TaskReader
from evalreport.pipeline import cluster
from evalreport.pipeline.memory import free_memory, refuse_too_little
from evalreport.pipeline.stored_models import add_stored_models, read_stored_models
from evalreport.pipeline.streaming import Passes, on_threads, stream_engine
from evalreport.tasks.task import Task

# Measured on binary tasks, with a margin.
_BYTES_A_ROW, _BYTES_A_RUN, _BYTES_A_CLASS = 70, 35, 14
_BYTES_AT_LEAST = 400_000_000


@dataclass(frozen=True)
class ReadOptions:
    stream: bool | None = None  # None streams from a stated size, or where the rows would not fit
    scheduler: str | None = None
    own_metrics: bool = False
    progress: Callable[[str], None] = lambda step: None


def _fit(job: Job, task: TaskReader, classes: ClassSet, batch: Batch) -> Fitted:
    """Imported on use, since scikit-learn's estimators take seconds to load."""
    from evalreport.fitting.fit import fit

    return fit(job, task, classes, batch)


def _loader(config: Config, origin: Origin, task: Task, files: Files) -> Loader:
    job = make_job(config, origin, task.cases(config), files.rows_of)
    main, by_run = locate(job, files)
    datasets = {key: files.opened[key] for key in (main, *by_run.values())}
    return Loader(job, task, datasets, main, by_run, None, config.slicings)


def _refuse_obstacles(loader: Loader, options: ReadOptions) -> None:
    config, models = loader.job.config, loader.job.config.models.values()
    is_long = any(isinstance(model.runs, RunColumn) or any(run.where for run in model.listed_runs) for model in models)
    reasons = {
        "a table in memory needs no stream. Save it as Parquet and name it as `data.path`": loader.main == IN_MEMORY,
        "fitting needs all rows at once. Fit the models yourself and save their predictions": config.fits,
        "the models of a long table are joined by id. Give each model a column of its own": is_long,
        "a model from a `report` is joined by id. Name its file under that folder's inputs/": any(
            model.report for model in models
        ),
        "the search for `segments` needs all rows at once. Name the columns under `slices`": config.segments,
        f"a {loader.task.name} task needs all rows at once. Evaluate a sample": loader.task.needs_all_rows,
        "a stream cannot cut counted rows into bins of equal count. List the edges as `bins`": config.data.count
        and any(isinstance(part.bins, int) for parts in config.slicings for part in parts),
        "`report.rows` holds every row. Remove it": config.report.rows,
        "the steps after `data.origin` are counted over all rows. Save them as a slice column": config.data.origin,
        "each query's rows must be together in one file. Put the grades and the scores in one table": (
            loader.job.cases.may_differ and len(loader.datasets) > 1
        ),
        "a metric of your own needs all rows at once. Leave it out": options.own_metrics,
        "a stream pairs files row by row, and these differ in length. Give them the same rows in the same order": (
            len(set(map(len, loader.datasets.values()))) > 1
        ),
    }
    for reason in filter(reasons.__getitem__, reasons):
        raise CannotStream(reason)


def _too_large(loader: Loader) -> str | None:
    """Why the rows would not fit in memory."""
    runs, rows = loader.job.runs, max(map(len, loader.datasets.values()))
    if rows > limits.ROWS:
        return f"{rows:,} rows pass the limit of {limits.ROWS:,} in memory"
    by_class = sum(any(map(is_by_class, run.gives.columns.values())) for run in runs)
    classes = len(loader.job.config.classes or range(10))
    needed = len(loader) * (_BYTES_A_ROW + _BYTES_A_RUN * len(runs) + _BYTES_A_CLASS * by_class * classes)
    if needed > 50e6 and (needed := needed + _BYTES_AT_LEAST) > (free := free_memory()):
        return f"{rows:,} rows need some {needed / 1e9:.1f} GB, and {max(free, 0) / 1e9:.1f} GB is free"
    return None


def _held(loader: Loader, task: Task, files: Files) -> Inputs:
    stored = read_stored_models(loader.job, task, lambda config, origin: read_whole(config, origin, task))
    job = replace(loader.job, lent_ids=[model.ids for model in stored.values() if model.ids is not None])
    loader = replace(loader, job=job, wholes={key: files.whole(key) for key in loader.datasets})
    return add_stored_models(task, load(loader, lambda job, spans: map(job, spans), _fit), stored)


def read_whole(config: Config, origin: Origin, task: Task) -> Inputs:
    return _held(_loader(task.with_defaults(config), origin, task, files := Files()), task, files)


def _streamed(loader: Loader, options: ReadOptions, stack: ExitStack) -> tuple[Inputs, Engine]:
    _refuse_obstacles(loader, options)
    datasets = {key: dataset.for_batches(loader.job.wants) for key, dataset in loader.datasets.items()}
    workers = on_threads
    if options.scheduler:
        workers = stack.enter_context(cluster.connect(options.scheduler, list(datasets.values())))
    passes = Passes(workers, options.progress, len(loader))
    return stream_engine(load(replace(loader, datasets=datasets), passes, _fit), passes)


@contextmanager
def opened(
    config: Config, origin: Origin, task: Task, files: Files, options: ReadOptions
) -> Iterator[tuple[Inputs, Engine]]:
    refuse_too_little()
    loader, is_asked = _loader(config, origin, task, files), options.stream or options.scheduler
    too_large = None if is_asked or loader.main == IN_MEMORY else _too_large(loader)
    with ExitStack() as stack:
        streamed = None
        if is_asked or (options.stream is None and (too_large or len(loader) > limits.STREAMED_FROM)):
            try:
                streamed = _streamed(loader, options, stack)
            except CannotStream as obstacle:
                if is_asked or too_large:
                    raise EvalReportError(f"{too_large}, but {obstacle}" if too_large else str(obstacle)) from None
        if streamed:
            yield streamed
            return
    inputs = _held(loader, task, files)
    assert inputs.chunk is not None
    pa.default_memory_pool().release_unused()
    yield inputs, MemoryEngine(inputs.layout, inputs.chunk)
