"""A start for models with pools: independent components, grouped by being active together.

From a random start, gradients find the components but often leave them in the wrong pools, and no
small step can exchange two of them.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dvae.models.survey.direct import bounded_effort
from dvae.models.survey.distribution.ica import independent_rotation
from dvae.models.survey.subspace import Points

_NO_VARIANCE = 1e-6


class Frame(NamedTuple):
    """`points @ filters.T @ patterns` is nearly the points. Neighbouring rows form a pool."""

    filters: Float[np.ndarray, "unit coordinate"]
    patterns: Float[np.ndarray, "unit coordinate"]


def grouped_frame(points: Points, pools: int, size: int, random: np.random.Generator) -> Frame:
    """Each filter's output has variance 1. Units beyond the points' rank are small and random."""
    centred = (points - points.mean(0)) / np.sqrt(len(points))
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    count = min(pools * size, np.sum(singular**2 > _NO_VARIANCE))
    spare = 0.1 * random.standard_normal((pools * size, points.shape[1])) / points.shape[1] ** 0.5
    filters, patterns = spare.astype(np.float32), spare.astype(np.float32)
    if count:
        scales, axes = singular[:count, None], axes[:count]
        white = points @ (axes / scales).T
        with bounded_effort():
            rotation = independent_rotation(white, int(random.integers(2**31)))
        rotation = rotation[_pool_order(np.abs(white @ rotation.T), size)]
        filters[:count], patterns[:count] = rotation @ (axes / scales), rotation @ (axes * scales)
    return Frame(filters, patterns)


def _pool_order(sizes: Float[np.ndarray, "image unit"], pool: int) -> list[int]:
    """Each pool starts from the most correlated pair left, and takes the units nearest it."""
    centred = sizes - sizes.mean(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    together = centred.T @ centred
    np.fill_diagonal(together, -1)
    order: list[int] = []
    left = list(range(len(together)))
    while left:
        members = order[len(order) - len(order) % pool :]
        pull = together[members].sum(0) if members else together[left].max(0)
        order.append(left.pop(int(pull[left].argmax())))
    return order
