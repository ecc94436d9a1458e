"""The importance-weighted estimate on x ~ N(w·z, 0.5²), whose evidence is known exactly."""

import doctest
import importlib
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, special, stats

from dvae import elbo

X, SIGMA, W = 0.8, 0.5, np.array([0.7, -0.3])
WIDE = elbo.Normal(jnp.array([[0.2, 0.1]]), jnp.array([[0.2, 0.2]]))
UNEVEN, EVEN = jnp.log(jnp.array([[[0.7, 0.3], [0.4, 0.6]]])), jnp.log(jnp.full((2, 2), 0.5))
CODES, CORNERS = jnp.array([[-1.0, 1.0]] * 2), np.array(list(itertools.product((-1, 1), repeat=2)))
MIXTURE = elbo.mixture_prior(2, 2)
CASES = {
    "normal": (WIDE, elbo.Normal(0.0, 0.0), stats.norm.pdf(X, 0, np.sqrt(SIGMA**2 + W @ W))),
    "mixture": (
        elbo.Mixture(UNEVEN, elbo.Normal(2.8 * CODES[None], jnp.zeros((1, 2, 2)))),
        MIXTURE,
        stats.norm.pdf(X, 3 * CORNERS @ W, np.sqrt(SIGMA**2 + 0.36 * W @ W)).mean(),
    ),
    "codebook": (
        elbo.Categorical(UNEVEN, CODES),
        elbo.Categorical(EVEN, CODES),
        stats.norm.pdf(X, CORNERS @ W, SIGMA).mean(),
    ),
    # At a temperature of 1 the relaxed prior is uniform, here over the unit square.
    "relaxed": (
        elbo.Relaxed(UNEVEN, 1.0),
        elbo.Relaxed(EVEN, 1.0),
        integrate.dblquad(lambda a, b: stats.norm.pdf(X, W @ [a, b], SIGMA), 0, 1, 0, 1)[0],
    ),
}


def noise_for(samples, repeats):
    keys = jax.random.split(jax.random.key(0), (samples, repeats))
    return jax.vmap(jax.vmap(lambda key: elbo.sample_noise(key, 2, 2)))(keys)


@pytest.mark.parametrize("name", CASES)
def test_it_rises_from_the_elbo_to_the_known_log_likelihood(name):
    posterior, prior, evidence = CASES[name]

    def log_likelihood(z):
        z = jnp.exp(z[..., 0]) if name == "relaxed" else z
        return jax.scipy.stats.norm.logpdf(X, z @ W, SIGMA)

    one, few, many = (
        elbo.importance_weighted(posterior, prior, noise_for(*shape), log_likelihood)
        for shape in ((1, 40_000), (8, 5000), (1000, 200))
    )
    np.testing.assert_allclose(one.log_likelihood, one.elbo, atol=1e-5)
    assert one.elbo.mean() < few.log_likelihood.mean() < many.log_likelihood.mean()
    assert many.log_likelihood.mean() == pytest.approx(np.log(evidence), abs=0.02)
    if name == "normal":
        np.testing.assert_allclose(many.rate.mean(), elbo.normal_kl(WIDE, prior).sum(), atol=0.01)


def test_the_total_correlation_equals_scipys_densities():
    z, mean, log_scale = np.random.default_rng(0).normal(size=(3, 5, 4))
    each = stats.norm.logpdf(z[:, None], mean, np.exp(log_scale))
    expected = special.logsumexp(each.sum(-1), 1, b=0.2) - special.logsumexp(each, 1, b=0.2).sum(-1)
    found = elbo.total_correlation(z, elbo.Normal(mean, log_scale))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_every_public_function_has_an_example_that_runs():
    functions = [getattr(elbo, name) for name in elbo.__all__ if name.islower()]
    assert all(">>>" in function.__doc__ for function in functions)
    for module in {function.__module__ for function in functions}:
        assert not doctest.testmod(importlib.import_module(module)).failed
