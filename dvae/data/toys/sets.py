"""From a name such as `shapes:count=500,seed=1` to images and their factors."""

import hashlib
import logging
import os
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dvae.data.cache import cached_images
from dvae.data.generated import MAX_COUNT
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.pixels import fitted
from dvae.data.toys import patches
from dvae.data.toys.grids import GRIDS
from dvae.errors import DvaeError
from dvae.tables.items import ItemTable

NAMES = (*GRIDS, "patches")
_RANGES = {"count": (1, MAX_COUNT), "seed": (0, 2**32 - 1), "side": (2, patches.MAX_SIDE)}

logger = logging.getLogger(__name__)


def is_toy(source: str) -> bool:
    """Whether `source` names a toy set. A folder of the same name is `./shapes`."""
    return source.partition(":")[0] in NAMES


def toy_images(source: str, preparation: Preparation) -> ImageSet:
    """Draws the set, or reads it from the cache."""
    if os.path.exists(source):
        logger.warning(f"Using the built-in {source}. For your folder, write --data=./{source}.")
    name, size = source.partition(":")[0], max(preparation.shape)
    if name in GRIDS:
        grid = GRIDS[name]()
        options = _options(source, count=grid.images, seed=0)
        rows = grid.combinations(**options)
        values = {factor: list(views) for factor, views in grid.views.items()}
        colours = 3 if preparation.colour == "rgb" else 1
        return _drawn(
            source,
            name,
            rows,
            values,
            preparation,
            colours,
            lambda r: grid.draw(r, size)[..., None],
        )
    options = _options(source, count=patches.COUNT, seed=0, side=patches.SIDE)
    cut, grey = patches.Patches(**options), preparation.colour == "grey"
    return _drawn(
        source,
        f"{name} {options['side']}",
        cut.places,
        {"photograph": cut.names},
        preparation,
        1 if grey else 3,
        lambda place: cut.draw(place, size, grey),
    )


def _drawn(
    source: str,
    recipe: str,
    rows: NDArray[np.int64],
    values: dict[str, list[str]],
    preparation: Preparation,
    channels: int,
    draw: Callable[[NDArray[np.int64]], NDArray[np.uint8]],
) -> ImageSet:
    """Each row describes one image, and begins with an index into each factor's `values`."""

    def fill(images: NDArray[np.uint8]) -> None:
        for i, row in enumerate(rows):
            images[i] = fitted(draw(row), preparation)

    shape = (*preparation.shape, channels)
    described = f"{recipe} 1 {shape}{preparation.reshaping}".encode() + rows.astype("<i4").tobytes()
    fingerprint = hashlib.sha256(described).hexdigest()
    ids = tuple(map(str, range(len(rows))))
    columns = {
        factor: tuple(names[k] for k in rows[:, i])
        for i, (factor, names) in enumerate(values.items())
    }
    images = cached_images(fingerprint, (len(rows), *shape), fill)
    return ImageSet(ids, images, fingerprint, ItemTable(ids, columns, f"the factors of {source}"))


def _options(source: str, **defaults: int) -> dict[str, int]:
    options = dict(defaults)
    for option in filter(str.strip, source.partition(":")[2].split(",")):
        name, _, text = (part.strip() for part in option.partition("="))
        known = name in defaults and text.isdecimal() and len(text) < 20
        if not known or not _RANGES[name][0] <= int(text) <= _RANGES[name][1]:
            allowed = ", ".join(f"{n} ({_RANGES[n][0]} to {_RANGES[n][1]:,})" for n in defaults)
            raise DvaeError(f"--data={source}: cannot use {option!r}. The options are {allowed}.")
        options[name] = int(text)
    return options
