"""Which checkpoints a run has. Finding out needs no JAX."""

from pathlib import Path


def saved_steps(run: Path) -> list[int]:
    """The steps of the run's checkpoints, in ascending order."""
    return sorted(int(path.name) for path in run.glob("checkpoints/*") if path.name.isdecimal())
