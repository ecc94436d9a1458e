"""A model with its weights, opened from a run folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.models.interface import Code, Generative, Images, LearnsLevels, Model
from dvae.models.table import build_model
from dvae.runs.config import RunConfig, read_config
from dvae.training.checkpoints import Checkpoints, DamagedCheckpoint, digest
from dvae.training.step import Params

_BATCH = 128


@dataclass(frozen=True)
class TrainedModel:
    """`weights` is the hash of `params`, which were saved after `step` steps."""

    folder: Path
    config: RunConfig
    model: Model
    params: Params
    step: int
    weights: str

    @property
    def can_decode(self) -> bool:
        return isinstance(self.model, Generative)

    def encode(self, images: Images) -> Code:
        return _in_batches(lambda batch: self.model.encode(self.params, batch), images)

    def decode(self, values: np.ndarray) -> Images:
        """Draws codes of shape [image, latent, width]."""
        model = self._generative()
        pictures = _in_batches(lambda batch: model.decode(self.params, batch), values)
        return np.rint(255 * np.clip(pictures, 0, 1)).astype(np.uint8)

    def levels(self) -> np.ndarray:
        """The value [latent, category, width] that stands for each class in a traversal."""
        model = self._generative()
        if isinstance(model, LearnsLevels):
            return np.asarray(model.learnt_levels(self.params))
        return np.asarray(model.levels())

    def _generative(self) -> Generative:
        if not isinstance(self.model, Generative):
            raise DvaeError(f"{self.folder}: a {self.config.model} model cannot draw images.")
        return self.model


def open_model(folder: Path, step: int | None = None) -> TrainedModel:
    """Opens the checkpoint of `step`, or the newest whole one. It writes nothing."""
    config, checkpoints = read_config(folder), Checkpoints(folder)
    try:
        checkpoint = checkpoints.newest() if step is None else checkpoints.load(step)
    except DamagedCheckpoint as error:
        raise DvaeError(
            f"Checkpoint {error}. Restore it from a copy, or learn the rules again."
        ) from error
    if checkpoint is None:
        raise DvaeError(f"{folder}: this run has no checkpoint yet. Run `train` to the end first.")
    model = build_model(config.model, config.options, tuple(config.image_shape))
    params = jax.device_put(checkpoint.params, jax.local_devices()[0])
    return TrainedModel(folder, config, model, params, checkpoint.step, digest(checkpoint.params))


def _in_batches(function: Callable[[Any], Any], inputs: np.ndarray) -> Any:
    """Pads to one batch size: one compilation, and no result depends on its neighbours."""
    parts = []
    for start in tqdm(
        range(0, len(inputs), _BATCH), "Encoding", delay=2, leave=False, disable=None
    ):
        batch = inputs[np.arange(start, start + _BATCH) % len(inputs)]
        parts.append(jax.tree.map(np.array, function(batch)))
    return jax.tree.map(lambda *arrays: np.concatenate(arrays)[: len(inputs)], *parts)
