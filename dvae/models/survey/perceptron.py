"""A linear map beside one hidden layer: the encoder and decoder of the non-linear models."""

import jax
import numpy as np
from jaxtyping import Array

from dvae.elbo.distributions import same_rank
from dvae.training.step import Params

HIDDEN = 128


def random_weights(random: np.random.Generator, inputs: int, *outputs: int) -> np.ndarray:
    return (random.standard_normal((inputs, *outputs)) / np.sqrt(inputs)).astype(np.float32)


def init_perceptron(random: np.random.Generator, inputs: int, outputs: int) -> Params:
    return {
        "direct": 0.3 * random_weights(random, inputs, outputs),
        "inner": random_weights(random, inputs, HIDDEN),
        "inner_bias": 0.3 * random.standard_normal(HIDDEN, np.float32),
        "outer": 0.3 * random_weights(random, HIDDEN, outputs),
        "bias": np.zeros(outputs, np.float32),
    }


def perceptron(weights: Params, x: Array) -> Array:
    x, inner_bias, bias = same_rank(x, weights["inner_bias"], weights["bias"])
    hidden = jax.nn.silu(x @ weights["inner"] + inner_bias)
    return x @ weights["direct"] + hidden @ weights["outer"] + bias
