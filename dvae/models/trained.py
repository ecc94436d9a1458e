"""A model with its weights, opened from a run folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from dvae.errors import DvaeError
from dvae.models.batching import in_batches
from dvae.models.code import Code, Images
from dvae.models.interface import (
    Generative,
    Model,
    Steerable,
    Supervised,
    UsesFolder,
    Variational,
    class_counts_of,
    levels_of,
)
from dvae.models.migration import open_weights
from dvae.models.table import build_model, capabilities, model_config
from dvae.runs.config import RunConfig, read_config
from dvae.supervision.stored import Supervision, read_supervision
from dvae.training.checkpoints import Checkpoints, DamagedCheckpoint, digest
from dvae.training.compilation import compilation_cache
from dvae.training.step import Params


@dataclass(frozen=True, repr=False)
class TrainedModel:
    """A model and one checkpoint of its run.

    Attributes:
        step: How many steps had been taken when `params` were saved.
        weights: The hash of the checkpoint's arrays.
        names_first_latents: Whether the code's first latents are the supervised factors.
    """

    folder: Path
    config: RunConfig
    model: Model
    params: Params
    step: int
    weights: str
    supervision: Supervision
    names_first_latents: bool
    _coder: Model

    @property
    def is_vae(self) -> bool:
        return isinstance(self.model, Variational)

    @property
    def can_decode(self) -> bool:
        return isinstance(self.model, Generative)

    def encode(self, images: Images) -> Code:
        with compilation_cache():
            if capabilities(self.config.model).pretrained:
                # It makes its own batches, so its progress bar counts images.
                with jax.default_matmul_precision("highest"):
                    return self._coder.encode(self.params, images)
            return in_batches(lambda batch: self._coder.encode(self.params, batch), images)

    def decode(self, values: np.ndarray) -> Images:
        """Decodes codes of shape [image, latent, width]."""
        model = self._generative()
        pictures = in_batches(lambda batch: model.decode(self.params, batch), values)
        return np.rint(255 * np.clip(pictures, 0, 1)).astype(np.uint8)

    def traverse(self, images: Images, concepts: Sequence[str] | str = ()) -> dict[str, np.ndarray]:
        """Redraws prepared images with each concept, or each of these, set to each of its classes.

        Returns:
            For each concept's column, uint8 [image, class, row, column, channel].
        """
        from dvae.concepts.traversals import traversals

        return traversals(self, images, concepts)

    def levels(self) -> np.ndarray:
        """The value [latent, category, width] that stands for each class in a traversal."""
        return levels_of(self._generative(), self.params)

    def class_counts(self) -> np.ndarray | None:
        """How many classes each latent has, if they differ."""
        return class_counts_of(self._coder, self.params)

    def _generative(self) -> Generative:
        if not isinstance(self._coder, Generative):
            raise DvaeError(f"{self.folder}: a {self.config.model} model cannot draw images.")
        return self._coder


def run_model(folder: Path, config: RunConfig, supervision: Supervision) -> Model:
    """The model that a run names, given its folder and its supervision if it needs them."""
    model = build_model(config.model, config.options, tuple(config.image_shape))
    if isinstance(model, UsesFolder):
        model.use_folder(folder)
    if isinstance(model, Supervised):
        model.supervise(supervision)
    if isinstance(model, Steerable):
        model.steer_by(supervision)
    return model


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
    supervision = read_supervision(folder)
    asked_for_supervision = config.labels or config.told
    needs_supervision = hasattr(model_config(config.model, {}), "forms")
    if (asked_for_supervision or needs_supervision) and not supervision:
        raise DvaeError(
            f"{folder}: its labels.json or constraints.npz is missing. Restore it from a copy."
        )
    model = run_model(folder, config, supervision)
    opened = open_weights(model, checkpoint.params)
    return TrainedModel(
        folder,
        config,
        model,
        params=jax.device_put(opened.params, jax.local_devices()[0]),
        step=checkpoint.step,
        weights=digest(checkpoint.params),
        supervision=supervision,
        names_first_latents=opened.names_first_latents or isinstance(model, Supervised),
        _coder=opened.coder,
    )
