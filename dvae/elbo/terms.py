"""What every bound takes and returns."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
from jaxtyping import Array, Float

LogLikelihood = Callable[[Array], Float[Array, "..."]]


class Terms(NamedTuple):
    """The terms of an objective. A model without one kind of latent has zero for its KL.

    Attributes:
        penalties: Further costs that are no part of the bound. Each is logged under its name.

    Example:
        >>> Terms(-10.0, 2.0, 1.0, {"sparsity": 0.5}).loss(beta=2)
        17.0
    """

    log_likelihood: Float[Array, "..."]
    kl_continuous: Float[Array, "..."]
    kl_discrete: Float[Array, "..."]
    penalties: Mapping[str, Float[Array, "..."]] = {}

    @property
    def kl(self) -> Float[Array, "..."]:
        return self.kl_continuous + self.kl_discrete

    @property
    def elbo(self) -> Float[Array, "..."]:
        """R - KL."""
        return self.log_likelihood - self.kl

    def penalised(self, **penalties: Float[Array, "..."]) -> "Terms":
        """The same terms, with these penalties added."""
        return self._replace(penalties={**self.penalties, **penalties})

    def loss(self, beta: float | Array = 1.0) -> Float[Array, "..."]:
        """-R + β·(KL + penalties). At β = 1 and without penalties, it is the negated ELBO."""
        return beta * (self.kl + sum(self.penalties.values())) - self.log_likelihood


class Noise(NamedTuple):
    """Standard normal and standard Gumbel draws. Given these, a bound is deterministic."""

    normal: Float[Array, "... latent"]
    gumbel: Float[Array, "... latent category"]


def sample_noise(key: Array, latents: int, categories: int) -> Noise:
    """The noise for one example. Map it over keys with `jax.vmap` for a batch.

    Example:
        >>> sample_noise(jax.random.key(0), 4, 2).gumbel.shape
        (4, 2)
    """
    first, second = jax.random.split(key)
    return Noise(
        jax.random.normal(first, (latents,)), jax.random.gumbel(second, (latents, categories))
    )
