"""How labels or constraints steer a VAE: they must hold of a linear map of its code."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.elbo.constraints import attributed, violations
from dvae.supervision.examples import Constrained, Labelled, with_constraints, with_labelled
from dvae.supervision.stored import Supervision
from dvae.training.batches import Examples
from dvae.training.step import Context, Metrics, Params

Features = Float[Array, "image feature"]


def examples(images: np.ndarray, supervision: Supervision) -> Examples:
    if supervision.constraints:
        return with_constraints(images, supervision.constraints)
    factors = supervision.factors
    return with_labelled(images, factors, [factor.targets() for factor in factors])


def initial_head(features: int, supervision: Supervision, seed: int) -> Params:
    """Constraints cannot tell a view from its mirror image, so zero would be a saddle for them."""
    if supervision.constraints:
        weights = np.random.default_rng(seed).normal(size=(features, supervision.constraints.views))
        return {"weights": jnp.asarray(0.1 * weights / features**0.5, jnp.float32)}
    outputs = sum(factor.targets().shape[1] for factor in supervision.factors)
    return {"weights": jnp.zeros((features, outputs)), "bias": jnp.zeros(outputs)}


def error(
    head: Params,
    features_of: Callable[[Array], Features],
    batch: Labelled | Constrained,
    form: str,
    context: Context,
) -> Metrics:
    """One term, named for the log."""
    if isinstance(batch, Labelled):
        features = features_of(batch.labelled)
        return {"label_error": label_error(head, features, batch.targets, batch.known, context)}
    members = batch.members
    features = features_of(members.reshape(-1, *members.shape[2:])).reshape(*members.shape[:2], -1)
    views = unit_sized(features, context) @ head["weights"]
    return {"constraint_error": attributed(violations(form, views, batch.amount), batch.factor)}


def label_error(
    head: Params,
    features: Features,
    targets: Float[Array, "image output"],
    known: Array,
    context: Context,
) -> Float[Array, " image"]:
    """The squared error of the linear map."""
    predicted = unit_sized(features, context) @ head["weights"] + head["bias"][None]
    return jnp.sum(known * jnp.square(predicted - targets), axis=1)


def unit_sized(features: Array, context: Context) -> Array:
    squares = jnp.mean(jnp.square(features).reshape(len(features), -1), axis=1)
    return features / jnp.sqrt(context.average(squares) + 1e-4)
