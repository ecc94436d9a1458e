"""The term by which a teacher's scores shape a code (distillation; Hinton et al. 2015)."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from dvae.elbo.distributions import same_rank


def distillation_loss(
    features: Float[Array, "... feature"],
    weights: Float[Array, "feature score"],
    bias: Float[Array, " score"],
    scores: Float[Array, "... score"],
    known: Bool[Array, "..."] | bool = True,
) -> Float[Array, "..."]:
    """½ Σ_j (t_j - (fW + b)_j)² where the teacher's scores t are `known`, and otherwise 0.

    Up to a constant it is -ln N(t; fW + b, I), for features f of the posterior. It is no part of
    the bound on ln p(x), and β does not weigh it.

    Example:
        >>> print(distillation_loss(jnp.ones(2), jnp.eye(2), jnp.zeros(2), jnp.array([1.0, 3.0])))
        2.0
    """
    predicted = jnp.add(*same_rank(features @ weights, bias))
    return jnp.where(known, 0.5 * jnp.sum(jnp.square(scores - predicted), axis=-1), 0)
