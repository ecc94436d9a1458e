"""A convolutional network for photographs that is still quick on a CPU.

Only the outermost layers work on patches that do not overlap. Between them, strided convolutions
overlap, so the encoder is little moved by a shift and the decoder's outlines run on across patches.
As in the light network, the decoder has a linear shortcut to the leading principal components.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array
from scipy.fft import dct

from dvae.networks.chunks import in_chunks
from dvae.networks.dense import Dense
from dvae.networks.interface import OUTPUT_GAIN, Network
from dvae.networks.thesis import Convolution

_PATCH = 4
_CHANNELS = (24, 48, 64)  # At a quarter, an eighth and a sixteenth of the image's side.
_HIDDEN = 256
_IMAGES_A_PART = 16
_COLOUR_GAIN, _EDGE_GAIN = 5.0, 0.6  # Stored weights depend on these.


def _activate(x: Array) -> Array:
    return nn.leaky_relu(x, 0.1)


def _convolved(layers: Sequence[nn.Module], x: Array) -> Array:
    def convolve(part: Array) -> Array:
        for layer in layers:
            part = _activate(layer(part))
        return part

    return in_chunks(convolve, x, _IMAGES_A_PART)


def _patch_basis(channels: int) -> np.ndarray:
    """Rescales a patch so that its colours and edges vary about as much as its brightness does.

    The layers could learn this map, but without it a short run never gets to the rarer colours.
    """
    frequencies = np.arange(_PATCH)
    cosines = dct(np.eye(_PATCH), norm="ortho") * (1 + _EDGE_GAIN * frequencies)
    colours = _COLOUR_GAIN * np.eye(channels) + (1 - _COLOUR_GAIN) / channels
    return np.kron(np.kron(cosines, cosines), colours).astype(np.float32) / 2


class _Encoder(nn.Module):
    grid: tuple[int, int]
    heads: Sequence[int]
    dense: Callable[..., Dense]
    dtype: DTypeLike

    @nn.compact
    def __call__(self, pixels: Array) -> list[Array]:
        count, (rows, columns) = len(pixels), self.grid
        x = pixels.reshape(count, rows, _PATCH, columns, -1).swapaxes(2, 3)
        x = x.reshape(count * rows * columns, -1)
        x = _activate(self.dense(_CHANNELS[0])(x @ _patch_basis(x.shape[1] // _PATCH**2)))
        layers = [Convolution(channels, False, False, self.dtype) for channels in _CHANNELS[1:]]
        x = _convolved(layers, x.reshape(count, rows, columns, -1))
        x = _activate(self.dense(_HIDDEN)(x.reshape(count, -1)))
        return [Dense(size)(x) for size in self.heads]


class _Decoder(nn.Module):
    grid: tuple[int, int]
    channels: int
    outputs: int
    dense: Callable[..., Dense]
    dtype: DTypeLike

    @nn.compact
    def __call__(self, code: Array, components: Array) -> list[Array]:
        count, (rows, columns) = len(code), self.grid
        hidden = _activate(self.dense(_HIDDEN)(code))
        x = _activate(self.dense(rows * columns // 16 * _CHANNELS[2])(hidden))
        layers = [Convolution(channels, True, False, self.dtype) for channels in _CHANNELS[1::-1]]
        x = _convolved(layers, x.reshape(count, rows // 4, columns // 4, -1))
        quiet = nn.initializers.normal(OUTPUT_GAIN / _CHANNELS[0] ** 0.5)

        def output() -> Array:
            layer = self.dense(_PATCH**2 * self.channels, kernel_init=quiet)
            patches = layer(x.reshape(-1, _CHANNELS[0])) @ np.linalg.inv(
                _patch_basis(self.channels)
            )
            patches = patches.reshape(count, rows, columns, _PATCH, -1)
            return patches.swapaxes(2, 3).reshape(count, -1).astype(jnp.float32)

        mean, *rest = (output() for _ in range(self.outputs))
        amounts = Dense(len(components), kernel_init=nn.initializers.zeros)(hidden)
        return [mean + amounts @ components, *rest]


def build(
    config: Any, shape: tuple[int, ...], heads: Sequence[Sequence[int]], outputs: int
) -> Network:
    """Builds the network for images of `shape`. All heads share one dense layer."""
    grid, dtype = (shape[0] // _PATCH, shape[1] // _PATCH), jnp.dtype(config.precision)
    dense = functools.partial(Dense, dtype=dtype, products=config.products or "float32")
    return Network(
        _Encoder(grid, tuple(size for group in heads for size in group), dense, dtype),
        _Decoder(grid, shape[2], outputs, dense, dtype),
        lambda images: images.reshape(len(images), -1),
        lambda pixels: pixels.reshape(-1, *shape),
    )
