"""How many cores to use."""

import os
from functools import cache

import loky


@cache
def cores() -> int:
    """The physical ones within a container's CPU quota, and at most OMP_NUM_THREADS."""
    available = loky.cpu_count(only_physical_cores=True)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, max(1, int(limit))) if limit.isdecimal() else available
