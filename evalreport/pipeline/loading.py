"""Reads a config's rows into memory, or opens them as a stream where they would not fit."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from evalreport.config import limits
from evalreport.config.loading import Origin
from evalreport.config.schema import Config, FileConfig
from evalreport.engine.tallying import Engine, MemoryEngine
from evalreport.errors import EvalReportError
from evalreport.inputs.assembly import Inputs, read_inputs
from evalreport.inputs.class_columns import is_by_class
from evalreport.inputs.stream import Stream, obstacle
from evalreport.pipeline import cluster
from evalreport.pipeline.stored_models import add_stored_models, fit_on_demand
from evalreport.pipeline.streaming import on_threads, open_stream
from evalreport.tables.sizing import estimate
from evalreport.tasks.task import Task

# Measured on binary tasks, with a margin.
_BYTES_A_ROW, _BYTES_A_RUN, _BYTES_A_CLASS = 70, 35, 14
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """The least that the machine, a container and this process's own limit leave."""
    found, used = [psutil.virtual_memory().available], psutil.Process().memory_info()
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            found.append(int(Path(name).read_text()) - used.rss)
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            found.append(limit - used.vms)
    return int(min(found))


def _too_large(config: Config, origin: Origin) -> str | None:
    """Why the rows would not fit in memory, judged from the files' sizes."""
    sizes, runs = {}, [run for model in config.models.values() for run in model.listed_runs]
    for section, key in config.input_names():
        if key in ("path", "runs"):
            name = getattr(section, key)
            sizes[name] = estimate(origin.resolve(name), FileConfig(path=name, encoding=config.data.encoding))
    patterns = {model.runs for model in config.models.values() if isinstance(model.runs, str)}
    rows = max((rows for name, (rows, _) in sizes.items() if name not in patterns), default=0)
    by_class = sum(any(map(is_by_class, run.columns.values())) for run in runs)
    needed = sum(opening + _BYTES_A_RUN * count * (name in patterns) for name, (count, opening) in sizes.items())
    needed += rows * (
        _BYTES_A_ROW + _BYTES_A_RUN * len(runs) + _BYTES_A_CLASS * by_class * len(config.classes or range(10))
    )
    if rows > 1.02 * limits.ROWS or (rows > limits.ROWS and not any(opening for _, opening in sizes.values())):
        return f"about {rows:,} rows pass the limit of {limits.ROWS:,} in memory"
    free = free_memory() if needed > 50e6 else needed
    return (
        f"about {rows:,} rows need some {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free"
        if needed > free
        else None
    )


@contextmanager
def loaded(
    config: Config,
    origin: Origin,
    task: Task,
    data: Any,
    *,
    stream: bool | None,
    scheduler: str | None,
    own_metrics: bool,
    progress: Callable[[str], None],
) -> Iterator[tuple[Inputs, Engine]]:
    """With `stream` None, the rows are streamed if they would not fit."""
    reason = None if stream is not None or scheduler or data is not None else _too_large(config, origin)
    if not (stream or scheduler or reason):
        inputs, chunk = add_stored_models(task, *read_inputs(config, origin, task, data, fit_on_demand))
        pa.default_memory_pool().release_unused()
        yield inputs, MemoryEngine(inputs.layout, chunk)
        return
    problem = obstacle(config, origin, from_memory=data is not None)
    if own_metrics and not problem:
        problem = "a metric of your own needs all rows at once. Leave it out, or run without streaming."
    if problem:
        raise EvalReportError(f"{reason}, so they need --stream. But {problem}" if reason else problem)
    opened = Stream.open(config, origin, task)
    with ExitStack() as stack:
        yield open_stream(
            opened, stack.enter_context(cluster.connect(scheduler)) if scheduler else on_threads, progress
        )
