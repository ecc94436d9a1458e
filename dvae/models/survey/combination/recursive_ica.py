"""Recursive ICA: each layer finds what still ties the sizes of the layer below (equation 15).

The signs are dropped between layers, so the model has no decoder.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from dvae.models.code import Code, Images
from dvae.models.survey.direct import Direct, DirectConfig, padded
from dvae.models.survey.distribution.ica import independent_rotation
from dvae.models.survey.subspace import Points, fit_subspace, project
from dvae.runs.options import option
from dvae.training.step import Params

_LOWER_UNITS = 32
_KNOTS = 256
_RANKS = (np.arange(_KNOTS) + 0.5) / _KNOTS
_NO_VARIANCE = 1e-6


@dataclass(frozen=True)
class Config(DirectConfig):
    layers: int = option("layers")


def size_quantiles(sources: Points) -> np.ndarray:
    return np.quantile(np.abs(sources), _RANKS, axis=0).T.astype(np.float32)


def gaussianised(sources: Points, quantiles: np.ndarray) -> Points:
    """t(z): the size of each source, through its empirical CDF and the normal's inverse."""
    columns = zip(np.abs(sources).T, quantiles, strict=True)
    return np.stack([np.interp(sizes, knots, ndtri(_RANKS)) for sizes, knots in columns], axis=1)


class RecursiveIca(Direct):
    """The latents are the top layer's. The layers below it have at least twice as many units."""

    def learn(self, images: Images) -> Params:
        config = self.config
        units = max(_LOWER_UNITS, 2 * config.latents)
        subspace = fit_subspace(images, units, config.seed, whiten=True)
        white = project(subspace, images)
        rotation = independent_rotation(white, config.seed)
        sources, upper = white @ rotation.T, {}
        for depth in range(2, config.layers + 1):
            layer = self._layer(sources, config.latents if depth == config.layers else units)
            sources, upper[str(depth)] = _apply(layer, sources), layer
        return {"subspace": subspace, "rotation": rotation, "upper": upper}

    def encode(self, params: Params, images: Images) -> Code:
        sources = project(params["subspace"], images) @ np.asarray(params["rotation"]).T
        for depth in range(2, self.config.layers + 1):
            sources = _apply(params["upper"][str(depth)], sources)
        return Code(sources.astype(np.float32)[..., None])

    def _layer(self, sources: Points, units: int) -> Params:
        quantiles = size_quantiles(sources)
        normal = gaussianised(sources, quantiles)
        centred = normal - normal.mean(0)
        _, singular, axes = np.linalg.svd(centred / np.sqrt(len(centred)), full_matrices=False)
        count = min(units, np.sum(singular**2 > _NO_VARIANCE))
        filters = axes[:count] / singular[:count, None]
        if count:
            filters = independent_rotation(centred @ filters.T, self.config.seed) @ filters
        mean, filters = normal.mean(0).astype(np.float32), padded(np.float32(filters), units)
        return {"quantiles": quantiles, "mean": mean, "filters": filters}


def _apply(layer: Params, sources: Points) -> Points:
    normal = gaussianised(sources, np.asarray(layer["quantiles"]))
    return (normal - np.asarray(layer["mean"])) @ np.asarray(layer["filters"]).T


build = RecursiveIca
