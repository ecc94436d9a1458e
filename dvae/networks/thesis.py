"""The network of Table C.1: four convolutions, FC-256, and the mirrored decoder."""

from collections.abc import Callable, Sequence

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array

from dvae.networks import convolution
from dvae.networks.interface import OUTPUT_GAIN, Network

Operation = Callable[[Array, Array], Array]


class _Convolution(nn.Module):
    operation: Operation
    features: int
    upwards: bool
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
        y = self.operation(x.astype(self.dtype), kernel.astype(self.dtype))
        return y + bias.astype(self.dtype)


class _Encoder(nn.Module):
    shape: tuple[int, ...]
    heads: Sequence[Sequence[int]]
    down: Operation
    dtype: DTypeLike

    @nn.compact
    def __call__(self, pixels: Array) -> list[Array]:
        x = pixels.reshape(-1, *self.shape)
        for features in (32, 32, 64, 64):
            x = nn.relu(_Convolution(self.down, features, False, self.dtype)(x))
        outputs = []
        for group in self.heads:
            hidden = nn.relu(nn.Dense(256, dtype=self.dtype)(x.reshape(len(x), -1)))
            outputs += [nn.Dense(size)(hidden) for size in group]
        return outputs


class _Decoder(nn.Module):
    shape: tuple[int, ...]
    outputs: int
    up: Operation
    dtype: DTypeLike

    @nn.compact
    def __call__(self, code: Array, _components: Array) -> list[Array]:
        side, channels = self.shape[0] // 16, self.shape[2]
        x = nn.relu(nn.Dense(256, dtype=self.dtype)(code))
        x = nn.relu(nn.Dense(side * side * 64, dtype=self.dtype)(x)).reshape(-1, side, side, 64)
        for features in (64, 32, 32):
            x = nn.relu(_Convolution(self.up, features, True, self.dtype)(x))
        maps = [
            _Convolution(self.up, channels, True, self.dtype, OUTPUT_GAIN)(x)
            for _ in range(self.outputs)
        ]
        return [image.reshape(len(code), -1).astype(jnp.float32) for image in maps]


def thesis_network(
    shape: tuple[int, ...],
    heads: Sequence[Sequence[int]],
    outputs: int,
    dtype: DTypeLike,
    down: Operation = convolution.down,
    up: Operation = convolution.up,
) -> Network:
    """Builds the network for images of `shape`. Each group of heads has its own FC-256."""
    return Network(
        _Encoder(shape, tuple(map(tuple, heads)), down, dtype),
        _Decoder(shape, outputs, up, dtype),
        lambda images: images.reshape(len(images), -1),
        lambda pixels: pixels.reshape(-1, *shape),
    )
