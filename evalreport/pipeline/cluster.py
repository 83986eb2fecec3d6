"""Runs a stream's spans on Dask. Workers read the parts themselves, and only tallies travel."""

import asyncio
import logging
import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evalreport.archive.checksums import sha256
from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.loader import Span
from evalreport.inputs.loading import Workers
from evalreport.tables.dataset import Dataset
from evalreport.version import __version__

T = TypeVar("T")
LOCAL = "local"
_ANSWER_SECONDS = 5
_WORKER_SECONDS = 60
_MOST_LOCAL_WORKERS = 8
_LOOPBACK = "127.0.0.1"


def _load(version: str, pickled: bytes) -> Any:
    if version != __version__:
        return EvalReportError(
            f"a worker has evalreport {__version__}, but this is {version}. Install the same on both."
        )
    return pickle.loads(pickled)


@cache
def _digest(path: Path, size: int, modified: int) -> str:
    return sha256(path)


def _current_digest(path: Path) -> str | None:
    try:
        return _digest(path, (stat := path.stat()).st_size, stat.st_mtime_ns)
    except OSError:
        return None


def _digests(datasets: list[Dataset], span: Span) -> dict[Path, str | None]:
    """Of the files that a span's rows are in."""
    parts = (part for dataset in datasets for part in dataset.parts_within(span.cuts[0], span.cuts[-1]))
    return {part.path: _current_digest(part.path) for part in parts}


def _work(job: Any, span: Span, digests: dict[Path, str | None]) -> Any:
    """Bad input comes back as a value, so that no worker logs it as its own failure."""
    if isinstance(job, EvalReportError):
        return job
    for path in (path for path, digest in digests.items() if _current_digest(path) != digest):
        return EvalReportError(f"{path}: a worker sees another copy of this file, or none. Give every worker the same.")
    try:
        with np.errstate(all="ignore"):
            return job(span)
    except EvalReportError as error:
        return error


def _on_cluster(client: Any, datasets: list[Dataset], job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
    import cloudpickle
    from distributed import KilledWorker

    def result(future: Any) -> Any:
        while not future.done():
            try:
                future.result(timeout=_ANSWER_SECONDS)
            except TimeoutError:
                _wait_for_a_worker(client)
        if isinstance(found := future.result(), EvalReportError):
            raise found
        return found

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task, not as scattered data, so that the scheduler can make it again when a worker dies.
        loaded = client.submit(_load, __version__, cloudpickle.dumps(job), pure=False)
    started, ahead = deque[Any](), 2 * max(sum(client.nthreads().values()), 1)
    try:
        for span in spans:
            started.append(client.submit(_work, loaded, span, _digests(datasets, span), pure=False))
            if len(started) > ahead:
                yield result(started.popleft())
        while started:
            yield result(started.popleft())
    except KilledWorker:
        raise EvalReportError(
            "the workers kept dying on one span of rows. Give each more memory; about 1 GB is enough."
        ) from None
    except ModuleNotFoundError as error:
        raise EvalReportError(f"a worker lacks {error.name}. Install evalreport[dask] on every worker.") from None


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise EvalReportError(
            f"the scheduler has had no worker for {_WORKER_SECONDS} seconds. Start some, and run again."
        ) from None


def local_cluster() -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=min(max(os.cpu_count() or 1, 2), _MOST_LOCAL_WORKERS),
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,
    )


def _greet(address: str) -> None:
    """A client would wait for ever on a port that accepts it and says nothing."""
    from distributed import Security, comm

    async def greeting() -> None:
        opening = comm.connect(address, _ANSWER_SECONDS, **Security().get_connection_args("client"))
        (await asyncio.wait_for(opening, _ANSWER_SECONDS)).abort()

    with ThreadPoolExecutor(1) as apart:  # a notebook's thread already has an event loop
        apart.submit(asyncio.run, greeting()).result()


@contextmanager
def connect(address: str, datasets: list[Dataset]) -> Iterator[Workers]:
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise EvalReportError(
            '--scheduler needs Dask. Install the extra evalreport[dask], as in: pip install ".[dask]"'
        ) from None
    with ExitStack() as stack:
        target = address
        if address == LOCAL:
            stack.enter_context(
                dask.config.set({"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []})
            )
            target = stack.enter_context(local_cluster())
        try:
            if address != LOCAL:
                _greet(address)
            client = stack.enter_context(Client(target, timeout=_ANSWER_SECONDS, set_as_default=False))
        except (OSError, ValueError, TimeoutError):
            raise EvalReportError(
                f"no Dask scheduler answers at {quoted(address)}. Give its address, as in tcp://HOST:8786, or `local` "
                "to start one."
            ) from None
        _wait_for_a_worker(client)
        try:
            yield partial(_on_cluster, client, datasets)
        except (ConnectionError, CancelledError):
            raise EvalReportError(
                f"the Dask scheduler at {quoted(address)} stopped answering. Start it, and run again."
            ) from None
