"""`gmm_full`, with each cut then moved to where the images are thinnest.

A latent's class is a cut through the space of all the latents' logits. Training leaves it a
little askew, since the decoder can mend one latent's errors from the others. Two-means in the
whitened space turns it towards the nearest gap, or towards an axis of a uniform box of factors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dvae.models import gmm_full
from dvae.models.interface import Code
from dvae.models.readout.linear import Features, Standardiser, cut_at, make_readout
from dvae.models.readout.staged import Staged, staged
from dvae.runs.options import number
from dvae.training.step import Params

_ROUNDS = 20
_RIDGE = 0.1
_LEAST_SPREAD = 1.0  # Of a logit. A latent with less says too little to start from.
_SAME = 0.95


@dataclass(frozen=True)
class Config(gmm_full.Config):
    latents: int = number(64, 1, 1024, whole=True)
    categories: int = number(2, 2, 2, whole=True)


def sharpen(features: Features, directions: np.ndarray) -> np.ndarray:
    """Moves each column w to a local maximum of E|x·w| / sqrt(E(x·w)² + ridge·|w|²)."""
    covariance = features.T @ features / len(features)
    regress = np.linalg.solve(covariance + _RIDGE * np.eye(len(covariance)), features.T)
    for _ in range(_ROUNDS):
        directions = regress @ np.sign(features @ directions) / len(features)
    return directions


def _learn(sample: Code, encode: Callable[[np.ndarray], Code]) -> Params:
    standardise = Standardiser.fit(sample)
    features = standardise(sample)
    directions = sharpen(features, np.diag(standardise.scale >= _LEAST_SPREAD) * 1.0)
    scores = features @ directions
    scores /= np.maximum(scores.std(0), 1e-9)
    alike = np.abs(scores.T @ scores) > _SAME * len(scores)
    order = np.argsort(-np.abs(scores).mean(0), kind="stable")
    for place, latent in enumerate(order):  # Cuts that have met become one: the clearest.
        earlier = order[:place]
        if (alike[latent, earlier] & directions[:, earlier].any(0)).any():
            directions[:, latent] = 0
    scorers = [cut_at(direction, 0, features) for direction in directions.T]
    return make_readout(scorers, standardise, sample, np.zeros(len(scorers), bool))


def build(config: Config, shape: tuple[int, ...]) -> Staged:
    return staged(gmm_full.build(config, shape), _learn)
