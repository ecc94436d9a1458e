"""Concepts from constraints: for each factor, the linear view of the features that obeys them best.

The losses have many minima, so there are two starts. One is the single feature that fits best, and
the ridge then pulls towards it: a good code needs few answers. The other is the leading eigenvector
of a quadratic stand-in, in which pairs that should be far pull and pairs that should be near push.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.optimize
from jaxtyping import Array, Float

from dvae.concepts import tuning
from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.elbo.constraints import attributed, violations
from dvae.models.code import Code, features_of
from dvae.supervision.constraints import Constraints
from dvae.supervision.examples import Constrained


def constrained_concepts(
    constraints: Constraints, code: Code, space: Space, categories: int
) -> list[Concept]:
    """One concept for each factor, in their order. `code` is that of all the run's images."""
    views = fit_views(constraints, code, space)
    spread = (space.points @ views).std(0)
    if not constraints.names:
        views = views[:, spread >= tuning.MIN_VIEW_SPREAD * spread.max()]
    return [measured_concept(code, space.k_means(view, categories)) for view in views.T]


def fit_views(
    constraints: Constraints, code: Code, space: Space
) -> Float[np.ndarray, "feature view"]:
    used = np.random.default_rng(0).permutation(len(constraints.rows))[: tuning.VIEW_CONSTRAINTS]
    rows, members = np.unique(constraints.rows[used], return_inverse=True)
    asked = Constrained(
        image=space.standardise(features_of(code)[rows]).astype(np.float32),
        members=members.reshape(len(used), -1),
        factor=constraints.factors[used] if constraints.names else None,
        amount=constraints.unit_amounts()[used],
    )
    single, mixed = _single_features(constraints, asked), _eigenvectors(constraints, asked)
    tries = [
        _refine(constraints.form, asked, *way) for way in ((single, single), (mixed, 0 * mixed))
    ]
    return min(tries, key=lambda found: found[0])[1]


def _single_features(constraints: Constraints, asked: Constrained) -> np.ndarray:
    """Without names, each view in turn takes the feature that adds most to the mixture."""
    start = np.zeros((asked.image.shape[1], constraints.views))
    mixture = 0.0
    for view in range(constraints.views):
        own = np.flatnonzero(asked.factor == view) if constraints.names else slice(None)
        members = asked.members[own][: tuning.VIEW_START_CONSTRAINTS]
        amounts = asked.amount[own][: tuning.VIEW_START_CONSTRAINTS]
        losses = np.asarray(_each_alone(constraints.form, asked.image[members], amounts))
        if not constraints.names:
            fits = np.exp(-losses)
            undecided = (constraints.views - view - 1) * fits.mean((0, 1))
            losses = -np.log(mixture + fits + undecided + 1e-20)
            losses[:, start.any(1)] += 1e3
        scale, feature = np.unravel_index(losses.sum(-1).argmin(), losses.shape[:2])
        start[feature, view] = tuning.VIEW_START_SCALES[scale]
        if not constraints.names:
            mixture = mixture + fits[scale, feature]
    return start


@functools.partial(jax.jit, static_argnums=0)
def _each_alone(form: str, features: Any, amounts: Any) -> Float[Array, "scale feature constraint"]:
    def losses(scale: Array) -> Array:
        alone = jax.vmap(lambda view: violations(form, scale * view[..., None], amounts)[:, 0], 2)
        return alone(features)

    return jax.lax.map(losses, tuning.VIEW_START_SCALES)


def _eigenvectors(
    constraints: Constraints, asked: Constrained
) -> Float[np.ndarray, "feature view"]:
    features = asked.image.astype(np.float64)
    covariance = features.T @ features / len(features)
    metric = covariance + tuning.VIEW_WHITENING_RIDGE * np.eye(len(covariance))

    def leading(chosen: np.ndarray | slice, count: int) -> np.ndarray:
        pull = _pull(constraints.form, features, asked.members[chosen], asked.amount[chosen])
        vectors = scipy.linalg.eigh(pull + pull.T, metric)[1][:, ::-1]
        return 0.5 * vectors[:, np.arange(count) % vectors.shape[1]]

    if asked.factor is None:
        return leading(slice(None), constraints.views)
    start = np.hstack([leading(asked.factor == i, 1) for i in range(constraints.views)])
    if constraints.form == "change":  # The one form that can tell a view from its mirror image.
        steps = np.diff((features @ start)[asked.members, asked.factor[:, None]])[:, 0]
        start *= np.where(np.bincount(asked.factor, steps * asked.amount, len(start.T)) < 0, -1, 1)
    return start


def _pull(form: str, features: np.ndarray, members: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    step = features[members[:, 1]] - features[members[:, 0]]
    if form == "inequality":
        farther = features[members[:, 2]] - features[members[:, 0]]
        return farther.T @ farther - step.T @ step
    if form == "analogy":
        return step.T @ (features[members[:, 3]] - features[members[:, 2]])
    far = {"equality": 1 - amounts, "distance": amounts}.get(form)
    return step.T @ step if far is None else (step.T * (far - far.sum() / max(len(far), 1))) @ step


@functools.partial(jax.jit, static_argnums=1)
@jax.value_and_grad
def _loss(weights: Array, form: str, asked: Constrained, centre: Array) -> Array:
    losses = violations(form, (asked.image @ weights)[asked.members], asked.amount)
    ridge = tuning.VIEW_RIDGE * jnp.square(weights - centre).sum()
    return (attributed(losses, asked.factor).sum() + ridge) / len(losses)


def _refine(
    form: str, asked: Constrained, start: np.ndarray, centre: np.ndarray
) -> tuple[float, np.ndarray]:
    placed = jax.device_put(asked, jax.local_devices()[0])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = _loss(flat.reshape(start.shape).astype(np.float32), form, placed, centre)
        return float(loss), np.asarray(gradient, np.float64).ravel()

    limit = {"maxiter": tuning.VIEW_ITERATIONS}
    found = scipy.optimize.minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", options=limit
    )
    return found.fun, found.x.reshape(start.shape)
