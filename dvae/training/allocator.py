"""Stops glibc from handing XLA's scratch memory back to the system after every step.

Otherwise each step on a CPU faults in tens of megabytes of fresh pages.
"""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # From <malloc.h>.


def keep_freed_memory() -> None:
    """Applies to the whole process, and works best before JAX has started its threads.

    A step that needs over 64 MB still gets fresh pages, unless MALLOC_ARENA_MAX is 1.
    It does nothing without glibc, or if the user has tuned malloc through the environment.
    """
    names = os.environ.keys() - {"MALLOC_ARENA_MAX"}
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in names)
    if tuned or platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    # This keeps each thread's heap. One arena for all would too, but compiling fragments it, and
    # every step after that is then a fifth slower.
    mallopt(_TOP_PAD, 1 << 26)
    mallopt(_MMAP_THRESHOLD, 1 << 30)
    mallopt(_TRIM_THRESHOLD, 1 << 30)
