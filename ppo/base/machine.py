"""What this machine lets us use."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

sharers = 1
"""How many processes of the run step environments on this machine. A worker sets it."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def physics_threads(simulations: int) -> int:
    """For one batch: this process's share of the cores, if each has enough to do to be worth waking."""
    return max(min(available_cores() // sharers, simulations // 4), 1)


def available_bytes() -> float:
    """The least of the machine's memory, a container's limit and `ulimit -v`. Infinity where that is not known."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return min(limit for limit in limits if limit > 0)
