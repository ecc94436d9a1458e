import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

from dvae.elbo.quantised import quantise
from dvae.elbo.sticks import extra_breaks, stick_log_weights


def test_the_weights_are_those_of_breaking_a_stick():
    logits, random = np.array([-0.5, 0.3, -1.0, 0.8]), np.random.default_rng(0)
    stops = np.column_stack([random.random((200_000, 4)) < expit(logits), np.ones(200_000)])
    drawn, log_weights = stops.argmax(1), stick_log_weights(jnp.array(logits))
    np.testing.assert_allclose(np.exp(log_weights), np.bincount(drawn) / len(drawn), atol=0.004)
    np.testing.assert_allclose(
        extra_breaks(log_weights), np.maximum(drawn - 1, 0).mean(), atol=0.01
    )


def test_quantising_takes_each_latents_own_nearest_code_and_passes_gradients_through():
    z, codes = jnp.array([[0.2, 0.2]]), jnp.array([[-1.0, 0.0, 1.0], [0.5, 2.0, 3.0]])
    values, classes, error = quantise(z, codes)
    assert classes.tolist() == [[1, 0]]
    np.testing.assert_allclose(values, [[0, 0.5]], atol=1e-6)
    np.testing.assert_allclose(error, [2 * (0.2**2 + 0.3**2)], rtol=1e-5)
    through, to_codes = jax.grad(lambda *a: quantise(*a).values.sum(), (0, 1))(z, codes)
    assert (through.tolist(), np.any(to_codes)) == ([[1, 1]], False)
    pulled, moved = jax.grad(lambda *a: quantise(*a).error.sum(), (0, 1))(z, codes)
    np.testing.assert_allclose(pulled, [[0.4, -0.6]], rtol=1e-5)
    np.testing.assert_allclose(moved, [[0, -0.4, 0], [0.6, 0, 0]], rtol=1e-5)
