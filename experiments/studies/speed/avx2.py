"""Makes a processor with AVX-512 look like one with AVX2 alone, to JAX and PyTorch alike.

XLA's own `--xla_cpu_max_isa` does not reach its matrix products, which ask the processor.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

from dvae.errors import DvaeError


def cap_at_avx2() -> None:
    """Applies to this process. It must be called before JAX or PyTorch is imported."""
    refusal = DvaeError(
        "--avx2 needs a C compiler, and x86-64 Linux with `cpuid_fault` in /proc/cpuinfo. Leave "
        "it out, or run on a processor without AVX-512."
    )
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("avx2_only.c"), f"{folder}/avx2_only.so"
        try:
            subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise refusal from error
        if ctypes.CDLL(library).hide():
            raise refusal
