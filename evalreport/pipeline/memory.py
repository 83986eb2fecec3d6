"""How much memory this process may still take."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalreport.errors import EvalReportError

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LEAST_ADDRESS_SPACE = 600e6  # what a stream takes beyond the imports
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def _cgroup_limits() -> Iterator[int]:
    """A limit on any group above this process holds for it too."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            for folder in (Path(group), *Path(group).parents) if controller in ("", "memory") else ():
                name = "memory.limit_in_bytes" if controller else "memory.max"
                with suppress(OSError, ValueError):  # "max" is no limit
                    yield int((CGROUPS / controller / folder.relative_to("/") / name).read_text())


def address_space() -> int | None:
    """What `ulimit -v` leaves, if it is set."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return None
    import psutil  # here, as every command asks this at start-up

    return int(limit - psutil.Process().memory_info().vms)


def set_up_allocators() -> None:
    """For a process of our own, before NumPy and Arrow are imported."""
    is_limited = address_space() is not None  # under `ulimit -v`, what allocators only reserve counts too
    if is_limited:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        # Arrays of a few megabytes come and go, and memory that is handed back must be paged in anew for each. In one
        # heap, what one thread lets go serves all others.
        held_back = {} if is_limited else {_M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 128 << 20}
        for setting in ({_M_ARENA_MAX: 1} | held_back).items():
            ctypes.CDLL(None).mallopt(*setting)


def refuse_too_little() -> None:
    """Native code that finds no memory ends the process without a word."""
    if (left := address_space()) is not None and left < _LEAST_ADDRESS_SPACE:
        raise EvalReportError(
            f"the limit on virtual memory (`ulimit -v`) leaves {max(left, 0) / 1e6:,.0f} MB, and a run needs "
            f"{_LEAST_ADDRESS_SPACE / 1e6:,.0f} MB. Raise it."
        )


def free_memory() -> int:
    """The least that the machine, its containers and this process's own limit leave."""
    import psutil

    used = psutil.Process().memory_info().rss
    left = [psutil.virtual_memory().available, address_space(), *(limit - used for limit in _cgroup_limits())]
    return int(min(amount for amount in left if amount is not None))
