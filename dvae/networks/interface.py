"""What a model needs of a network."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
from jaxtyping import Array, Shaped

# A last layer that starts loud teaches the decoder to ignore its code.
OUTPUT_GAIN = 0.1


class Network(NamedTuple):
    """An encoder and its decoder.

    Both work on flat pixels in whatever order is fastest for them. A likelihood is a sum over
    pixels, so training never has to put them back.

    Attributes:
        encoder: Flat pixels to one array for each head.
        decoder: A flat code, and the images' leading principal components as rows of flat
            pixels, to one array of flat pixels for each output.
        flatten: [image, row, column, channel] to flat pixels.
        unflatten: Its inverse.
    """

    encoder: nn.Module
    decoder: nn.Module
    flatten: Callable[[Shaped[Any, "image row column channel"]], Shaped[Array, "image pixel"]]
    unflatten: Callable[[Shaped[Array, "image pixel"]], Shaped[Array, "image row column channel"]]


# A network's module has such a `build`. It takes the run's config, the images' shape, the sizes
# of the heads in their groups, and how many numbers the decoder gives for each pixel.
Builder = Callable[[Any, tuple[int, ...], Sequence[Sequence[int]], int], Network]
