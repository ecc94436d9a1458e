"""Which type this machine multiplies in fastest."""

from pathlib import Path


def fastest_precision() -> str:
    """bfloat16 where the hardware multiplies in it, which is then about twice as fast."""
    import jax

    flags = Path("/proc/cpuinfo")
    native = jax.default_backend() != "cpu" or (flags.exists() and "_bf16" in flags.read_text())
    return "bfloat16" if native else "float32"
