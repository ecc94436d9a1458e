"""What a model needs of a network."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
from jaxtyping import Array, Shaped


class Network(NamedTuple):
    """An encoder and its decoder.

    Both work on flat pixels in whatever order is fastest for them. A likelihood is a sum over
    pixels, so training never has to put them back.

    Attributes:
        encoder: Flat pixels to one array for each head.
        decoder: A flat code to one array of flat pixels for each output.
        flatten: [image, row, column, channel] to flat pixels.
        unflatten: Its inverse.
    """

    encoder: nn.Module
    decoder: nn.Module
    flatten: Callable[[Shaped[Array, "image row column channel"]], Shaped[Array, "image pixel"]]
    unflatten: Callable[[Shaped[Array, "image pixel"]], Shaped[Array, "image row column channel"]]
