"""What every source of images yields, and how its images are prepared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dvae.errors import DvaeError
from dvae.runs.catalogue import OPTIONS
from dvae.tables.items import ItemTable

MAX_SIDE = 1024
_SIDES = frozenset(map(str, range(1, MAX_SIDE + 1)))
_FILTERS = ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")


@dataclass(frozen=True)
class Preparation:
    """How images become arrays. A run stores it, so encoding prepares them alike.

    Attributes:
        size: The side of a square in pixels, or a width and a height such as "96x64".
        colour: "rgb", "grey", or "auto" for grey when every image is grey.
        fit: "crop" keeps the centre; "pad" and "stretch" keep the whole image.
        resample: Pillow's filter for resizing.
        colour_profiles: Whether RGB and grey profiles are applied. Runs of 0.2 ignore them.
    """

    size: int | str = OPTIONS["image_size"].default
    colour: str = OPTIONS["colour"].default
    fit: str = OPTIONS["fit"].default
    resample: str = "bicubic"
    colour_profiles: bool = True

    def __post_init__(self) -> None:
        sides = str(self.size).lower().removesuffix(".0").split("x")
        if len(sides) > 2 or not all(side in _SIDES for side in sides):
            raise self._bad_size()
        if self.resample not in _FILTERS:
            raise DvaeError(
                f"This run's config.json has the unknown filter {self.resample!r}. Restore the "
                "file from a copy."
            )
        object.__setattr__(self, "size", int(sides[0]) if len(set(sides)) == 1 else "x".join(sides))
        for flag, value in (("colour", self.colour), ("fit", self.fit)):
            if value not in OPTIONS[flag].choices:
                names = ", ".join(OPTIONS[flag].choices)
                raise DvaeError(f"--{flag}={value} is not supported. Use one of {names}.")

    def check_trainable(self) -> None:
        """Refuses a size that only a pretrained encoder could take."""
        if any(side % 16 or side > 256 for side in self.shape):
            raise self._bad_size()

    def _bad_size(self) -> DvaeError:
        return DvaeError(
            f"--image_size={self.size} is not supported. Use a multiple of 16 up to 256, or a "
            "width and a height such as 96x64."
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and the columns."""
        sides = str(self.size).split("x")
        return int(sides[-1]), int(sides[0])

    @property
    def reshaping(self) -> str:
        """How a generated square is changed, for its fingerprint. Empty if it is not."""
        return "" if isinstance(self.size, int) else f" {self.size} {self.fit}"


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

    @property
    def skipped_ids(self) -> tuple[str, ...]:
        """The files that could not be used, and that no usable image shares its name with."""
        return tuple(sorted({name for name, _ in self.skipped}.difference(self.ids)))
