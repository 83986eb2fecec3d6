"""How much memory this process may still take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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
    return None if limit == resource.RLIM_INFINITY else int(limit - psutil.Process().memory_info().vms)


def free_memory() -> int:
    """The least that the machine, its containers and this process's own limit leave."""
    used = psutil.Process().memory_info().rss
    left = [psutil.virtual_memory().available, address_space(), *(limit - used for limit in _cgroup_limits())]
    return int(min(amount for amount in left if amount is not None))
