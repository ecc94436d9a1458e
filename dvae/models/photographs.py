"""Tells photographs from drawings, since a VAE needs another recipe for each."""

import numpy as np

from dvae.models.code import Images

_SAMPLE = 200
_FROM_BACKGROUND = 16  # Grey levels by which a pixel of an object differs from the picture's edge.
# The generated drawings have 0.29 to 0.80, and seven public sets of photographs 0.001 to 0.08.
MOST_FLAT = 0.12


def flat_share(images: Images) -> float:
    """The share of the objects' pixels that exactly equal those beside and below them."""
    sample = images[:: max(1, len(images) // _SAMPLE)].astype(np.int16)
    edges = [sample[:, 0], sample[:, -1], sample[:, :, 0], sample[:, :, -1]]
    background = np.median(np.concatenate(edges, axis=1), axis=1)[:, None, None]
    pixels = sample[:, :-1, :-1]
    objects = np.abs(pixels - background).max(-1) > _FROM_BACKGROUND
    flat = (pixels == sample[:, 1:, :-1]).all(-1) & (pixels == sample[:, :-1, 1:]).all(-1)
    return float(flat[objects].mean()) if objects.any() else 1.0


def are_photographs(images: Images) -> bool:
    """Drawings are filled with flat colours, and photographs are shaded almost everywhere."""
    return flat_share(images) < MOST_FLAT
