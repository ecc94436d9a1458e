"""The multiple-cause vector quantiser: each pixel is drawn by one quantiser alone (2.3.2.2).

It is learnt by hard EM. Each image picks a view from each quantiser, judged on that quantiser's
own pixels, and each pixel goes to the quantiser that predicts it best over all the images.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from dvae.elbo.likelihoods import MIN_SCALE
from dvae.models.interface import Code, Images
from dvae.models.survey.direct import Direct
from dvae.models.survey.quantisers import QuantiserConfig, choice_code, choice_levels, one_hot
from dvae.models.survey.subspace import pixel_rows
from dvae.training.step import Params

Config = QuantiserConfig
Pixels = Float[np.ndarray, "image pixel"]
Views = Float[np.ndarray, "latent view pixel"]
Gates = Float[np.ndarray, "latent pixel"]

_STARTS, _ITERATIONS = 6, 20


class _Solution(NamedTuple):
    explained: float
    views: Views
    gates: Gates


def _errors(centred: Pixels, views: Views, gates: Gates) -> np.ndarray:
    """[image, latent, view]: the squared error on the latent's pixels, less a constant."""
    gated = views * gates[:, None]
    products = centred @ gated.reshape(-1, gated.shape[-1]).T
    return (gated * views).sum(-1) - 2 * products.reshape(-1, *views.shape[:2])


class Mcvq(Direct):
    """`views` are offsets from the mean image, and zero outside their quantiser's `gates`."""

    sample_values = 1000 * 64 * 64 * 3

    def learn(self, images: Images) -> Params:
        pixels, random = pixel_rows(images), np.random.default_rng(self.config.seed)
        mean = pixels.mean(0)
        varies = np.ptp(images, axis=0).any(-1).repeat(self.shape[-1])
        centred = pixels[:, varies] - mean[varies]
        solutions = (self._solve(centred, random) for _ in range(_STARTS))
        best = max(solutions, key=lambda found: found.explained)
        views = np.zeros((*best.views.shape[:2], len(mean)), np.float32)
        gates = np.zeros((len(views), len(mean)), np.float32)
        views[..., varies], gates[:, varies] = best.views * best.gates[:, None], best.gates
        left = (np.square(centred).sum(dtype=float) - best.explained) / centred.size
        variance = np.float32(max(left, MIN_SCALE**2))
        return {"mean": mean, "views": views, "gates": gates, "variance": variance}

    def encode(self, params: Params, images: Images) -> Code:
        mean, views, gates = (np.asarray(params[name]) for name in ("mean", "views", "gates"))
        errors = _errors(pixel_rows(images) - mean, views, gates)
        return choice_code(errors, float(params["variance"]))

    def decode(self, params: Params, values: Any) -> Any:
        offsets = np.tensordot(values, np.asarray(params["views"]), 2)
        return (offsets + np.asarray(params["mean"])).reshape(-1, *self.shape)

    def levels(self) -> np.ndarray:
        return choice_levels(self.config)

    def _solve(self, centred: Pixels, random: np.random.Generator) -> _Solution:
        choices = self._start(centred, random)
        for _ in range(_ITERATIONS):
            design = one_hot(choices, self.config.categories)
            counts = design.sum(0)[..., None]
            sums = (design.reshape(len(design), -1).T @ centred).reshape(*counts.shape[:2], -1)
            views = sums / np.maximum(counts, 1)
            explained = (views * sums).sum(1)
            # A pixel's channels go together.
            explained = explained.reshape(len(views), -1, self.shape[-1]).sum(-1)
            gates = one_hot(explained.argmax(0), len(views)).T.repeat(self.shape[-1], axis=1)
            before, choices = choices, _errors(centred, views, gates).argmin(-1)
            if np.array_equal(before, choices):
                break
        return _Solution(float(explained.max(0).sum(dtype=float)), views, gates)

    def _start(self, centred: Pixels, random: np.random.Generator) -> np.ndarray:
        """First choices: each quantiser sorts the images by the pixels that vary with a random one.

        As in k-means++, pixels and images are likelier to be drawn while they are unexplained.
        """
        energy = np.square(centred).sum(0)
        unexplained, choices = energy.copy(), []
        for _ in range(self.config.latents):
            pixel = _sample(unexplained, random)
            shared = np.square(centred[:, pixel] @ centred) / (energy[pixel] * energy + 1e-12)
            unexplained *= np.maximum(1 - shared, 0)
            own = centred[:, (region := shared > 0.1 * shared.max())]
            distances, nearest = [], np.ones(len(own))
            for _ in range(self.config.categories):
                distances.append(np.square(own - own[_sample(nearest, random)]) @ shared[region])
                nearest = np.min(distances, axis=0)
            choices.append(np.argmin(distances, axis=0))
        return np.stack(choices, axis=1)


def _sample(weights: np.ndarray, random: np.random.Generator) -> int:
    chances = weights.astype(float) + 1e-12
    return int(random.choice(len(chances), p=chances / chances.sum()))


build = Mcvq
