"""Multiple-maps t-SNE (20): a place and an importance for each image in each map.

It is a lookup table and never sees pixels, so it knows only the images that it was trained on.
Each map is a latent.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.errors import DvaeError
from dvae.models.code import Code, Images
from dvae.models.survey.supervised.base import SupervisedConfig
from dvae.models.vectors import image_key
from dvae.runs.options import option
from dvae.supervision.stored import Supervision
from dvae.training.batches import Examples
from dvae.training.loop import optimise
from dvae.training.session import Session
from dvae.training.step import Context, Metrics, Params

_WIDTH = 0.5  # Of the Gaussian that turns a distance of typical size 1 into a similarity.


@dataclass(frozen=True)
class Config(SupervisedConfig):
    forms: ClassVar = ("unnamed_distance",)
    answers_an_image: ClassVar = 60
    batch_size: int = option("batch_size", 2048)
    learning_rate: float = option("learning_rate", 0.02)


def affinity(weights: Params, pairs: Array) -> Array:
    """The numerator of equation 20, for pairs of rows."""
    places, importance = weights["places"][pairs], jax.nn.softmax(weights["importance"][pairs])
    kernel = 1 / (1 + jnp.square(places[:, 0] - places[:, 1]).sum(-1))
    return jnp.sum(importance[:, 0] * importance[:, 1] * kernel, axis=-1)


def similarities(distances: np.ndarray) -> np.ndarray:
    """P, scaled to a mean of 1."""
    squares = np.square(distances / _WIDTH, dtype=np.float64)
    kernel = np.exp(squares.min() - squares)
    return (kernel / kernel.mean()).astype(np.float32)


class MultiMapTsne:
    def __init__(self, config: Config, shape: tuple[int, ...]) -> None:
        self.config = config

    def supervise(self, supervision: Supervision) -> None:
        assert supervision.constraints, "the config's forms are checked first"
        self.constraints = supervision.constraints

    def resolve(self, images: Images) -> dict[str, Any]:
        if missed := len(images) - len(np.unique(self.constraints.rows)):
            raise DvaeError(
                f"--model=multi_map_tsne knows an image only by its distances, and {missed:,} of "
                f"the {len(images):,} have none. Give more distances, or fewer images."
            )
        return {}

    def fit(self, images: Images, session: Session) -> None:
        pairs, similar = self.constraints.rows, similarities(self.constraints.unit_amounts())
        shape, random = (
            (len(images), self.constraints.views),
            np.random.default_rng(self.config.seed),
        )
        keys = np.array([np.frombuffer(_key(image), np.uint8) for image in images])

        def init() -> Params:
            places = 0.1 * random.standard_normal((*shape, 2), np.float32)
            return {"places": places, "importance": np.zeros(shape, np.float32)}

        examples = Examples(len(pairs), lambda i: (pairs[i], similar[i]))
        optimise(self.objective, init, examples, self.config, session, {"keys": keys})

    def objective(self, weights: Params, batch: Any, context: Context) -> Metrics:
        """KL(P ‖ Q), but for a constant. Random pairs estimate the sum below the line."""
        (pairs, similar), count = batch, len(weights["places"])
        first, step = jax.vmap(lambda k: jax.random.randint(k, (2,), np.arange(2), count))(
            context.keys
        ).T
        total = context.average(affinity(weights, jnp.stack([first, (first + step) % count], 1)))
        return {"loss": jnp.log(total) - similar * jnp.log(affinity(weights, pairs))}

    def encode(self, params: Params, images: Images) -> Code:
        known = np.asarray(params["keys"]).view("<u8")[:, 0]
        found = known == np.frombuffer(b"".join(map(_key, images)), "<u8")[:, None]
        if not found.any(1).all():
            raise DvaeError(
                "A multi_map_tsne run cannot encode images that it was not trained on: it is a "
                "lookup table. Train it on them all, or use --model=gmm_full with the distances."
            )
        return Code(np.asarray(params["weights"]["places"])[found.argmax(1)])


def _key(image: np.ndarray) -> bytes:
    return image_key(image)[:8]


build = MultiMapTsne
