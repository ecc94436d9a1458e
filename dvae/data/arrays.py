"""Images in .npy and .npz files, read a block at a time and never unpickled."""

import contextlib
import functools
import logging
import math
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from dvae.data import limits
from dvae.data.archives import explain_damage
from dvae.data.pixels import from_array, to_8_bit, value_range
from dvae.data.source import Decoded, Entry, Source, UnusableImageError, stamp_of
from dvae.errors import DvaeError
from dvae.tables.sheet import listed

logger = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 24
_CHANNELS = (1, 3, 4)
_MAX_LABEL_COLUMNS = 64


class _Array(NamedTuple):
    name: str
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype
    open: Callable[[], IO[bytes]]


def array_source(path: Path, key: str | None) -> Source:
    """The images of an .npy file, or of the array `key` of an .npz file."""

    def entries() -> Iterator[Entry]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(explain_damage(path))
            arrays = _list_arrays(path, stack)
            array = _choose(arrays, key, path)
            channels_first = _check_layout(array, path)
            ends = _range(array, path)
            labels = _labels(arrays, array.shape[0], path)
            images = (image for block in _blocks(array, path) for image in block)
            for index, image in enumerate(images):
                image = np.moveaxis(image, 0, -1) if channels_first else image
                own = {name: str(column[index]) for name, column in labels.items()}
                yield Entry(str(index), functools.partial(_read, image, ends, own))

    return Source(stamp_of([(key or "", path.stat())]), entries, numbered=True)


def _read(
    image: np.ndarray, ends: tuple[float, float], labels: dict[str, str]
) -> tuple[Callable[[], Decoded], int]:
    return lambda: Decoded(from_array(to_8_bit(image, *ends)), labels), image.nbytes


def _list_arrays(path: Path, stack: contextlib.ExitStack) -> list[_Array]:
    with path.open("rb") as stream:
        plain = stream.read(2) != b"PK"
    openers: dict[str, Callable[[], IO[bytes]]] = {path.stem: lambda: path.open("rb")}
    if not plain:
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.check_unpacked(path, path.stat().st_size, sum(m.file_size for m in members))
        openers = {m.filename[:-4]: functools.partial(archive.open, m) for m in members}
    arrays = []
    for name, opener in openers.items():
        with opener() as opened:
            arrays.append(_Array(name, *_header(opened, path), opener))
    return arrays


def _header(stream: IO[bytes], path: Path) -> tuple[tuple[int, ...], bool, np.dtype]:
    try:
        if np.lib.format.read_magic(stream) == (1, 0):
            return np.lib.format.read_array_header_1_0(stream)
        return np.lib.format.read_array_header_2_0(stream)
    except Exception as error:  # A damaged header fails in Python's tokeniser, among others.
        raise DvaeError(f"{path}: not a NumPy array ({error}). Write it with np.save.") from error


def _choose(arrays: list[_Array], key: str | None, path: Path) -> _Array:
    if key is not None:
        likely = [array for array in arrays if array.name == key]
    else:
        likely = [a for a in arrays if len(a.shape) > 2 and a.dtype.kind in "buif"] or arrays
    if len(likely) != 1:
        example = (likely or arrays)[0].name if arrays else "images"
        raise DvaeError(
            f"{path}: cannot tell which of its arrays ({listed(a.name for a in arrays)}) holds "
            f"the images. Name one, as in --data='{path}#{example}'."
        )
    return likely[0]


def _check_layout(array: _Array, path: Path) -> bool:
    """Refuses what is not a stack of images, and tells whether channels come before rows."""
    shape = array.shape
    if array.dtype.kind not in "buif":
        held = (
            "Python objects, which dvae never unpickles" if array.dtype.hasobject else array.dtype
        )
        raise DvaeError(f"{path}: holds {held}. Save the images as one array of numbers.")
    first, last = (
        (len(shape) == 4 and shape[axis] in _CHANNELS for axis in (1, -1))
        if shape[1:]
        else (False, False)
    )
    grey = len(shape) == 3 and shape[2] not in _CHANNELS
    if not (grey or first != last) or min(shape) < 1:
        raise DvaeError(
            f"{path}: the shape {shape} is not clearly a stack of images. Use (images, rows, "
            "columns), or (images, rows, columns, channels) with 1, 3 or 4 channels."
        )
    limits.check_count(path, shape[0])
    if math.prod(shape[1:]) * array.dtype.itemsize > limits.MAX_FILE_BYTES:
        raise DvaeError(
            f"{path}: each image is over {limits.MAX_FILE_BYTES >> 20} MB. Shrink them."
        )
    return first


def _blocks(array: _Array, path: Path) -> Iterator[np.ndarray]:
    row = math.prod(array.shape[1:]) * array.dtype.itemsize
    count = array.shape[0]
    if array.fortran and count * row > limits.EXPANSION_FLOOR:  # Its images are interleaved.
        raise DvaeError(f"{path}: large and in Fortran order. Save np.ascontiguousarray of it.")
    step = count if array.fortran else max(1, _BLOCK_BYTES // row)
    with array.open() as stream:
        _header(stream, path)
        for start in range(0, count, step):
            size = min(step, count - start)
            data = stream.read(size * row)
            if len(data) < size * row:
                raise DvaeError(f"{path}: the array is cut short. Copy or save it again.")
            values = np.frombuffer(data, array.dtype)
            yield values.reshape((size, *array.shape[1:]), order="F" if array.fortran else "C")


def _range(array: _Array, path: Path) -> tuple[float, float]:
    """One scale for the whole array, so that a dark image stays dark."""
    low, high, done = math.inf, -math.inf, 0
    for block in _blocks(array, path):
        finite = np.isfinite(block).all(axis=tuple(range(1, block.ndim)))
        if not finite.all():
            raise DvaeError(
                f"{path}: image {done + finite.argmin()} holds NaN or infinity. Remove or mend "
                "it; the range must be 0 to 1, -1 to 1 or 0 to 255."
            )
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        done += len(block)
    try:
        black, white = value_range(low, high, array.dtype.kind != "f")
    except UnusableImageError as error:
        raise DvaeError(f"{path}: {error}.") from error
    logger.info(f"{path}: values span {low:.4g} to {high:.4g}; {black} is black, {white} white.")
    return black, white


def _labels(arrays: list[_Array], count: int, path: Path) -> dict[str, np.ndarray]:
    """The small arrays that have one row an image."""
    labels = {}
    for array in arrays:
        width = math.prod(array.shape[1:])
        small = len(array.shape) < 3 and 0 < width <= _MAX_LABEL_COLUMNS
        if array.shape[:1] == (count,) and small and array.dtype.kind in "buifU":
            columns = np.concatenate(list(_blocks(array, path))).reshape(count, width).T
            for index, column in enumerate(columns):
                labels[array.name if width == 1 else f"{array.name}_{index}"] = column
    return labels
