"""Makes one concept of the latents that follow one factor, without labels.

A VAE spends several latents on a large factor, each cut at another place, and more on the ways in
which factors interact. Three steps undo that:

1. Each two-class cut is moved to where the images are thinnest, by two-means in the whitened
   space of all the features. Twins end at the same place, at the factor's middle or in its gap.
2. Concepts are taken one by one, each time the one that tells most that is new about the pictures.
   Those whose scores correlate with it are its twins.
3. One whose score follows from the earlier ones, in any smooth way, is no factor and is dropped.

Twins' own classes agree too little for a threshold to find them, hence the first step. A cut stays
at the mean, since a free one drifts off a factor's middle.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.concepts import tuning
from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.models.code import Code, Features, Images


def merge_twins(code: Code, images: Images, latents: Sequence[Concept]) -> list[Concept]:
    """`images` are those of the code's first rows, and `latents` its descriptive latents."""
    if not latents:
        return []
    space, concepts, own = Space(code), list(latents), _standard_scores(latents, code)
    binary = [k for k, concept in enumerate(concepts) if len(concept.shares) == 2]
    for k, direction in zip(binary, sharpen(space.points, own[:, binary]).T, strict=True):
        moved = measured_concept(code, space.thresholds(direction, [0]), concepts[k].latent)
        concepts[k] = moved if max(moved.shares) < 1 else concepts[k]
    own, scores = own[: tuning.TWIN_IMAGES], _standard_scores(concepts, code)[: tuning.TWIN_IMAGES]
    pixels = images[: tuning.TWIN_IMAGES].reshape(-1, images[0].size).astype(np.float32)
    pixels -= pixels.mean(0)
    effects = np.linalg.norm(np.sign(scores[: len(pixels)].T, dtype=np.float32) @ pixels, axis=1)
    merged = []
    for group in independent_groups(scores, effects):
        # A cut may have slid to another factor, which its latent then does not draw.
        concept, follows = concepts[group[0]], np.abs(scores[:, group[0]] @ own) / len(own)
        group.sort(key=lambda k: -follows[k] if concept.cut else 0)
        twins = tuple(
            latents[k].latent for k in group[1:] if follows[k] > tuning.TRAVERSAL_CORRELATION
        )
        first = latents[group[0]]
        merged.append(replace(concept, id=first.id, latent=first.latent, twins=twins))
    return merged


def _standard_scores(concepts: Sequence[Concept], code: Code) -> np.ndarray:
    scores = np.stack([concept.read(code).scores for concept in concepts], axis=1)
    return (scores - scores.mean(0)) / np.maximum(scores.std(0), 1e-9)


def sharpen(points: Features, scores: np.ndarray) -> np.ndarray:
    """From each column of scores, a nearby direction with few images around its middle.

    It is two-means with soft sides, or the fixed point of FastICA's log cosh contrast with a ridge.
    The cut stays at the mean. Left free, as in Lloyd's algorithm, it drifts off a factor's middle.
    """
    covariance = points.T @ points / len(points)
    ridge = tuning.SHARPENING_RIDGE * np.eye(len(covariance))
    regress = np.linalg.solve(covariance + ridge, points.T) / len(points)
    for _ in range(tuning.SHARPENING_ROUNDS):
        directions = regress @ np.tanh(
            tuning.SHARPENING_SLOPE * scores / np.maximum(scores.std(0), 1e-9)
        )
        scores = points @ directions
    return directions


def independent_groups(scores: np.ndarray, effects: np.ndarray) -> list[list[int]]:
    """Groups the columns of standardised scores. Each group's leader comes first."""
    alike = np.abs(scores.T @ scores) > tuning.TWIN_CORRELATION * len(scores)
    left, groups, new = np.ones(len(alike), bool), [], np.ones(len(alike))
    while (left & (new > tuning.MIN_UNEXPLAINED)).any():
        leader = int(np.argmax(np.where(left & (new > tuning.MIN_UNEXPLAINED), new * effects, -1)))
        left[leader] = False
        groups.append([leader, *np.flatnonzero(left & alike[leader]).tolist()])
        left &= ~alike[leader]
        new = _unexplained(scores[:, [group[0] for group in groups]], scores)
    return groups


def _unexplained(known: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The variance that a regression on radial basis functions leaves in each target."""
    centres = known[: min(tuning.RBF_CENTRES, len(known) // tuning.IMAGES_PER_RBF_CENTRE)]
    distances = np.square(known).sum(1)[:, None] + np.square(centres).sum(1) - 2 * known @ centres.T
    bumps = np.exp(-distances / (tuning.RBF_WIDTH * known.shape[1]))
    basis = np.column_stack([bumps, known, known[:, 0] ** 0])
    weights = np.linalg.solve(basis.T @ basis + 1e-3 * np.eye(basis.shape[1]), basis.T @ targets)
    freedom = max(len(known) - known.shape[1], 1)
    return np.square(targets - basis @ weights).sum(0) / freedom
