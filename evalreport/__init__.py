"""Model evaluation reports with intervals, paired tests and a plain verdict.

The names in `__all__` are the whole Python API. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalreport.errors import EvalReportError
from evalreport.version import __version__

if TYPE_CHECKING:
    from evalreport.api import Metric, Results, compare, evaluate, load

__all__ = ["EvalReportError", "Metric", "Results", "__version__", "compare", "evaluate", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` loads no numerical library.
    if name in __all__:
        return getattr(import_module("evalreport.api"), name)
    raise AttributeError(f"module 'evalreport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
