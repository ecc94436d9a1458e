import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from dvae.elbo import likelihoods
from dvae.elbo.distributions import (
    Normal,
    bin_probabilities,
    categorical_kl,
    normal_kl,
    straight_through_sample,
)
from dvae.elbo.gumbel import relaxed_log_density

means, log_scales = st.floats(-3, 3), st.floats(-2, 1)
logits = st.lists(st.floats(-5, 5), min_size=3, max_size=3).map(special.log_softmax)


@given(means, log_scales, means, log_scales)
def test_normal_kl_equals_quadrature(m, s, big_m, big_s):
    q, p = stats.norm(m, np.exp(s)), stats.norm(big_m, np.exp(big_s))
    z = np.linspace(*q.interval(1 - 1e-12), 2001)
    expected = integrate.simpson(q.pdf(z) * (q.logpdf(z) - p.logpdf(z)), x=z)
    found = normal_kl(Normal(m, s), Normal(big_m, big_s))
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-5)


@given(logits, logits)
def test_categorical_kl_equals_scipy(log_q, log_p):
    expected = stats.entropy(np.exp(log_q), np.exp(log_p))
    assert categorical_kl(log_q, log_p) == pytest.approx(expected, abs=1e-5)


def test_gaussian_cdf_prior_has_the_published_values():
    standard = Normal(jnp.zeros(()), jnp.zeros(()))
    expected = [0.0359, 0.2383, 0.4515, 0.2383, 0.0359]
    np.testing.assert_allclose(bin_probabilities(standard, 5), expected, atol=1e-4)
    np.testing.assert_allclose(bin_probabilities(standard, 2), [0.5, 0.5])


def test_straight_through_is_one_hot_with_the_right_frequencies():
    probabilities = np.array([0.6, 0.3, 0.1])
    gumbel = jax.random.gumbel(jax.random.key(0), (40_000, 3))
    samples = np.asarray(straight_through_sample(jnp.log(probabilities), gumbel, 0.7))
    assert set(np.unique(samples)) == {0.0, 1.0}
    np.testing.assert_allclose(samples.mean(0), probabilities, atol=0.01)


def test_straight_through_has_the_soft_samples_jacobian():
    log_probs, gumbel, tau = np.log([0.6, 0.3, 0.1]), np.array([0.2, 1.1, -0.4]), 0.7
    soft = special.softmax((log_probs + gumbel) / tau)
    jacobian = jax.jacobian(straight_through_sample)(log_probs, gumbel, tau)
    np.testing.assert_allclose(jacobian, (np.diag(soft) - np.outer(soft, soft)) / tau, atol=1e-6)


@pytest.mark.parametrize("tau", [0.5, 1.0, 2.0])
def test_relaxed_density_of_two_classes_is_a_transformed_logistic(tau):
    z = np.linspace(0.02, 0.98, 25)
    logit = stats.logistic(np.log(9) / tau, 1 / tau)
    expected = logit.logpdf(special.logit(z)) - np.log(z * (1 - z))
    found = relaxed_log_density(np.log(np.stack([z, 1 - z], -1)), np.log([0.9, 0.1]), tau)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_relaxed_density_of_three_classes_integrates_to_one():
    axis = np.linspace(-25, 25, 501)
    grid = np.stack(np.meshgrid(axis, axis, [0.0]), -1).reshape(-1, 3)
    log_z = special.log_softmax(grid, axis=-1)
    log_density = relaxed_log_density(log_z, np.log([0.5, 0.3, 0.2]), 0.8)
    assert np.exp(log_density + log_z.sum(-1)).sum() * 0.1**2 == pytest.approx(1, abs=1e-3)


def fitted(x, mean):
    return likelihoods.gaussian_log_likelihood(x, mean, likelihoods.fitted_variance(x, mean))


def test_likelihoods_equal_scipy():
    random = np.random.default_rng(0)
    pixels, mean, raw = random.random((3, 4, 7))
    binary, scale = pixels.round(), 0.02 + special.softplus(raw)
    pairs = [
        (
            likelihoods.bernoulli_log_likelihood(binary, raw),
            stats.bernoulli.logpmf(binary, special.expit(raw)),
        ),
        (
            likelihoods.learnt_gaussian_log_likelihood(pixels, mean, raw),
            stats.norm.logpdf(pixels, mean, scale),
        ),
        (
            fitted(pixels, mean),
            stats.norm.logpdf(pixels, mean, stats.norm.fit((pixels - mean).ravel(), floc=0)[1]),
        ),
        (fitted(pixels, pixels), stats.norm.logpdf(pixels, pixels, 0.02)),
    ]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected.sum(-1), rtol=1e-5)


def test_bernoulli_survives_extreme_logits():
    assert (
        likelihoods.bernoulli_log_likelihood(jnp.array([1.0, 1.0]), jnp.array([200.0, -200.0]))
        == -200
    )


def test_bernoulli_gradient_is_the_residual_even_at_zero():
    pixels, logits = jnp.array([0.2, 1.0, 0.0]), jnp.array([0.0, -3.0, 40.0])
    gradient = jax.grad(likelihoods.bernoulli_log_likelihood, 1)(pixels, logits)
    np.testing.assert_allclose(gradient, pixels - special.expit(logits), atol=1e-6)
