"""The default network: three layers on patches that do not overlap, and one dense layer.

Pixels are ordered so that every patch, and every patch of patches, is contiguous. Each layer is
then a reshape and one matrix product.

The decoder also has a linear shortcut from its dense layer to the images' leading principal
components. Without it, a short run learns shapes and never gets to colours.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.networks.dense import Dense
from dvae.networks.interface import OUTPUT_GAIN, Network

_GRID = 4  # The side of the last feature map, whatever the image's size.
_CHANNELS = (24, 48, 64)
_HIDDEN = 256
_ORDER = (0, 4, 1, 5, 2, 6, 3)


def _activate(x: Array) -> Array:
    return nn.leaky_relu(x, 0.1)


class _Encoder(nn.Module):
    heads: Sequence[int]
    dense: Callable[..., Dense]

    @nn.compact
    def __call__(self, pixels: Array) -> list[Array]:
        x, count = pixels, len(pixels)
        for channels, patches in zip(_CHANNELS, (16, 4, 1), strict=True):
            x = x.reshape(count * _GRID**2 * patches, -1)
            x = _activate(self.dense(channels)(x))
        x = _activate(self.dense(_HIDDEN)(x.reshape(count, -1)))
        return [Dense(size)(x) for size in self.heads]


class _Decoder(nn.Module):
    patch_values: int
    outputs: int
    dense: Callable[..., Dense]

    @nn.compact
    def __call__(self, code: Array, components: Array) -> list[Array]:
        hidden = _activate(self.dense(_HIDDEN)(code))
        x = _activate(self.dense(_GRID**2 * _CHANNELS[2])(hidden))
        for inputs, channels in zip(_CHANNELS[:0:-1], _CHANNELS[1::-1], strict=True):
            x = _activate(self.dense(4 * channels)(x.reshape(-1, inputs)))
        x = x.reshape(-1, _CHANNELS[0])
        quiet = nn.initializers.normal(OUTPUT_GAIN / _CHANNELS[0] ** 0.5)
        layers = [self.dense(self.patch_values, kernel_init=quiet) for _ in range(self.outputs)]
        mean, *rest = (
            layer(x, add_bias=layer is not layers[0]).reshape(len(code), -1).astype(jnp.float32)
            for layer in layers
        )
        amounts = Dense(len(components), kernel_init=nn.initializers.zeros)(hidden)
        # The mean's bias is one more component, in the amount 1. Added to each patch, it would be
        # fused into the likelihood's gradient, which XLA would then not vectorise.
        bias = jnp.resize(layers[0].variables["params"]["bias"], (1, mean.shape[1]))
        amounts = jnp.pad(amounts, [(0, 0), (0, 1)], constant_values=1)
        return [mean + amounts @ jnp.concatenate([components, bias]), *rest]


def _reordered(x: Array, order: np.ndarray) -> Array:
    """Cuts each example into `len(order)` equal lines, and gives the lines in that order."""
    places = len(order) * jnp.arange(len(x))[:, None] + order[None]
    return jnp.take(x.reshape(places.size, -1), places.ravel(), axis=0, mode="clip")


def light_network(
    config: Any, shape: tuple[int, ...], heads: Sequence[Sequence[int]], outputs: int
) -> Network:
    """Builds the network for images of `shape`. All heads share one dense layer."""
    rows, columns, channels = shape
    high, wide = rows // (4 * _GRID), columns // (4 * _GRID)
    # The rows of the smallest patches move whole. XLA gathers them 30 times as fast as it
    # transposes their pixels.
    lines = np.arange(rows * 4 * _GRID).reshape(_GRID, 2, 2, high, _GRID, 2, 2)
    order = lines.transpose(_ORDER).ravel()

    def flatten(images: Array) -> Array:
        return _reordered(images, order).reshape(len(images), -1)

    def unflatten(pixels: Array) -> Array:
        return _reordered(pixels, order.argsort()).reshape(-1, *shape)

    dense = functools.partial(Dense, dtype=config.precision, products=config.products or "float32")
    encoder = _Encoder(tuple(size for group in heads for size in group), dense)
    return Network(encoder, _Decoder(high * wide * channels, outputs, dense), flatten, unflatten)


build = light_network
