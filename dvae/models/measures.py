"""Plain measures of pixels, for what pretrained encoders cannot see. They download nothing."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dvae.data.cache import copy_rows
from dvae.models.code import Images

_SIDE = 64
_APART = 0.12  # A pixel that differs this much from the background belongs to the object.
_BLOCK = 256


class Measure(NamedTuple):
    """A name, and a phrase for each end. `of_object` ones need a plain background."""

    name: str
    low: str
    high: str
    of_object: bool = False


MEASURES = (
    Measure("brightness", "a dark picture", "a bright picture"),
    Measure("colourfulness", "little colour", "strong colour"),
    Measure("hue", "blue hues", "red hues"),
    Measure("green", "little green", "green hues"),
    Measure("contrast", "low contrast", "high contrast"),
    Measure("detail", "little detail", "much fine detail"),
    Measure("symmetry", "an asymmetric picture", "a symmetric picture"),
    Measure("width", "a narrow object", "a wide object", True),
    Measure("height", "a short object", "a tall object", True),
    Measure("position across", "an object on the left", "an object on the right", True),
    Measure("position up", "an object low in the picture", "an object high in the picture", True),
    Measure("direction", "an object that leans left", "an object that leans right", True),
)
# The last column of `measure` is the share of the picture's edge that has one colour.
WIDTH = len(MEASURES) + 1


def measure(images: Images) -> Float[np.ndarray, "image measure"]:
    """One column for each of `MEASURES`, each of about unit range, and then the plain edge."""
    blocks = (
        copy_rows(images, slice(start, start + _BLOCK)) for start in range(0, len(images), _BLOCK)
    )
    return np.concatenate([_measure(_small(block)) for block in blocks])


def usable(values: Float[np.ndarray, "image measure"]) -> list[int]:
    """The measures that mean something for this set: they vary enough to be seen."""
    plain, spreads = np.mean(values[:, -1] > 0.8) > 0.8, values.std(0)
    # Against a plain background, a picture's contrast is only how dark or how large its object is.
    apt = [m.name != "contrast" if plain else not m.of_object for m in MEASURES]
    return [k for k, spread in enumerate(spreads[:-1]) if spread > 0.02 and apt[k]]


def _small(images: Images) -> np.ndarray:
    step = max(1, min(images.shape[1:3]) // _SIDE)
    rows, columns = (side // step * step for side in images.shape[1:3])
    phases = [images[:, i:rows:step, j:columns:step] for i in range(step) for j in range(step)]
    mean = sum(phase.astype(np.float32) for phase in phases) / np.float32(255 * step**2)
    return np.broadcast_to(mean, (*mean.shape[:3], 3))


def _measure(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb, -1, 0)
    grey, picture = 0.299 * red + 0.587 * green + 0.114 * blue, (1, 2)
    # Hasler and Süsstrunk's colourfulness (2003).
    opponents = np.stack([red - green, (red + green) / 2 - blue])
    colour = np.hypot(*opponents.std((2, 3))) + 0.3 * np.hypot(*opponents.mean((2, 3)))
    chroma = np.ptp(rgb, axis=-1).mean(picture) + 0.01
    steps = sum(np.abs(np.diff(grey, axis=axis)).mean(picture) for axis in picture)
    spread = grey.std(picture)
    mirrored = np.sqrt(np.square(grey - grey[:, :, ::-1]).mean(picture)) / (2 * spread + 0.01)

    edge = np.concatenate([rgb[:, 0], rgb[:, -1], rgb[:, :, 0], rgb[:, :, -1]], axis=1)
    background = np.median(edge, axis=1)
    mask = np.abs(rgb - background[:, None, None]).max(-1) > _APART
    mass = mask / np.maximum(mask.sum(picture, keepdims=True), 1)
    up, across = np.linspace(0.5, -0.5, mask.shape[1]), np.linspace(-0.5, 0.5, mask.shape[2])
    x, y = mass.sum(1) @ across, mass.sum(2) @ up
    columns = (
        *(grey.mean(picture), 2 * colour, (red - blue).mean(picture) / chroma / 2),
        np.maximum(green - np.maximum(red, blue), 0).mean(picture) / chroma,
        *(3 * spread, 5 * steps, 1 - mirrored, mask.any(1).mean(1), mask.any(2).mean(1)),
        *(2 * x, 2 * y, 20 * (mass @ across @ up - x * y)),
        (np.abs(edge - background[:, None]).max(-1) < _APART).mean(1),
    )
    return np.stack(columns, axis=1).astype(np.float32)
