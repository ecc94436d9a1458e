"""Orbax checkpoints, one folder a step, each with a hash of its arrays.

Orbax restores a flipped bit without a word, so the hash is checked on every read.

Checkpoints use Orbax's `Checkpointer`, synchronously, with our own choice of steps. Its manager
trusts folder names and checks no contents, and checkpoints that concepts refer to must stay.
"""

import contextlib
import hashlib
import logging
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from dvae.errors import DvaeError
from dvae.runs.steps import saved_steps

FORMAT_VERSION = 2
KEPT = 2

logger = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    """The weights after `step` steps, and the leaves of the optimiser's state."""

    step: int
    params: dict[str, Any]
    optimiser: Sequence[Any] = ()


class DamagedCheckpoint(DvaeError):
    """A checkpoint that cannot be read, or differs from what was written."""


def digest(tree: Any) -> str:
    """A hash of the names, types, shapes and contents of a tree's arrays."""
    total = hashlib.sha256()
    for path, leaf in jax.tree.leaves_with_path(tree):
        array, name = np.asarray(leaf), "/".join(str(part.key) for part in path)
        total.update(f"{name} {array.dtype} {array.shape}".encode())
        total.update(array.tobytes())
    return total.hexdigest()


class Checkpoints:
    """The checkpoints of one run. Only the holder of the run's lock may write."""

    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder.absolute() / "checkpoints"

    def steps(self) -> list[int]:
        return saved_steps(self.folder.parent)

    def save(self, checkpoint: Checkpoint) -> None:
        tree: dict[str, Any] = {"params": checkpoint.params, "step": np.int64(checkpoint.step)}
        tree |= {f"optimiser_{i:05}": leaf for i, leaf in enumerate(checkpoint.optimiser)}
        tree = jax.tree.map(np.asarray, tree | {"format_version": np.int64(FORMAT_VERSION)})
        tree["digest"] = np.frombuffer(bytes.fromhex(digest(tree)), np.uint8)
        path = self.folder / str(checkpoint.step)
        try:
            self.folder.mkdir(exist_ok=True)
            self._remove_drafts()
            with _checkpointer() as checkpointer:
                checkpointer.save(path, args=ocp.args.StandardSave(tree))
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as ValueError.
            self._remove_drafts()
            cause = "the disk is full" if "No space left" in str(error) else _first_line(error)
            raise DvaeError(
                f"{path}: cannot save the checkpoint ({cause}). Earlier checkpoints are whole. "
                "Free some space and run the same command to go on."
            ) from error

    def prune(self, pinned: Collection[int]) -> None:
        """Keeps the newest checkpoints, and the pinned ones."""
        for step in set(self.steps()[:-KEPT]) - set(pinned):
            # Renamed first, so that a kill cannot leave half a checkpoint under its own name.
            (self.folder / str(step)).rename(self.folder / f"{step}.pruned-tmp")
        self._remove_drafts()

    def load(self, step: int) -> Checkpoint:
        path = self.folder / str(step)
        try:
            with _checkpointer() as checkpointer:
                tree = dict(checkpointer.restore(path))
            whole = np.asarray(tree.pop("digest")).tobytes().hex() == digest(tree)
            version = int(tree["format_version"])
        except Exception as error:  # Damage surfaces as almost any type, from several libraries.
            raise DamagedCheckpoint(f"{path} cannot be read ({_first_line(error)})") from error
        if not whole:
            raise DamagedCheckpoint(f"{path} does not match its checksum")
        if version > FORMAT_VERSION:
            raise DvaeError(f"{path}: written by a newer dvae (format {version}). Upgrade dvae.")
        leaves = [tree[name] for name in sorted(tree) if name.startswith("optimiser_")]
        return Checkpoint(int(tree["step"]), tree["params"], leaves)

    def newest(self, *, set_aside: bool = False) -> Checkpoint | None:
        """The newest whole checkpoint. With `set_aside`, damaged newer ones are renamed."""
        damaged: dict[int, DamagedCheckpoint] = {}
        for step in reversed(self.steps()):
            try:
                checkpoint = self.load(step)
            except DamagedCheckpoint as error:
                damaged[step] = error
                continue
            for bad, cause in damaged.items():
                logger.warning("Checkpoint %s, so it is damaged. Using step %d.", cause, step)
                if set_aside:
                    aside = self.folder / f"{bad}.damaged"
                    shutil.rmtree(aside, ignore_errors=True)
                    (self.folder / str(bad)).rename(aside)
            return checkpoint
        if damaged:
            raise DvaeError(
                f"Every checkpoint is damaged: {damaged[max(damaged)]}. Restore the folder from "
                f"a copy, or remove {self.folder} and train again."
            )
        return None

    def _remove_drafts(self) -> None:
        for draft in self.folder.glob("*-tmp*"):
            shutil.rmtree(draft, ignore_errors=True)


@contextlib.contextmanager
def _checkpointer() -> Iterator[ocp.Checkpointer]:
    """Works in this process alone, so that hosts need not share a disk."""
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    absl = logging.getLogger("absl")
    level = absl.level
    absl.setLevel(logging.CRITICAL)  # Orbax logs some fifty lines for each save.
    report, tasks = sys.unraisablehook, logging.getLogger("asyncio")

    def quiet(unraisable: Any) -> None:
        if str(unraisable.exc_value) != "Event loop is closed":
            report(unraisable)

    # After a failure, each other transfer prints a traceback whenever it is collected: through
    # the hook if it was under way, through asyncio if it failed too. So both are put back only
    # on success.
    sys.unraisablehook = quiet
    tasks.addFilter(not_of_orbax := lambda record: "orbax" not in record.getMessage())
    try:
        handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
        with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
            yield checkpointer
        sys.unraisablehook = report
        tasks.removeFilter(not_of_orbax)
    finally:
        absl.setLevel(level)


def _first_line(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0][:100]
