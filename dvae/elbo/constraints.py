"""How badly a code breaks each form of constraint (Ridgeway 2016, section 2.4.1).

A view is one number an image, which is to stand for one factor.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Views = Float[Array, "constraint member view"]
Losses = Float[Array, "constraint view"]

# Makes a triplet all but certain when its distances differ by the spread of a unit-sized view.
_SHARPNESS = 4.0


def contrastive(distance: Array, equal: Array) -> Array:
    """Equal pairs meet, and the others keep a margin of 1 (18, as Hadsell et al. have it)."""
    return jnp.square(jnp.where(equal > 0, distance, jax.nn.relu(1 - distance)))


def triplet_loss(nearer: Array, farther: Array) -> Array:
    """-ln p of a triplet, from the anchor's two dissimilarities (21)."""
    return jax.nn.softplus(nearer - farther)


def violations(form: str, views: Views, amounts: Float[Array, " constraint"]) -> Losses:
    """For each view, the loss if the constraint is about that view."""
    step, amounts = views[:, 1] - views[:, 0], amounts[:, None]
    if form == "equality":
        return contrastive(jnp.abs(step), amounts)
    if form == "distance":
        return jnp.square(jnp.abs(step) - amounts)
    if form == "inequality":
        farther = jnp.abs(views[:, 2] - views[:, 0])
        return triplet_loss(_SHARPNESS * jnp.abs(step), _SHARPNESS * farther)
    if form == "analogy":
        again = views[:, 3] - views[:, 2]
        # A view that never moved would complete every analogy.
        moves = jnp.square(step - again) + jax.nn.relu(1 - step * again)
        return moves + _of_others(step**2 + again**2) / 2
    unknown = contrastive(jnp.abs(step), jnp.zeros(()))
    return jnp.where(amounts == 0, unknown, jnp.square(step - amounts)) + _of_others(step**2)


def attributed(losses: Losses, factors: Int[Array, " constraint"] | None) -> Array:
    """The loss in each one's own view. Without names, -ln of an even mixture of the views."""
    if factors is None:
        return jnp.log(losses.shape[1]) - jax.nn.logsumexp(-losses, axis=1)
    return jnp.take_along_axis(losses, factors[:, None], axis=1)[:, 0]


def _of_others(losses: Losses) -> Losses:
    return losses.sum(1, keepdims=True) - losses
