"""The memory that a Lean process has for itself. Mapped libraries are shared, and do not count."""

import ctypes
import os
import sys
from collections import defaultdict
from contextlib import suppress

import psutil
from cachetools.func import ttl_cache

_FAMILY_SECONDS = 2  # between looks for the processes that a process has started


class _MacUsage(ctypes.Structure):
    """`rusage_info_v0` of macOS's `sys/resource.h`."""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("times_and_sizes", ctypes.c_uint64 * 7),
        ("physical_footprint", ctypes.c_uint64),
        ("start_and_exit", ctypes.c_uint64 * 2),
    )


def private_bytes(pid: int) -> int:
    """Of a child of ours, and its descendants."""
    if not any(each.pid == pid for each in _children().get(os.getpid(), ())):
        _children.cache_clear()  # it is newer than the list
    family, total = [each for each in _children().get(os.getpid(), ()) if each.pid == pid], 0
    for member in family:
        family += _children().get(member.pid, ())
        with suppress(psutil.Error):
            total += _own_bytes(member)
    return total


def _own_bytes(process: psutil.Process) -> int:
    if sys.platform == "darwin":  # where psutil cannot tell mapped files from the rest
        usage = _MacUsage()
        ctypes.CDLL(None).proc_pid_rusage(process.pid, 0, ctypes.byref(usage))
        return int(usage.physical_footprint)
    size = process.memory_info()
    return int(size.rss - size.shared)


@ttl_cache(maxsize=1, ttl=_FAMILY_SECONDS)
def _children() -> dict[int, list[psutil.Process]]:
    """By their parent. This reads every process of the machine, so all workers share it."""
    found = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        found[process.info["ppid"]].append(process)
    return found
