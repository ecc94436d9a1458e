"""What every source of images yields, and how its images are prepared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dvae.errors import DvaeError
from dvae.tables.items import ItemTable

SIZES = tuple(range(32, 257, 16))
COLOURS = ("auto", "rgb", "grey")
FITS = ("crop", "pad", "stretch")


@dataclass(frozen=True)
class Preparation:
    """How images become square arrays. A run stores it, so encoding prepares them alike.

    Attributes:
        size: The side in pixels.
        colour: "rgb", "grey", or "auto" for grey when every image is grey.
        fit: "crop" keeps the central square; "pad" and "stretch" keep the whole image.
    """

    size: int = 64
    colour: str = "auto"
    fit: str = "crop"

    def __post_init__(self) -> None:
        for flag, value, allowed in (
            ("image_size", self.size, SIZES),
            ("colour", self.colour, COLOURS),
            ("fit", self.fit, FITS),
        ):
            if value not in allowed:
                names = ", ".join(map(str, allowed))
                raise DvaeError(f"--{flag}={value} is not supported. Use one of {names}.")


@dataclass(frozen=True)
class ImageSet:
    """Prepared images.

    Attributes:
        ids: One id an image: its path in the folder or archive, or its index.
        images: [image, row, column, channel], with 1 or 3 channels. Often memory-mapped.
        fingerprint: A hash of ids and prepared pixels, the same wherever the files are kept.
        factors: Labels that came with the images. Unsupervised training never sees them.
        skipped: The name of each file that could not be used, with the reason.
    """

    ids: Sequence[str]
    images: NDArray[np.uint8]
    fingerprint: str
    factors: ItemTable | None = None
    skipped: Sequence[tuple[str, str]] = ()
