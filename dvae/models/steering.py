"""The term by which a few labels steer a VAE: they must be linear in its features."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.models.interface import Images
from dvae.runs.labels import Factor
from dvae.training.batches import Examples
from dvae.training.step import Context, Params


def with_labelled(images: Images, factors: Sequence[Factor]) -> Examples:
    """Pairs each image with a labelled one, its targets, and which of them are known."""
    rows = np.unique(np.concatenate([factor.rows for factor in factors]))
    blocks = []
    for factor in factors:
        targets = factor.targets()
        blocks.append(np.full((len(rows), targets.shape[1]), np.nan, np.float32))
        blocks[-1][np.searchsorted(rows, factor.rows)] = targets
    table = np.concatenate(blocks, axis=1)
    known, table = np.isfinite(table), np.nan_to_num(table)

    def read(indices: np.ndarray) -> Any:
        places = indices % len(rows)
        return images[indices], images[rows[places]], table[places], known[places]

    return Examples(len(images), read)


def initial_head(features: int, factors: Sequence[Factor]) -> Params:
    outputs = sum(factor.targets().shape[1] for factor in factors)
    return {"weights": jnp.zeros((features, outputs)), "bias": jnp.zeros(outputs)}


def label_error(
    head: Params,
    features: Float[Array, "image feature"],
    targets: Float[Array, "image output"],
    known: Array,
    context: Context,
) -> Float[Array, " image"]:
    """The squared error of a linear map of the features, which are scaled to unit size first."""
    size = jnp.sqrt(context.average(jnp.mean(features**2, axis=1)) + 1e-4)
    predicted = features / size @ head["weights"] + head["bias"]
    return jnp.sum(known * jnp.square(predicted - targets), axis=1)
