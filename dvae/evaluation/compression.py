"""Compression: what it costs to store a code, and how much of the images that keeps."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from dvae.evaluation.probe import indicators
from dvae.tables.labels import Classes

_BLOCK = 4096  # Pixels at a time, to bound the memory.


def bits_an_item(code: Classes) -> float:
    """The sum of the concepts' entropies. What two concepts share is paid for twice."""
    return float(sum(entropy(np.bincount(classes), base=2) for classes in code.T))


def variance_kept(code: Classes, images: NDArray[np.uint8]) -> float | None:
    """R² of the pixels, from a linear decoder fitted on the first 80% and scored on the rest.

    The same decoder serves every code, so models that cannot draw are scored too.
    """
    cut, pixels = len(code) * 4 // 5, images.reshape(len(images), -1)
    features = indicators(code)
    features -= features[:cut].mean(0)
    solver = np.linalg.pinv(features[:cut], rcond=1e-8)
    left = total = 0.0
    for start in range(0, pixels.shape[1], _BLOCK):
        block = pixels[:, start : start + _BLOCK].astype(np.float64)
        block -= block[:cut].mean(0)
        left += np.square(block[cut:] - features[cut:] @ (solver @ block[:cut])).sum()
        total += np.square(block[cut:]).sum()
    return float(1 - left / total) if total else None
