"""Runs a stack of layers on several parts of a batch, so that a CPU can use all its cores.

XLA runs each of these convolutions on one core, but it runs independent ones side by side.
Small parts also stay in the cache.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

# With fewer parts XLA often leaves a core idle; with more, compiling takes too long.
_PARTS, _SMALLEST = 8, 2


def in_chunks(layers: Callable[[Array], Any], x: Array) -> Any:
    """`layers(x)`, for layers that treat each image alone. Accelerators get the whole batch."""
    count = min(len(x) // _SMALLEST, _PARTS) if jax.default_backend() == "cpu" else 1
    if count <= 1:
        return layers(x)
    outputs = [layers(part) for part in jnp.array_split(x, count)]
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *outputs)
