"""Stops glibc from handing XLA's scratch memory back to the system after every step.

Otherwise each step on a CPU faults in tens of megabytes of fresh pages.
"""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # From <malloc.h>.


def keep_freed_memory() -> None:
    """Applies to the whole process, and works best before JAX has started its threads.

    It does nothing without glibc, or if the user has tuned malloc through the environment.
    """
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if tuned or platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_ARENA_MAX, 1)  # The other arenas cannot hold a block of more than 64 MB.
    mallopt(_MMAP_THRESHOLD, 1 << 30)
    mallopt(_TRIM_THRESHOLD, 1 << 30)
