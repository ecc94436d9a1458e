"""What every bound takes and returns."""

from collections.abc import Callable
from typing import NamedTuple

import jax
from jaxtyping import Array, Float

LogLikelihood = Callable[[Array], Float[Array, "..."]]


class Terms(NamedTuple):
    """The terms of a bound. A model without one kind of latent has zero for its KL."""

    log_likelihood: Float[Array, "..."]
    kl_continuous: Float[Array, "..."]
    kl_discrete: Float[Array, "..."]

    @property
    def kl(self) -> Float[Array, "..."]:
        return self.kl_continuous + self.kl_discrete

    def loss(self, beta: float | Array = 1.0) -> Float[Array, "..."]:
        """-R + β·KL, which is the negated bound at β = 1."""
        return beta * self.kl - self.log_likelihood


class Noise(NamedTuple):
    """Standard normal and standard Gumbel draws. Given these, a bound is deterministic."""

    normal: Float[Array, "... latent"]
    gumbel: Float[Array, "... latent category"]


def sample_noise(key: Array, latents: int, categories: int) -> Noise:
    """The noise for one example."""
    first, second = jax.random.split(key)
    return Noise(
        jax.random.normal(first, (latents,)), jax.random.gumbel(second, (latents, categories))
    )
