"""A latent space: the one part in which the VAEs differ."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dvae.elbo import Distribution, LogLikelihood, Noise, Terms
from dvae.models.code import Code
from dvae.runs.options import option
from dvae.training.step import Context, Params, TrainingConfig

Heads = Sequence[Float[Array, "image size"]]

# A posterior that starts narrow lets the decoder find the code before the KL can remove it.
INITIAL_LOG_SCALE = -2.0
# Classes that start as coin tosses are noise, which the decoder learns to ignore.
_LOGIT_GAIN = 4.0


@dataclass(frozen=True)
class VaeConfig(TrainingConfig):
    """The options of every VAE. `dvae train --help` describes them."""

    latents: int = option("latents")
    categories: int = option("categories")
    beta: float | None = option("beta")
    beta_ramp: float = option("beta_ramp")
    likelihood: str = option("likelihood")
    network: str = option("network")
    precision: str = option("precision")
    steer: float = option("steer")
    products: str | None = option("products")
    shift: int = option("shift")
    teacher: str = option("teacher")
    teach: float = option("teach")


class LatentSpace(abc.ABC):
    """A prior, a posterior and an objective. `params` holds what `init` made, as it is now.

    Attributes:
        heads: The sizes of the encoder's outputs, grouped by the dense layer that they share.
        scale: Divides the code on its way to the decoder, to bring it near unit size.
        caveat: Why `terms` is not a true bound even without its penalties, if it is not.
    """

    heads: Sequence[Sequence[int]]
    scale = 1.0
    caveat = ""

    def __init__(self, config: Any) -> None:
        self.config = config

    def init(self) -> Params:
        """The space's own parameters by name, such as a codebook. They are learnt with the rest."""
        return {}

    @abc.abstractmethod
    def prior(self, params: Params) -> Distribution:
        """p(z)."""

    @abc.abstractmethod
    def posterior(self, params: Params, heads: Heads) -> Distribution:
        """q(z|x)."""

    @abc.abstractmethod
    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        """The training objective."""

    @abc.abstractmethod
    def code(self, params: Params, heads: Heads) -> Code:
        """What the posterior says of each image, without noise."""

    @abc.abstractmethod
    def levels(self, params: Params) -> Float[Array, "latent category width"]:
        """The value that stands for each class in a traversal."""

    def class_counts(self, params: Params) -> Int[Array, " latent"] | None:
        """How many classes each latent uses, if some use only their first few."""
        return None

    def decoder_input(self, sample: Array) -> Array:
        """What the decoder gets for a sample of the prior or the posterior."""
        return sample


def class_log_probabilities(head: Array, config: VaeConfig) -> Float[Array, "... latent category"]:
    """ln φ. Table C.1's softplus head is read as unnormalised probabilities."""
    logits = _LOGIT_GAIN * head.reshape(-1, config.latents, config.categories)
    if config.network == "thesis":
        logits = jnp.log(jax.nn.softplus(logits) + 1e-20)
    return jax.nn.log_softmax(logits)
