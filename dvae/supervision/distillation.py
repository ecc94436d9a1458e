"""How a teacher's scores train a VAE: they must follow from a linear map of its code."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.elbo import distillation_loss
from dvae.supervision.steering import unit_sized
from dvae.supervision.teacher import TeacherScores
from dvae.training.batches import Examples
from dvae.training.step import Context, Params

# Images that the teacher scored are repeated until they are at least this share of an epoch.
TAUGHT_SHARE = 1 / 3


class Taught(NamedTuple):
    """An image, and the teacher's `targets` for it if they are `known`."""

    image: Any
    targets: Any
    known: Any


def examples(images: np.ndarray, teacher: TeacherScores) -> Examples:
    """An epoch has every image. Those that are held out come without their scores."""
    taught = np.flatnonzero(~teacher.held_out)
    others = np.setdiff1d(np.arange(len(images)), teacher.rows[taught])
    repeats = max(1, round(len(others) / len(taught) * TAUGHT_SHARE / (1 - TAUGHT_SHARE)))
    places = np.tile(taught, repeats)
    rows = np.concatenate([teacher.rows[places], others])

    def read(indices: np.ndarray) -> Taught:
        targets = teacher.targets[places[indices % len(places)]]
        return Taught(images[rows[indices]], targets, indices < len(places))

    return Examples(len(rows), read)


def initial_head(features: int, teacher: TeacherScores) -> Params:
    outputs = teacher.targets.shape[1]
    return {"weights": jnp.zeros((features, outputs)), "bias": jnp.zeros(outputs)}


def error(
    head: Params, parts: Sequence[Float[Array, "image feature"]], batch: Taught, context: Context
) -> Float[Array, " image"]:
    """Its mean over the batch is the mean over the batch's taught images, however many they are."""
    features = jnp.concatenate([unit_sized(part, context) for part in parts], axis=1)
    loss = distillation_loss(features, head["weights"], head["bias"], batch.targets, batch.known)
    return loss / jnp.maximum(context.average(batch.known.astype(loss.dtype)), 1e-6)
