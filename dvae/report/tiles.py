"""How an item is shown: as its picture if it has one, and otherwise by its id."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dvae.data.image_set import ImageSet
from dvae.data.pixels import from_array
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable


class Tile(NamedTuple):
    """`picture` is a data URI. A boxed tile is the class that the model infers."""

    caption: str
    picture: str | None = None
    boxed: bool = False


class Row(NamedTuple):
    label: str
    note: str
    tiles: Sequence[Tile]


class Block(NamedTuple):
    """Rows of tiles under a title."""

    title: str
    rows: Sequence[Row]


def picture_tile(pixels: np.ndarray, caption: str, boxed: bool = False) -> Tile:
    """Embeds [row, column, channel]."""
    file = io.BytesIO()
    image = from_array(pixels)
    image.save(file, "WEBP", quality=92)  # A third of the size of PNG, on a page of a thousand.
    return Tile(
        caption, "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode(), boxed
    )


class Gallery:
    """Finds the tile of an item from its id."""

    def __init__(self, images: ImageSet | None) -> None:
        self._images = images
        ids = tuple(images.ids) if images else ()
        self._matcher = IdMatcher(ItemTable(ids, {}))
        self._positions: Mapping[str | None, int] = {item: i for i, item in enumerate(ids)}

    def tile(self, item: str) -> Tile:
        position = self._positions.get(self._matcher.lookup(item))
        if self._images is None or position is None:
            return Tile(item)
        return picture_tile(self._images.images[position], item)

    def tiles(self, items: Iterable[str]) -> list[Tile]:
        return [self.tile(item) for item in items]


def share_text(share: float) -> str:
    """A percentage that never rounds something to nothing, or most to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
