"""Runs a model over any number of images."""

import sys
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

_BATCH = 128


def in_batches(function: Callable[[Any], Any], inputs: np.ndarray) -> Any:
    """Pads to one batch size: one compilation, and no result depends on its neighbours."""
    parts = []
    interval = 0.2 if sys.stderr.isatty() else 10  # A log file gets a line now and then.
    starts = range(0, len(inputs), _BATCH)
    for start in tqdm(starts, "Encoding", delay=3, leave=False, mininterval=interval, unit="batch"):
        batch = inputs[np.arange(start, start + _BATCH) % len(inputs)]
        # Accelerators would round the products, and some images would change their concepts.
        with jax.default_matmul_precision("highest"):
            parts.append(jax.tree.map(np.array, function(batch)))
    return jax.tree.map(lambda *arrays: np.concatenate(arrays)[: len(inputs)], *parts)
