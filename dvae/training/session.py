"""What a model's `fit` needs of its run folder: restore, save and log."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from dvae.runs.metrics import append_metrics, rewind_metrics
from dvae.training import hosts
from dvae.training.checkpoints import Checkpoint, Checkpoints
from dvae.training.tensorboard import log_scalars


@dataclass
class Session:
    """One spell of training in a locked run folder. On other hosts than the leader it is idle.

    Attributes:
        horizon: The steps over which schedules run their course.
        save_every: Seconds between checkpoints.
        pinned: Gives the steps whose checkpoints must be kept.
    """

    folder: Path
    horizon: int
    save_every: float = 20.0
    pinned: Callable[[], Collection[int]] = tuple

    def restore(self) -> Checkpoint | None:
        """The newest whole checkpoint. Metrics logged after it are dropped."""
        if not hosts.is_leader():
            return None
        checkpoint = Checkpoints(self.folder).newest(set_aside=True)
        rewind_metrics(self.folder, checkpoint.step if checkpoint else 0)
        while checkpoint and "readout" in checkpoint.params:  # Format 1 kept cuts in here.
            checkpoint = checkpoint._replace(params=checkpoint.params["base"])
        return checkpoint

    def has_checkpoint(self) -> bool:
        """The leader's answer, on every host, so that all of them go on or stop together."""
        return hosts.from_leader(lambda: self.restore() is not None)

    def save(self, checkpoint: Checkpoint) -> None:
        def write() -> None:
            checkpoints = Checkpoints(self.folder)
            checkpoints.save(checkpoint)
            checkpoints.prune(self.pinned())

        hosts.from_leader(write)

    def log(self, step: int, metrics: Mapping[str, float]) -> None:
        if hosts.is_leader():
            append_metrics(self.folder, {"step": step, **metrics})
            log_scalars(self.folder, step, metrics)
