"""Two black-and-white sets on small grids, whose causes are known and independent."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_HEIGHTS = ("top", "middle", "bottom")
_STAMPS = {
    "cross": [[0, 1, 0], [1, 1, 1], [0, 1, 0]],
    "diagonal": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "square": [[1, 1, 1], [1, 0, 1], [1, 1, 1]],
}


class Grid(NamedTuple):
    """Each factor inks some cells. A cell that several ink looks as if one had.

    Attributes:
        views: For each factor and each of its values, the cells that it inks.
        paper: The grey level of the other cells, 0 or 255. Ink is the opposite.
        images: How many images the set has, unless another number is asked for.
    """

    views: dict[str, dict[str, NDArray[np.bool_]]]
    paper: int
    images: int

    def combinations(self, count: int, seed: int) -> NDArray[np.int64]:
        """[image, factor]: every combination once in a random order, then again, and so on."""
        every = np.array(list(itertools.product(*(range(len(v)) for v in self.views.values()))))
        random = np.random.RandomState(seed)  # Its stream is frozen across NumPy's releases.
        rounds = [random.permutation(every) for _ in range(-(-count // len(every)))]
        return np.concatenate(rounds)[:count]

    def draw(self, combination: NDArray[np.int64], size: int) -> NDArray[np.uint8]:
        """The grid in whole pixels a cell, in the middle of a square of paper."""
        views = zip(self.views.values(), combination, strict=True)
        inked = np.any([list(view.values())[value] for view, value in views], axis=0)
        return np.where(enlarged(inked, size), 255 - self.paper, self.paper).astype(np.uint8)


def enlarged(cells: NDArray[np.bool_], size: int) -> NDArray[np.bool_]:
    scale, spare = divmod(size, len(cells))
    return np.pad(cells.repeat(scale, 0).repeat(scale, 1), (spare // 2, spare - spare // 2))


def _placed(stamp: NDArray[np.bool_], row: int, column: int, side: int) -> NDArray[np.bool_]:
    height, width = stamp.shape
    return np.pad(stamp, [(row, side - row - height), (column, side - column - width)])


def rectangles() -> Grid:
    """Figure 2.2: a black rectangle on each side of 11×11 cells, at one of three heights."""
    stamp = np.ones((3, 4), bool)
    views = {
        side: {name: _placed(stamp, 1 + 3 * k, column, 11) for k, name in enumerate(_HEIGHTS)}
        for side, column in (("left", 1), ("right", 6))
    }
    return Grid(views, paper=255, images=900)


def shapes() -> Grid:
    """Figure 2.7: a white cross, diagonal and square on 6×6 cells, each at one of 16 places."""
    views = {
        name: {
            f"r{row}c{column}": _placed(np.array(stamp, bool), row, column, 6)
            for row, column in itertools.product(range(4), repeat=2)
        }
        for name, stamp in _STAMPS.items()
    }
    return Grid(views, paper=0, images=4096)


GRIDS: dict[str, Callable[[], Grid]] = {"rectangles": rectangles, "shapes": shapes}
