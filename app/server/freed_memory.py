"""Gives freed memory back to the system. Allocators keep it for the thread that used it, unseen by the budget."""

import asyncio
import ctypes
from time import monotonic

import psutil
import pyarrow as pa

from featurizers.core.limits import MIB

from ..state.memory import Budget

_LOOK_SECONDS = 0.25
_WORTH_RETURNING = 8 * MIB
_libc = ctypes.CDLL(None)
_trim = getattr(_libc, "malloc_trim", None)  # glibc's; other C libraries do this by themselves
# By itself glibc keeps up to 64 MiB at the end of each thread's heap, where `malloc_trim` does not reach. That is too
# much at rest, and too little for a request of 100,000 rows, whose cost doubles if it must fetch its memory anew.
_KEPT_BETWEEN_REQUESTS, _KEPT_OTHERWISE = 128 * MIB, 8 * MIB
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _LARGEST_FROM_THE_HEAP = -1, -3, 32 * MIB


async def return_freed_memory(budget: Budget) -> None:
    """To touch it again takes time, so this waits until the process is quiet, or larger than its budget."""
    process = psutil.Process()
    least = process.memory_info().rss  # since memory was last returned
    kept = 0
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        resident = process.memory_info().rss
        is_busy = monotonic() < budget.quiet_from and resident < budget.total
        if (wanted := _KEPT_BETWEEN_REQUESTS if is_busy else _KEPT_OTHERWISE) != kept:
            _keep_up_to(kept := wanted)
        least = min(least, resident)
        quiet = not budget.used and monotonic() >= budget.quiet_from
        pressed = resident > max(budget.total, least + budget.total // 8)
        if pressed or (quiet and resident > least + _WORTH_RETURNING):
            await asyncio.to_thread(_return_now)
            least = process.memory_info().rss


def _keep_up_to(size: int) -> None:
    if _trim is not None:  # setting either threshold stops glibc from raising the other
        _libc.mallopt(_M_TRIM_THRESHOLD, size)
        _libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_FROM_THE_HEAP)


def _return_now() -> None:
    pa.default_memory_pool().release_unused()
    if _trim is not None:
        _trim(0)
