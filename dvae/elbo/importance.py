"""The importance-weighted estimate of ln p(x) (Burda et al. 2016), from any posterior and prior."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from dvae.elbo.distributions import Distribution
from dvae.elbo.terms import LogLikelihood, Noise


class Estimate(NamedTuple):
    """Monte Carlo estimates for each example, in nats.

    Attributes:
        log_likelihood: The importance-weighted bound on ln p(x). It is never below `elbo`.
        elbo: -distortion - rate.
        rate: KL(q(z|x) ‖ p(z)).
        distortion: -E_q ln p(x|z).
    """

    log_likelihood: Float[Array, "..."]
    elbo: Float[Array, "..."]
    rate: Float[Array, "..."]
    distortion: Float[Array, "..."]


def importance_weighted(
    posterior: Distribution, prior: Distribution, noise: Noise, log_likelihood: LogLikelihood
) -> Estimate:
    """ln (1/S) Σ_s p(x|z_s) p(z_s) / q(z_s|x). The first axis of `noise` holds the S samples.

    In expectation it is the ELBO at S = 1, and it rises to ln p(x) as S grows.

    Example:
        >>> from dvae.elbo import Normal
        >>> normal, noise = Normal(0.0, 0.0), Noise(jnp.ones((8, 1)), jnp.zeros((8, 1, 1)))
        >>> estimate = importance_weighted(normal, normal, noise, lambda z: -z.sum())
        >>> print(f"{estimate.log_likelihood:.1f}")
        -1.0
    """

    def one(noise: Noise) -> tuple[Array, Array]:
        z = posterior.rsample(noise)
        return posterior.log_prob(z) - prior.log_prob(z), -log_likelihood(z)

    rates, distortions = jax.lax.map(one, noise)  # In turn, so that memory does not grow with S.
    rate, distortion = rates.mean(0), distortions.mean(0)
    weighted = jax.nn.logsumexp(-rates - distortions, axis=0) - jnp.log(float(len(rates)))
    return Estimate(weighted, -rate - distortion, rate, distortion)
