"""Each bound on a toy model, x ~ N(w·z, 0.5²), whose evidence is known exactly."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy import integrate, special, stats

from dvae.elbo.distributions import Normal
from dvae.elbo.gaussian import gaussian_elbo
from dvae.elbo.gumbel import categorical_objective, relaxed_elbo
from dvae.elbo.mixture import Mixture, full_elbo, mean_field_elbo, mixture_prior
from dvae.elbo.terms import Noise, sample_noise

X, SIGMA, W = 0.8, 0.5, np.array([0.7, -0.3])
DRAWS = 200_000
CENTRES = np.array([-3.0, 0.0, 3.0])
GRID = np.linspace(-12, 12, 4801)


def draws(latents, categories):
    keys = jax.random.split(jax.random.key(0), DRAWS)
    return jax.vmap(lambda key: sample_noise(key, latents, categories))(keys)


@pytest.fixture(scope="module")
def noise():
    return draws(2, 3)


def linear(z):
    return jax.scipy.stats.norm.logpdf(X, z @ W[: z.shape[-1]], SIGMA)


def expected_log_likelihood(mean, variance):
    return stats.norm.logpdf(X, W @ mean, SIGMA) - W**2 @ variance / (2 * SIGMA**2)


def kl_by_quadrature(q, p):
    return integrate.simpson(q.pdf(GRID) * (q.logpdf(GRID) - p.logpdf(GRID)), x=GRID)


def assert_mean(samples, expected):
    samples = np.asarray(samples, np.float64)
    assert samples.mean() == pytest.approx(expected, abs=4 * samples.std() / DRAWS**0.5 + 1e-4)


def mixture_evidence():
    scale = np.sqrt(SIGMA**2 + 0.36 * W @ W)
    means = [W @ centre for centre in itertools.product(CENTRES, repeat=2)]
    return np.log(stats.norm.pdf(X, means, scale).mean())


def random_mixture(seed):
    random = np.random.default_rng(seed)
    normal = Normal(CENTRES + random.normal(0, 0.5, (2, 3)), random.uniform(-1.5, 0, (2, 3)))
    return Mixture(special.log_softmax(random.normal(size=(2, 3)), axis=-1), normal)


def best_found(bound, start):
    """Climbs the bound by gradient, to see that not even a fitted posterior passes the evidence."""
    gradient = jax.jit(jax.grad(bound))
    for _ in range(300):
        start = jax.tree.map(lambda p, g: p + 0.05 * g, start, gradient(start))
    return start


def test_the_prior_is_the_one_of_section_5_2():
    prior = mixture_prior(3, 5, anchored=1)
    np.testing.assert_allclose(np.exp(prior.log_weights), 0.2, rtol=1e-6)
    np.testing.assert_allclose(prior.components.mean[1:], [[-3, -1.5, 0, 1.5, 3]] * 2, atol=1e-6)
    np.testing.assert_allclose(np.exp(prior.components.log_scale[:, 0]), [1, 0.6, 0.6], rtol=1e-6)
    assert not prior.components.mean[0].any()


def test_gaussian_terms_and_bound(noise):
    mean, scale = np.array([0.6, -0.2]), np.array([0.6, 0.9])
    terms = gaussian_elbo(Normal(mean, np.log(scale)), noise, linear)
    kl = sum(
        kl_by_quadrature(stats.norm(m, s), stats.norm()) for m, s in zip(mean, scale, strict=True)
    )
    assert_mean(terms.log_likelihood, expected_log_likelihood(mean, scale**2))
    assert terms.kl == pytest.approx(kl, rel=1e-5)
    assert_mean(terms.loss(7.0), 7 * kl - expected_log_likelihood(mean, scale**2))
    assert -terms.loss().mean() < stats.norm.logpdf(X, 0, np.sqrt(SIGMA**2 + W @ W))


def test_gaussian_bound_is_tight_at_the_true_posterior():
    variance = 1 / (1 + W[0] ** 2 / SIGMA**2)
    posterior = Normal(np.array([variance * W[0] * X / SIGMA**2]), np.log([variance]) / 2)
    bound = -gaussian_elbo(posterior, draws(1, 2), linear).loss()
    assert_mean(bound, stats.norm.logpdf(X, 0, np.hypot(SIGMA, W[0])))


@pytest.mark.parametrize("sampled_kl", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_full_terms_equal_enumeration_and_bound_the_evidence(noise, seed, sampled_kl):
    posterior = random_mixture(seed)
    phi, (mean, log_scale) = np.exp(posterior.log_weights), posterior.components
    terms = full_elbo(posterior, mixture_prior(2, 3), noise, linear, 0.7, sampled_kl)
    rows = np.arange(2)
    reconstruction = sum(
        phi[rows, y].prod() * expected_log_likelihood(mean[rows, y], np.exp(2 * log_scale[rows, y]))
        for y in itertools.product(range(3), repeat=2)
    )
    continuous = sum(
        phi[i, k]
        * kl_by_quadrature(
            stats.norm(mean[i, k], np.exp(log_scale[i, k])), stats.norm(CENTRES[k], 0.6)
        )
        for i, k in np.ndindex(2, 3)
    )
    assert_mean(terms.log_likelihood, reconstruction)
    assert_mean(terms.kl_continuous, continuous)
    assert_mean(terms.kl_discrete, stats.entropy(phi, np.ones((2, 3)), axis=1).sum())
    assert (np.ndim(terms.kl_continuous) == 1) == sampled_kl
    assert -terms.loss().mean() < mixture_evidence()


def test_full_bound_is_tight_at_the_true_posterior():
    joint = stats.norm.pdf(X, W[0] * CENTRES, np.hypot(SIGMA, 0.6 * W[0])) / 3
    variance = 1 / (1 / 0.36 + W[0] ** 2 / SIGMA**2)
    mean = variance * (CENTRES / 0.36 + W[0] * X / SIGMA**2)
    components = Normal(mean[None], np.full((1, 3), np.log(variance) / 2))
    posterior = Mixture(np.log(joint / joint.sum())[None], components)
    bound = -full_elbo(posterior, mixture_prior(1, 3), draws(1, 3), linear).loss()
    assert_mean(bound, np.log(joint.sum()))


def test_exact_kl_gradient_equals_finite_differences():
    one = Noise(jnp.zeros(2), jnp.zeros((2, 3)))
    posterior = jax.tree.map(jnp.asarray, random_mixture(0))
    check_grads(
        lambda q: full_elbo(q, mixture_prior(2, 3), one, linear).kl,
        (posterior,),
        1,
        ["rev"],
        eps=1e-2,
    )


@pytest.mark.parametrize("anchored", [0, 1])
def test_mean_field_terms_equal_quadrature(noise, anchored):
    mean, scale = np.array([1.2, -0.4]), np.array([0.7, 0.5])
    prior = mixture_prior(2, 3, anchored)
    terms = mean_field_elbo(Normal(mean, np.log(scale)), prior, noise, linear)
    continuous = discrete = 0.0
    for i in range(2):
        q = stats.norm(mean[i], scale[i])
        parts = [stats.norm() if i < anchored else stats.norm(m, 0.6) for m in CENTRES]
        gamma = special.softmax([part.logpdf(GRID) for part in parts], axis=0)
        kls = np.array([kl_by_quadrature(q, part) for part in parts])
        continuous += integrate.simpson(q.pdf(GRID) * (kls @ gamma), x=GRID)
        discrete += integrate.simpson(q.pdf(GRID) * (np.log(3) - stats.entropy(gamma)), x=GRID)
    assert_mean(terms.log_likelihood, expected_log_likelihood(mean, scale**2))
    assert_mean(terms.kl_continuous, continuous)
    assert_mean(terms.kl_discrete, discrete)


@pytest.mark.parametrize("anchored", [0, 1])
def test_a_fitted_mean_field_bound_stays_below_the_evidence(noise, anchored):
    prior, few = mixture_prior(2, 3, anchored), jax.tree.map(lambda a: a[:2000], noise)
    start = Normal(jnp.array([0.5, 0.0]), jnp.full(2, -1.0))
    fitted = best_found(lambda q: -mean_field_elbo(q, prior, few, linear).loss().mean(), start)
    evidence = mixture_evidence()
    if anchored:
        scale = np.sqrt(SIGMA**2 + W[0] ** 2 + 0.36 * W[1] ** 2)
        evidence = np.log(stats.norm.pdf(X, W[1] * CENTRES, scale).mean())
    assert evidence - 2 < -mean_field_elbo(fitted, prior, noise, linear).loss().mean() < evidence


def first_share(z):
    """x ~ N(z₁, 0.1²) for one latent of two categories."""
    return jax.scipy.stats.norm.logpdf(X, z[..., 0, 0], 0.1)


def relaxed_references(p, tau):
    """R, KL and ln p(x) by quadrature over logit z₁, which is logistic."""
    u = np.linspace(-60, 60, 24_001)
    q, prior = stats.logistic(special.logit(p) / tau, 1 / tau), stats.logistic(0, 1 / tau)
    log_likelihood = stats.norm.logpdf(X, special.expit(u), 0.1)
    return (
        integrate.simpson(q.pdf(u) * log_likelihood, x=u),
        integrate.simpson(q.pdf(u) * (q.logpdf(u) - prior.logpdf(u)), x=u),
        np.log(integrate.simpson(prior.pdf(u) * np.exp(log_likelihood), x=u)),
    )


@pytest.mark.parametrize(("p", "tau"), [(0.9, 0.5), (0.7, 1.0), (0.99, 4.0)])
def test_relaxed_terms_equal_quadrature_and_bound_the_evidence(p, tau):
    reconstruction, kl, evidence = relaxed_references(p, tau)
    arguments = (np.log([[p, 1 - p]]), np.log([[0.5, 0.5]]), draws(1, 2), first_share, tau)
    terms, stand_in = relaxed_elbo(*arguments), categorical_objective(*arguments)
    assert_mean(terms.log_likelihood, reconstruction)
    assert_mean(terms.kl, kl)
    assert -terms.loss().mean() < evidence
    assert_mean(stand_in.log_likelihood, reconstruction)
    assert stand_in.kl == pytest.approx(stats.entropy([p, 1 - p], [0.5, 0.5]), abs=1e-5)
    assert stand_in.kl < kl


def test_the_categorical_stand_in_is_not_a_bound():
    p, tau = 0.9999, 6.0
    posterior, prior = np.log([[p, 1 - p]]), np.log([[0.5, 0.5]])
    terms = categorical_objective(posterior, prior, draws(1, 2), first_share, tau)
    assert -terms.loss().mean() > relaxed_references(p, tau)[2] + 1
