"""Runs a stack of layers on several parts of a batch, so that a CPU can use all its cores.

XLA runs each of these convolutions on one core, but it runs independent ones side by side.
Small parts also stay in the cache.
"""

import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

_PARTS = 8  # With more, compiling takes too long.
# Images a part. Parts are made smaller than is best only to give each core two, since
# with one, a core that finishes early has nothing to take on.
_BEST, _SMALLEST = 8, 2


def in_chunks(layers: Callable[[Array], Any], x: Array, best: int = _BEST) -> Any:
    """`layers(x)`, for layers that treat each image alone. Accelerators get the whole batch."""
    count = min(max(len(x) // best, 2 * (os.cpu_count() or 1)), len(x) // _SMALLEST, _PARTS)
    if count <= 1 or jax.default_backend() != "cpu":
        return layers(x)
    outputs = [layers(part) for part in jnp.array_split(x, count)]
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *outputs)
