"""Images that a notebook holds, kept as a file named by its content so that a run can name it."""

import hashlib
import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dvae.data import cache, limits
from dvae.data.archives import NUMBERED_SUFFIX
from dvae.data.arrays import checked_pixels
from dvae.data.pixels import from_array, upright_and_opaque
from dvae.data.source import UnusableImageError
from dvae.errors import DvaeError
from dvae.files import PathLike, atomic_writer, local_path

_NAME = "The images given"


def as_source(data: Any, folder: PathLike | None = None) -> str:
    """What `load_images` and a run's config call some images. Their ids are 0, 1, 2 and so on.

    Args:
        data: An array of images, or a list of PIL images or of arrays, of any sizes. A path or
            a name such as "chairs" is returned as text.
        folder: Where to keep them, such as a run's folder. By default it is the cache, which may
            drop them later.
    """
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    data = [data] if isinstance(data, Image.Image) else data
    home = home_of_arrays(folder)
    if isinstance(data, list | tuple) and len(data) and not _is_one_array(data):
        path = _keep_pictures(_pictures(data), home)
    else:
        pixels = as_pixels(data)
        path = _path(home, [pixels], ".npy")
        if not path.exists():
            with atomic_writer(path) as stream:
                np.save(stream, pixels)
    if folder is None:
        os.utime(path)  # Marks it as recently used.
        cache.keep_to_limit()
    return str(path)


def home_of_arrays(folder: PathLike | None) -> Path:
    """Where a notebook's images and tables are kept: in `folder`, or else in the cache."""
    return cache.cache_root() / "arrays" if folder is None else local_path(folder).absolute()


def as_pixels(data: Any) -> NDArray[np.uint8]:
    """An array of images as [image, row, column, channel], scaled as an .npy file would be."""
    if not (hasattr(data, "__array__") or (isinstance(data, list | tuple) and _is_one_array(data))):
        raise _wrong_type(data)
    return checked_pixels([_array(data)], _NAME)[0]


def _is_one_array(data: Sequence[Any]) -> bool:
    return all(hasattr(one, "__array__") for one in data) and len({o.shape for o in data}) == 1


def _array(data: Any) -> np.ndarray:
    try:
        return np.asarray(data)
    except (TypeError, ValueError, RuntimeError) as error:  # Such as a tensor on a GPU.
        raise DvaeError(f"{_NAME} cannot be read ({error}). Make them a NumPy array.") from error


def _wrong_type(data: Any) -> DvaeError:
    kind = "an empty list" if isinstance(data, list) and not data else type(data).__name__
    return DvaeError(
        f"{_NAME} are or hold {kind}. Pass the path of a folder, an array of images, or a list of "
        "only PIL images or only arrays."
    )


def _pictures(data: Sequence[Any]) -> list[Image.Image]:
    limits.check_count(_NAME, len(data))
    if all(isinstance(one, Image.Image) for one in data):
        try:
            return [upright_and_opaque(one) for one in data]
        except (UnusableImageError, OSError, ValueError) as error:
            raise DvaeError(f"{_NAME}: one cannot be read: {error}.") from error
    for one in data:
        if not hasattr(one, "__array__"):
            raise _wrong_type(one)
    arrays = [_array(one)[None] for one in data]
    return [from_array(pixels[0]) for pixels in checked_pixels(arrays, _NAME)]


def _keep_pictures(pictures: Sequence[Image.Image], home: Path) -> Path:
    path = _path(home, [np.asarray(picture) for picture in pictures], NUMBERED_SUFFIX)
    if path.exists():
        return path
    with atomic_writer(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for index, picture in enumerate(pictures):
            content = io.BytesIO()
            picture.save(content, "PNG", compress_level=1)
            archive.writestr(f"{index:07}.png", content.getvalue())
    return path


def _path(home: Path, arrays: Sequence[np.ndarray], suffix: str) -> Path:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return home / f"images-{digest.hexdigest()[:24]}{suffix}"
