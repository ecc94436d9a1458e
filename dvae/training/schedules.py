"""Quantities that change with a run's progress, which goes from 0 to 1."""

import jax.numpy as jnp
from jaxtyping import Array

FINAL_TEMPERATURE = 0.5


def ramped_beta(beta: float, ramp: float, progress: Array) -> Array:
    """Rises geometrically from 1 to `beta` over the first `ramp` of the run."""
    if ramp == 0 or beta <= 1:
        return jnp.asarray(beta)
    return beta ** jnp.minimum(progress / ramp, 1.0)


def temperature(progress: Array) -> Array:
    """Equation 4.1, scaled to the run's length. It is exact for 500,000 steps."""
    stage = jnp.floor(500 * progress + 1e-4)  # The margin absorbs float32's rounding.
    return jnp.maximum(FINAL_TEMPERATURE, jnp.exp(-0.01 * stage))
