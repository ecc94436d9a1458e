"""Classes for standard normal latents, by equal bins of [-3, 3] (section 3.4)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from dvae.elbo.distributions import Normal, bin_edges, bin_probabilities
from dvae.models.code import Code


def binned_code(posterior: Normal, categories: int) -> Code:
    """A latent's class is the bin of its posterior mean."""
    return Code(
        posterior.mean[..., None],
        jnp.digitize(posterior.mean, bin_edges(categories)),
        bin_probabilities(posterior, categories),
        jnp.exp(2 * posterior.log_scale),
    )


def bin_centres(latents: int, categories: int) -> Float[Array, "latent category 1"]:
    centres = (jnp.arange(categories) + 0.5) * 6 / categories - 3
    return jnp.broadcast_to(centres[:, None], (latents, categories, 1))
