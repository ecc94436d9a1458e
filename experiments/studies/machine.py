"""The hardware that a figure was measured on, and how much of its memory was used."""

import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def peak_bytes(usage: Any = None) -> int:
    """The most resident memory in a child's `usage`, or else that of this process so far."""
    import resource  # Absent on Windows.

    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def describe_machine() -> str:
    """Such as "2 cores of AMD EPYC (AVX2), JAX 0.10.2"."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
    name = fields.get("model name") or platform.processor() or platform.machine()
    flags = fields.get("flags", "").split()
    vectors = " (AVX-512)" if "avx512f" in flags else " (AVX2)" if "avx2" in flags else ""
    cores = "one core" if usable_cores() == 1 else f"{usable_cores()} cores"
    return f"{cores} of {name}{vectors}, JAX {version('jax')}"
