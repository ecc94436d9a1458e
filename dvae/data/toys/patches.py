"""Squares cut from the two photographs that come with scikit-learn. docs/survey.md credits them."""

from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COUNT, SIDE, MAX_SIDE = 10_000, 32, 256


class Patches:
    """`places` is [patch, (photograph, row, column)]. A longer set begins with the shorter one."""

    def __init__(self, count: int, seed: int, side: int) -> None:
        from sklearn.datasets import load_sample_images  # Slow to import, and seldom needed.

        bundled = load_sample_images()
        self.names = [PurePath(name).stem for name in bundled.filenames]
        self._photographs, self._side = bundled.images, side
        height, width = np.min([photograph.shape[:2] for photograph in bundled.images], axis=0)
        room = np.array([len(self.names), height - side + 1, width - side + 1])
        self.places = (np.random.RandomState(seed).rand(count, 3) * room).astype(np.int64)

    def draw(self, place: NDArray[np.int64], size: int, grey: bool) -> NDArray[np.uint8]:
        photograph, row, column = place
        pixels = self._photographs[photograph][row : row + self._side, column : column + self._side]
        patch = Image.fromarray(pixels).convert("L" if grey else "RGB")
        return np.atleast_3d(np.asarray(patch.resize((size, size), Image.Resampling.BICUBIC)))
