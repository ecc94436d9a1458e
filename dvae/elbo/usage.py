"""How much each latent is used: its own KL, and whether it is an active unit."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from dvae.elbo.distributions import Categorical, Distribution, Normal, normal_kl, same_rank
from dvae.elbo.gumbel import Relaxed
from dvae.elbo.mixture import Mixture

ACTIVE_VARIANCE = 0.01


def latent_kl(posterior: Distribution, prior: Distribution) -> Float[Array, "... latent"]:
    """The KL of each latent in closed form. For a mixture it is that of y_i and z_i together.

    With G_k = KL(q(z_i) ‖ p(z_i|k)), a normal posterior under a mixture gets the mean field at
    its optimum, -ln Σ_k π_k exp(-G_k). A Gumbel-Softmax latent gets the KL of its class.

    Raises:
        NotImplementedError: For other distributions than those of `dvae.elbo`.

    Example:
        >>> print(latent_kl(Normal(jnp.array([0.0, 2.0]), jnp.zeros(2)), Normal(0.0, 0.0)))
        [0. 2.]
    """
    match posterior, prior:
        case Normal() as q, Normal() as p:
            return normal_kl(q, p)
        case Normal(mean, log_scale), Mixture(log_weights, components):
            kls = normal_kl(Normal(mean[..., None], log_scale[..., None]), components)
            return -jax.nn.logsumexp(jnp.subtract(*same_rank(log_weights, kls)), axis=-1)
        case Mixture(log_q, own), Mixture(log_p, components):
            continuous = jnp.sum(jnp.exp(log_q) * normal_kl(own, components), axis=-1)
            return _class_kl(log_q, log_p) + continuous
        case (Categorical(log_q) | Relaxed(log_q), Categorical(log_p) | Relaxed(log_p)):
            return _class_kl(log_q, log_p)
    raise NotImplementedError(f"no closed form for {type(posterior)} and {type(prior)}")


def _class_kl(log_q: Array, log_p: Array) -> Array:
    """As `categorical_kl`, but a class may be impossible."""
    log_q, log_p = same_rank(log_q, log_p)
    return jnp.sum(jnp.where(jnp.isfinite(log_q), jnp.exp(log_q) * (log_q - log_p), 0), axis=-1)


def posterior_mean(posterior: Distribution) -> Float[Array, "... latent width"]:
    """E[z_i | x]. For a Gumbel-Softmax latent it is that of its one-hot class.

    Example:
        >>> print(posterior_mean(Normal(jnp.array([2.0]), jnp.zeros(1))))
        [[2.]]
    """
    match posterior:
        case Normal(mean):
            return mean[..., None]
        case Mixture(log_weights, Normal(values)) | Categorical(log_weights, values):
            return jnp.sum(jnp.multiply(*same_rank(jnp.exp(log_weights), values)), -1)[..., None]
        case Relaxed(log_weights):
            return jnp.exp(log_weights)
    raise NotImplementedError(f"no closed form for {type(posterior)}")


def active_units(means: Float[Array, "example latent width"]) -> Bool[Array, " latent"]:
    """Var_x(E[z_i | x]) > 0.01 (Burda et al. 2016), from `posterior_mean` of many examples.

    Example:
        >>> print(active_units(jnp.array([[[0.0], [1.0]], [[0.0], [-1.0]]])))
        [False  True]
    """
    return jnp.var(means, axis=0).sum(-1) > ACTIVE_VARIANCE
