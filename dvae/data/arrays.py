"""Images in .npy, .npz and HDF5 files, read a block at a time and never unpickled."""

import contextlib
import functools
import logging
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from dvae.data import limits
from dvae.data.archives import explain_damage
from dvae.data.benchmarks import named_factors
from dvae.data.pixels import from_array, to_8_bit, value_range
from dvae.data.source import Decoded, Entry, Source, UnusableImageError, stamp_of
from dvae.errors import DvaeError
from dvae.tables.sheet import listed

logger = logging.getLogger(__name__)

HDF5 = b"\x89HDF\r\n"

_BLOCK_BYTES = 1 << 24
_CHANNELS = (1, 3, 4)
_MAX_LABEL_COLUMNS = 64


class _Array(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[], Iterable[np.ndarray]]


def array_source(path: Path, key: str | None) -> Source:
    """The images of an .npy file, or of the array `key` of an .npz or HDF5 file."""

    def entries() -> Iterator[Entry]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(explain_damage(path))
            with path.open("rb") as stream:
                hdf5 = stream.read(len(HDF5)) == HDF5
            arrays = (_list_datasets if hdf5 else _list_arrays)(path, stack)
            array = _choose(arrays, key, path)
            channels_first = _check_layout(array, path)
            ends = _range(array.blocks(), path)
            tables = _labels(arrays, array.shape[0])
            labels = named_factors(array.name, array.shape, tables, hdf5=hdf5) or {
                name if table.shape[1] == 1 else f"{name}_{index}": column
                for name, table in tables.items()
                for index, column in enumerate(table.T)
            }
            images = (image for block in array.blocks() for image in block)
            for index, image in enumerate(images):
                image = np.moveaxis(image, 0, -1) if channels_first else image
                own = {name: str(column[index]) for name, column in labels.items()}
                yield Entry(str(index), functools.partial(_read, image, ends, own))

    return Source(stamp_of([(key or "", path.stat())]), entries, numbered=True)


def checked_pixels(arrays: list[np.ndarray], source: str) -> list[np.ndarray]:
    """Stacks of images in memory as uint8 [image, row, column, channel], all on one scale."""
    first = [_check_layout(_Array(source, a.shape, a.dtype, list), source) for a in arrays]
    ends = _range(arrays, source)
    moved = (np.moveaxis(a, 1, -1) if move else a for a, move in zip(arrays, first, strict=True))
    return [to_8_bit(array, *ends).reshape(*array.shape[:3], -1) for array in moved]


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
            shape, _, dtype = _header(opened, path)
        arrays.append(_Array(name, shape, dtype, functools.partial(_blocks, opener, path)))
    return arrays


def _list_datasets(path: Path, stack: contextlib.ExitStack) -> list[_Array]:
    try:
        import h5py
    except ImportError as error:
        raise DvaeError(f"{path}: HDF5 needs an extra. Run `pip install 'dvae[hdf5]'`.") from error

    def blocks(data: Any) -> Iterator[np.ndarray]:
        row = max(1, data.nbytes // len(data))
        # Whole chunks are read, since each is compressed as one and may span many images.
        step = max(1, _BLOCK_BYTES // row, data.chunks[0] if data.chunks else 1)
        step = min(step, limits.EXPANSION_FLOOR // row)
        return (data[start : start + step] for start in range(0, len(data), step))

    found: dict[str, Any] = {}
    stack.enter_context(h5py.File(path, "r", locking=False)).visititems(found.__setitem__)
    datasets = {name: d for name, d in found.items() if isinstance(d, h5py.Dataset) and d.shape}
    if any(data.external or data.is_virtual for data in datasets.values()):
        raise DvaeError(f"{path}: keeps its data in other files. Save it as one file.")
    limits.check_unpacked(path, path.stat().st_size, sum(d.nbytes for d in datasets.values()))
    return [_Array(n, d.shape, d.dtype, functools.partial(blocks, d)) for n, d in datasets.items()]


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


def _check_layout(array: _Array, path: Path | str) -> bool:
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


def _blocks(opener: Callable[[], IO[bytes]], path: Path) -> Iterator[np.ndarray]:
    with opener() as stream:
        (count, *shape), fortran, dtype = _header(stream, path)
        row = math.prod(shape) * dtype.itemsize
        if fortran and count * row > limits.EXPANSION_FLOOR:  # Its images are interleaved.
            raise DvaeError(f"{path}: large and in Fortran order. Save np.ascontiguousarray of it.")
        step = count if fortran else max(1, _BLOCK_BYTES // row)
        for start in range(0, count, step):
            size = min(step, count - start)
            data = stream.read(size * row)
            if len(data) < size * row:
                raise DvaeError(f"{path}: the array is cut short. Copy or save it again.")
            yield np.frombuffer(data, dtype).reshape((size, *shape), order="F" if fortran else "C")


def _range(blocks: Iterable[np.ndarray], path: Path | str) -> tuple[float, float]:
    """One scale for the whole array, so that a dark image stays dark."""
    low, high, done, integers = math.inf, -math.inf, 0, True
    for block in blocks:
        integers &= block.dtype.kind != "f"
        finite = np.isfinite(block).all(axis=tuple(range(1, block.ndim)))
        if not finite.all():
            raise DvaeError(
                f"{path}: image {done + finite.argmin()} holds NaN or infinity. Remove or mend "
                "it; the range must be 0 to 1, -1 to 1 or 0 to 255."
            )
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        done += len(block)
    try:
        black, white = value_range(low, high, integers)
    except UnusableImageError as error:
        raise DvaeError(f"{path}: {error}.") from error
    logger.info(f"{path}: values span {low:.4g} to {high:.4g}; {black} is black, {white} white.")
    return black, white


def _labels(arrays: list[_Array], count: int) -> dict[str, np.ndarray]:
    """The small arrays that have one row an image, as [image, column]."""
    labels = {}
    for array in arrays:
        width = math.prod(array.shape[1:])
        small = len(array.shape) < 3 and 0 < width <= _MAX_LABEL_COLUMNS
        if array.shape[:1] == (count,) and small and array.dtype.kind in "buifU":
            labels[array.name] = np.concatenate(list(array.blocks())).reshape(count, width)
    return labels
