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


def keep_features(
    folder: Path, weights: str, ids: Sequence[str], code: Code, images: str = ""
) -> None:
    """`images` is their fingerprint, if they are no longer those that the run was trained on.

    A run on a disk that cannot be written still works: it only encodes each time.
    """
    arrays = {name: array for name, array in code._asdict().items() if array is not None}
    with contextlib.suppress(DvaeError):
        joined = np.frombuffer("\0".join(ids).encode(), np.uint8)
        write_arrays(
            path := _path(folder, weights, images), FORMAT_VERSION, arrays | {"ids": joined}
        )
        for earlier in set(folder.glob(f"{FOLDER}/{weights[:16]}-*.npz")) - {path}:
            earlier.unlink(missing_ok=True)


def kept_features(folder: Path, weights: str, images: str = "") -> Described | None:
    """None if they must be made again."""
    path = _path(folder, weights, images)
    try:
        arrays = read_arrays(path, FORMAT_VERSION)
    except DvaeError:
        logger.warning("%s cannot be read, so the images are encoded again.", path)
        return None
    if arrays is None:
        return None
    return Described(tuple(arrays.pop("ids").tobytes().decode().split("\0")), Code(**arrays))


def drop_other_features(folder: Path, weights: Collection[str]) -> None:
    """Removes those of checkpoints that no concepts refer to."""
    for path in folder.glob(f"{FOLDER}/*.npz"):
        if not path.name.startswith(tuple(own[:16] for own in weights)):
            path.unlink(missing_ok=True)


def _path(folder: Path, weights: str, images: str) -> Path:
    return (
        folder / FOLDER / (f"{weights[:16]}-{images[:16]}.npz" if images else f"{weights[:16]}.npz")
    )
