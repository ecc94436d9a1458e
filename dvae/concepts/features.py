"""The code of a run's training images, kept so that rules and names need neither JAX nor images."""

import contextlib
import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.models.code import Code
from dvae.runs.arrays import read_arrays, write_arrays

FORMAT_VERSION = 1
FOLDER = "features"

logger = logging.getLogger(__name__)


class Described(NamedTuple):
    ids: tuple[str, ...]
    code: Code


def keep_features(folder: Path, weights: str, ids: Sequence[str], code: Code) -> None:
    """A run on a disk that cannot be written still works: it only encodes each time."""
    arrays = {name: array for name, array in code._asdict().items() if array is not None}
    with contextlib.suppress(DvaeError):
        joined = np.frombuffer("\0".join(ids).encode(), np.uint8)
        write_arrays(_path(folder, weights), FORMAT_VERSION, arrays | {"ids": joined})


def kept_features(folder: Path, weights: str) -> Described | None:
    """None if they must be made again."""
    try:
        arrays = read_arrays(_path(folder, weights), FORMAT_VERSION)
    except DvaeError:
        logger.warning(
            "%s cannot be read, so the images are encoded again.", _path(folder, weights)
        )
        return None
    if arrays is None:
        return None
    return Described(tuple(arrays.pop("ids").tobytes().decode().split("\0")), Code(**arrays))


def drop_other_features(folder: Path, weights: Collection[str]) -> None:
    """Removes those of checkpoints that no concepts refer to."""
    for path in set(folder.glob(f"{FOLDER}/*.npz")) - {_path(folder, w) for w in weights}:
        path.unlink(missing_ok=True)


def _path(folder: Path, weights: str) -> Path:
    return folder / FOLDER / f"{weights[:16]}.npz"
