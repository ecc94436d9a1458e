"""The network of Table C.1: four convolutions, FC-256, and the mirrored decoder."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array

from dvae.networks import convolution
from dvae.networks.chunks import in_chunks
from dvae.networks.dense import Dense
from dvae.networks.interface import OUTPUT_GAIN, Network


class _Convolution(nn.Module):
    features: int
    upwards: bool
    plain: bool
    dtype: DTypeLike
    gain: float = 2**0.5

    @nn.compact
    def __call__(self, x: Array) -> Array:
        inputs = x.shape[-1]
        shape = (4, 4, self.features, inputs) if self.upwards else (4, 4, inputs, self.features)
        taps = 4 if self.upwards else 16  # The positions that reach one output.
        kernel = self.param(
            "kernel", nn.initializers.normal(self.gain / (taps * inputs) ** 0.5), shape
        )
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        if self.upwards:
            operation = convolution.native_up if self.plain else convolution.up
        else:
            operation = convolution.native_down if self.plain else convolution.down
        y = operation(x.astype(self.dtype), kernel.astype(self.dtype))
        return y + bias.astype(self.dtype)[None, None, None]


# Flax names weights after their class, so stored runs need the class to keep its name.
Convolution = _Convolution


class _Encoder(nn.Module):
    shape: tuple[int, ...]
    heads: Sequence[Sequence[int]]
    plain: bool
    dtype: DTypeLike

    @nn.compact
    def __call__(self, pixels: Array) -> list[Array]:
        layers = [_Convolution(n, False, self.plain, self.dtype) for n in (32, 32, 64, 64)]

        def convolve(x: Array) -> Array:
            x = x.reshape(-1, *self.shape)
            for layer in layers:
                x = nn.relu(layer(x))
            return x.reshape(len(x), -1)

        x = convolve(pixels) if self.plain else in_chunks(convolve, pixels)
        outputs = []
        for group in self.heads:
            hidden = nn.relu(Dense(256, dtype=self.dtype)(x))
            outputs += [Dense(size)(hidden) for size in group]
        return outputs


class _Decoder(nn.Module):
    shape: tuple[int, ...]
    outputs: int
    plain: bool
    dtype: DTypeLike

    @nn.compact
    def __call__(self, code: Array, _components: Array) -> list[Array]:
        rows, columns, channels = self.shape[0] // 16, self.shape[1] // 16, self.shape[2]
        x = nn.relu(Dense(256, dtype=self.dtype)(code))
        x = nn.relu(Dense(rows * columns * 64, dtype=self.dtype)(x)).reshape(-1, rows, columns, 64)
        layers = [_Convolution(n, True, self.plain, self.dtype) for n in (64, 32, 32)]
        heads = [
            _Convolution(channels, True, self.plain, self.dtype, OUTPUT_GAIN)
            for _ in range(self.outputs)
        ]

        def convolve(x: Array) -> list[Array]:
            for layer in layers:
                x = nn.relu(layer(x))
            return [head(x).reshape(len(x), -1).astype(jnp.float32) for head in heads]

        return convolve(x) if self.plain else in_chunks(convolve, x)


def build(
    config: Any,
    shape: tuple[int, ...],
    heads: Sequence[Sequence[int]],
    outputs: int,
    plain: bool = False,
) -> Network:
    """Builds the network for images of `shape`. Each group of heads has its own FC-256.

    `plain` turns off everything that makes it fast on a CPU, for comparison.
    """
    dtype = jnp.dtype(config.precision)
    return Network(
        _Encoder(shape, tuple(map(tuple, heads)), plain, dtype),
        _Decoder(shape, outputs, plain, dtype),
        lambda images: images.reshape(len(images), -1),
        lambda pixels: pixels.reshape(-1, *shape),
    )
