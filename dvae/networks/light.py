"""The default network: three layers on patches that do not overlap, and one dense layer.

Pixels are ordered so that every patch, and every patch of patches, is contiguous. Each layer is
then a reshape and one matrix product.

The decoder also has a linear shortcut from its dense layer to the images' leading principal
components. Without it, a short run learns shapes and never gets to colours.
"""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array

from dvae.networks.interface import OUTPUT_GAIN, Network

_GRID = 4  # The side of the last feature map, whatever the image's size.
_CHANNELS = (24, 48, 64)
_HIDDEN = 256
_ORDER = (0, 1, 5, 2, 6, 3, 7, 4, 8, 9)


def _activate(x: Array) -> Array:
    return nn.leaky_relu(x, 0.1)


class _Encoder(nn.Module):
    heads: Sequence[int]
    dtype: DTypeLike

    @nn.compact
    def __call__(self, pixels: Array) -> list[Array]:
        x, count = pixels, len(pixels)
        for channels, patches in zip(_CHANNELS, (16, 4, 1), strict=True):
            x = x.reshape(count * _GRID**2 * patches, -1)
            x = _activate(nn.Dense(channels, dtype=self.dtype)(x))
        x = _activate(nn.Dense(_HIDDEN, dtype=self.dtype)(x.reshape(count, -1)))
        return [nn.Dense(size)(x) for size in self.heads]


class _Decoder(nn.Module):
    patch_values: int
    outputs: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, code: Array, components: Array) -> list[Array]:
        hidden = _activate(nn.Dense(_HIDDEN, dtype=self.dtype)(code))
        x = _activate(nn.Dense(_GRID**2 * _CHANNELS[2], dtype=self.dtype)(hidden))
        for inputs, channels in zip(_CHANNELS[:0:-1], _CHANNELS[1::-1], strict=True):
            x = _activate(nn.Dense(4 * channels, dtype=self.dtype)(x.reshape(-1, inputs)))
        x = x.reshape(-1, _CHANNELS[0])
        quiet = nn.initializers.normal(OUTPUT_GAIN / _CHANNELS[0] ** 0.5)
        layers = [
            nn.Dense(self.patch_values, dtype=self.dtype, kernel_init=quiet)
            for _ in range(self.outputs)
        ]
        mean, *rest = (layer(x).reshape(len(code), -1).astype(jnp.float32) for layer in layers)
        amounts = nn.Dense(len(components), kernel_init=nn.initializers.zeros)(hidden)
        return [mean + amounts @ components, *rest]


def light_network(
    config: Any, shape: tuple[int, ...], heads: Sequence[Sequence[int]], outputs: int
) -> Network:
    """Builds the network for images of `shape`. All heads share one dense layer."""
    (rows, columns, channels), dtype = shape, jnp.dtype(config.precision)
    high, wide = rows // (4 * _GRID), columns // (4 * _GRID)
    split = (-1, _GRID, 2, 2, high, _GRID, 2, 2, wide, channels)

    def flatten(images: Array) -> Array:
        return images.reshape(split).transpose(_ORDER).reshape(len(images), -1)

    def unflatten(pixels: Array) -> Array:
        nested = pixels.reshape([split[axis] for axis in _ORDER])
        return nested.transpose([_ORDER.index(axis) for axis in range(10)]).reshape(-1, *shape)

    encoder = _Encoder(tuple(size for group in heads for size in group), dtype)
    return Network(encoder, _Decoder(high * wide * channels, outputs, dtype), flatten, unflatten)


build = light_network
