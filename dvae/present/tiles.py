"""How an item is shown: as its picture if it has one, and otherwise by its id."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvae.data.originals import Originals, jpeg
from dvae.data.pixels import from_array
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable

LARGE, MEDIUM, SMALL = 480, 256, 128


class Tile(NamedTuple):
    """An item by its id, or a drawing. `note` goes under an id that has no picture."""

    caption: str
    note: str = ""
    side: int = MEDIUM
    drawing: bytes | None = None


class Row(NamedTuple):
    """A reader may swap the `tiles` for the `spare` ones."""

    label: str
    note: str
    tiles: Sequence[Tile]
    spare: Sequence[Tile] = ()


def drawn_tile(pixels: np.ndarray, caption: str) -> Tile:
    return Tile(caption, drawing=jpeg(from_array(pixels)))


class Gallery:
    """Hands out tiles, and reads all their pictures in one pass when the first is shown."""

    def __init__(self, originals: Originals | None) -> None:
        self._originals = originals
        self._matcher = IdMatcher(ItemTable(tuple(originals.ids) if originals else (), {}))
        self._wanted: dict[int, dict[str, int]] = {}
        self._found: dict[int, dict[str, bytes]] = {}

    def tile(self, item: str, side: int = MEDIUM, note: str = "") -> Tile:
        if (own := self._matcher.lookup(item)) is not None:
            self._wanted.setdefault(side, {})[own] = side
        return Tile(item, note, side)

    def picture(self, tile: Tile) -> str | None:
        """The tile's picture as a data URI, if it has one."""
        data = tile.drawing
        if data is None and self._originals and (own := self._matcher.lookup(tile.caption)):
            if tile.side not in self._found:
                self._found[tile.side] = self._originals.jpegs(self._wanted[tile.side])
            data = self._found[tile.side].get(own)
        return "data:image/jpeg;base64," + base64.b64encode(data).decode() if data else None


def share_text(share: float) -> str:
    """A percentage that never rounds something to nothing, or most to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
