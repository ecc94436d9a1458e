"""Decides whether a set's images may be embedded with merged tokens, by trying both ways."""

import logging

import numpy as np

from dvae.data.cache import copy_rows
from dvae.models.code import Images
from dvae.models.words.encoder import ALL, MERGED, Encoder

_TRIED = 16
_FEWEST = 200  # With fewer images, the trial would cost much of what merging saves.
# Photographs of food and shoes have 0.97 or more, and advertisements and web pages about 0.9.
_LEAST_FIDELITY = 0.95

logger = logging.getLogger(__name__)


def fidelity(exact: np.ndarray, merged: np.ndarray) -> float:
    """The mean cosine between the two vectors of an image, once each set's mean is taken off.

    Concepts are differences within a set, so what all its images share must not count.
    """
    exact, merged = exact - exact.mean(0), merged - merged.mean(0)
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(merged, axis=1)
    return float(np.mean(np.sum(exact * merged, axis=1) / np.maximum(lengths, 1e-12)))


def suitable_tokens(encoder: Encoder, images: Images) -> str:
    """`MERGED` where that saves time and leaves a sample's vectors nearly as they are."""
    import jax

    if len(images) < _FEWEST or jax.default_backend() != "cpu":
        return ALL
    logger.info("Trying a quicker way to embed, with merged tokens, on %d images.", _TRIED)
    sample = copy_rows(images, np.linspace(0, len(images) - 1, _TRIED).astype(int).tolist())
    exact, merged = (encoder.images(sample, tokens) for tokens in (ALL, MERGED))
    found = fidelity(exact, merged)
    tokens = MERGED if found >= _LEAST_FIDELITY else ALL
    outcome = "close enough to use" if tokens == MERGED else "too far off, so it is not used"
    logger.info("Its vectors agree with the exact ones at %.3f, which is %s.", found, outcome)
    return tokens
