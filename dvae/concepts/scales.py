"""Concepts for photographs: each latent's continuous score, in levels.

Real objects vary by degrees, and in more ways than a few two-class concepts can hold. A rule over
levels can use a latent as a scale, or cut it wherever the taste does.
"""

from collections.abc import Sequence

import numpy as np

from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.models.code import Code


def in_levels(code: Code, latents: Sequence[Concept]) -> list[Concept]:
    """Replaces the classes of each descriptive latent by levels with equal shares of the images."""
    space, concepts = Space(code), []
    levels = space.level_count(fewest=2)
    for concept in latents:
        direction = _main_axis(code, space, concept)
        scale = measured_concept(code, space.quantiles(direction, levels), concept.latent)
        concepts.append(scale if max(scale.shares) < 1 else concept)
    return concepts


def _main_axis(code: Code, space: Space, concept: Concept) -> np.ndarray:
    """The least-squares direction, in the latent's own features, of the score that orders it."""
    block = space.features_of_latent(concept.latent)
    direction = np.zeros(space.points.shape[1])
    direction[block] = np.linalg.lstsq(space.points[:, block], concept.read(code).scores)[0]
    return direction
