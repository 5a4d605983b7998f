"""The cores and the memory that this machine lets us use."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

MIN_SIMULATIONS_PER_THREAD = 4
"""A physics thread with fewer simulations than this has too little to do to be worth waking."""

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
"""The files that hold a container's memory limit, under versions 2 and 1 of Linux's control groups."""

stepping_processes = 1
"""How many processes of the run step environments on this machine. A worker sets it."""


def available_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def physics_threads(simulations: int) -> int:
    """How many threads should step a batch of simulations: at least one, and at most this process's share of cores."""
    own_cores = available_cores() // stepping_processes
    threads_with_work = simulations // MIN_SIMULATIONS_PER_THREAD
    return max(min(own_cores, threads_with_work), 1)


def available_bytes() -> float:
    """The least of the machine's memory, a container's limit and `ulimit -v`. Infinity where that is not known."""
    if sys.platform == "win32":
        return math.inf
    import resource

    physical_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    limits = [physical_memory, address_space]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, the file is missing or says "max".
            limits.append(int(Path(file).read_text()))
    # An unlimited address space is given as -1.
    return min(limit for limit in limits if limit > 0)
