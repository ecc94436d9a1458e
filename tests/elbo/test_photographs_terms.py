"""The correlated likelihood, the teacher's term and each latent's KL, against SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy import optimize, stats

from dvae import elbo
from dvae.elbo.likelihoods import COLOUR_WEIGHT, NEIGHBOUR_CORRELATION


def covariance(rows, columns, channels):
    """From the process that makes the errors, and not from the filter that undoes it."""

    def along(count):
        lags = np.subtract.outer(np.arange(count), np.arange(count))
        response = np.where(lags >= 0, NEIGHBOUR_CORRELATION ** np.abs(lags), 0)
        return response @ response.T

    grey = np.full((channels, channels), 1 / channels)
    colours = grey + (np.eye(channels) - grey) / COLOUR_WEIGHT**2
    colours /= np.linalg.det(colours) ** (1 / channels)
    return np.kron(np.kron(along(rows), along(columns)), colours)


@pytest.mark.parametrize("shape", [(3, 4, 3), (2, 32, 3), (5, 3, 1)])
def test_the_correlated_likelihood_is_a_normalised_gaussian(shape):
    images, means = np.random.default_rng(0).random((2, 4, *shape), np.float32)
    reference = stats.multivariate_normal(cov=0.3 * covariance(*shape))
    np.testing.assert_allclose(
        elbo.correlated_log_likelihood(images, means, 0.3),
        reference.logpdf((images - means).reshape(4, -1)),
        rtol=1e-4,
    )


def test_the_teachers_term_is_a_gaussian_and_ignores_images_without_scores():
    random, known = np.random.default_rng(0), np.array([True, False, True])
    features, weights, bias, scores = (
        random.standard_normal(shape, np.float32) for shape in [(3, 4), (4, 2), 2, (3, 2)]
    )

    def loss(features):
        return elbo.distillation_loss(features, weights, bias, scores, known)

    density = stats.norm(features @ weights + bias).logpdf(scores).sum(1)
    np.testing.assert_allclose(loss(features), known * (-density - np.log(2 * np.pi)), rtol=1e-4)
    check_grads(loss, (jnp.array(features),), order=1, eps=0.01)
    assert not jax.grad(lambda f: loss(f).sum())(features)[1].any()


def gaussian_kl(q, p):
    return q.expect(lambda z: q.logpdf(z) - p.logpdf(z))


def test_each_latents_kl_matches_quadrature():
    prior, components = elbo.mixture_prior(1, 2), [stats.norm(m, 0.6) for m in (-3, 3)]
    weights, means = np.array([0.2, 0.8]), np.array([-2.0, 2.5])
    own = elbo.Normal(jnp.array(means)[None], jnp.log(jnp.full((1, 2), 0.4)))
    each = [gaussian_kl(stats.norm(m, 0.4), p) for m, p in zip(means, components, strict=True)]
    full = elbo.Mixture(jnp.log(weights)[None], own)
    of_class = stats.entropy(weights, [0.5, 0.5])
    np.testing.assert_allclose(elbo.latent_kl(full, prior), [of_class + weights @ each], rtol=1e-4)
    np.testing.assert_allclose(elbo.posterior_mean(full), [[weights @ means]], rtol=1e-5)

    each = [gaussian_kl(stats.norm(0.1, 0.4), p) for p in components]
    best = optimize.minimize_scalar(
        lambda g: stats.entropy([g, 1 - g], [0.5, 0.5]) + np.dot([g, 1 - g], each), bounds=(0, 1)
    )
    mean_field = elbo.Normal(jnp.array([0.1]), jnp.log(jnp.array([0.4])))
    np.testing.assert_allclose(elbo.latent_kl(mean_field, prior), [best.fun], rtol=1e-4)

    relaxed = elbo.Relaxed(jnp.log(weights)[None], 0.5)
    even = elbo.Relaxed(jnp.log(jnp.full(2, 0.5)), 0.5)
    np.testing.assert_allclose(elbo.latent_kl(relaxed, even), [of_class], rtol=1e-4)


def test_a_unit_is_active_from_a_variance_of_a_hundredth():
    means = np.array([-1, 1])[:, None, None] * np.array([0.09, 0.11])[:, None]
    assert elbo.active_units(means).tolist() == [False, True]
