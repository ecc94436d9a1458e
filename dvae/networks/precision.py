"""Which type this machine multiplies in fastest."""

from pathlib import Path


def fastest_precision() -> str:
    """bfloat16 where the hardware multiplies in it, which is then about twice as fast."""
    import jax

    device = jax.local_devices()[0]
    if device.platform == "cpu":
        flags = Path("/proc/cpuinfo")
        native = flags.exists() and "_bf16" in flags.read_text()
    elif device.platform == "gpu":
        # NVIDIA's have it from compute capability 8.0, so a T4 (7.5) or a V100 (7.0) does not.
        major = str(getattr(device, "compute_capability", "")).partition(".")[0]
        native = major.isdecimal() and int(major) >= 8
    else:
        native = device.platform == "tpu"
    return "bfloat16" if native else "float32"
