"""scikit-learn takes a second to import, so the command line lets another process do that while it starts itself."""

import multiprocessing
import signal
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any


def _serve(connection: Connection, other_end: Connection) -> None:
    other_end.close()  # so that the pipe ends when the command does, however it does
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    with suppress(EOFError, OSError):
        metrics = import_module("sklearn.metrics")
        while True:
            name, arguments, options = connection.recv()
            try:
                connection.send(getattr(metrics, name)(*arguments, **options))
            except Exception as error:
                connection.send(error)


class _Helper:
    """Stands in for `sklearn.metrics`."""

    def __init__(self) -> None:
        (self._connection, theirs), self._lock = multiprocessing.Pipe(), threading.Lock()
        multiprocessing.Process(target=_serve, args=(theirs, self._connection), daemon=True).start()
        theirs.close()

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        try:
            with self._lock:
                self._connection.send((name, arguments, options))
                answer = self._connection.recv()
        except (EOFError, OSError):  # it was killed, as when memory is short
            return getattr(import_module("sklearn.metrics"), name)(*arguments, **options)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)


_helpers: list[_Helper] = []


def start_helper() -> None:
    with suppress(OSError):  # at a limit on processes
        _helpers.append(_Helper())


def sklearn_metrics() -> Any:
    """Imported on use, since a large run never needs it."""
    return _helpers[0] if _helpers else import_module("sklearn.metrics")
