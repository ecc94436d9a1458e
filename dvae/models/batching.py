"""Runs a model over any number of images."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

_BATCH = 128


def in_batches(function: Callable[[Any], Any], inputs: np.ndarray) -> Any:
    """Pads to one batch size: one compilation, and no result depends on its neighbours."""
    parts = []
    for start in tqdm(
        range(0, len(inputs), _BATCH), "Encoding", delay=2, leave=False, disable=None
    ):
        batch = inputs[np.arange(start, start + _BATCH) % len(inputs)]
        parts.append(jax.tree.map(np.array, function(batch)))
    return jax.tree.map(lambda *arrays: np.concatenate(arrays)[: len(inputs)], *parts)
