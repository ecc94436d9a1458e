"""The cache: memory-mapped images that appear whole or not at all, within a limit of size."""

import contextlib
import hashlib
import logging
import math
import mmap
import os
import re
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import filelock
import numpy as np
import platformdirs
from numpy.typing import NDArray

from dvae.errors import DvaeError
from dvae.files import local_path, write_remedy
from dvae.runs.lock import NO_LOCKS, file_lock

FORMAT_VERSION = 1
DEFAULT_LIMIT_GB = 20

# DVAE_CACHE may name a folder that holds other things too, and those are never touched.
_OWN_FOLDERS = re.compile(r"images-v[0-9]+|(arrays|compiled|embeddings|features)(-v[0-9]+)?")
_IN_USE_SECONDS = 600
_BLOCK_BYTES, _CHECKED_BLOCKS = 1 << 16, 4096

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A file or folder that is kept or dropped as a whole, with its last use and its bytes."""

    used: float
    size: int
    path: Path


def cache_root() -> Path:
    """The folder named by $DVAE_CACHE, or else dvae's folder in the user's cache."""
    chosen = os.environ.get("DVAE_CACHE")
    if chosen:
        return local_path(chosen).absolute()
    return platformdirs.user_cache_path("dvae", appauthor=False)


def size_limit() -> float:
    """The bytes that the cache may hold, from $DVAE_CACHE_GB."""
    text = os.environ.get("DVAE_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text):
        raise DvaeError(f"DVAE_CACHE_GB={text} is not a size. Set it to a number such as 50.")
    return float(text) * 1e9


def entries() -> list[Entry]:
    """All that the cache holds, the least recently used first."""
    found = []
    for path in cache_root().glob("*/*"):
        if _OWN_FOLDERS.fullmatch(path.parent.name) and path.suffix != ".lock":
            with contextlib.suppress(OSError):  # Another process may be changing it.
                states = [part.lstat() for part in (path, *path.rglob("*"))]
                size = sum(state.st_size for state in states)
                found.append(Entry(max(state.st_mtime for state in states), size, path))
    return sorted(found)


def clear() -> int:
    """Drops every entry that is not being made, and gives the bytes freed."""
    return sum(map(_drop, entries()))


def keep_to_limit() -> None:
    """Drops the least recently used entries beyond the limit, but none used in the last minutes."""
    found = entries()
    excess = sum(entry.size for entry in found) - size_limit()
    for entry in found:
        if excess > 0 and time.time() - entry.used > _IN_USE_SECONDS:
            excess -= _drop(entry)


def _drop(entry: Entry) -> int:
    lock = entry.path.with_suffix(".lock")
    try:
        with file_lock(lock).acquire(timeout=0) if lock.exists() else contextlib.nullcontext():
            if entry.path.is_dir() and not entry.path.is_symlink():
                shutil.rmtree(entry.path)
            else:
                entry.path.unlink()
    except OSError:  # It is being made, or it is open on Windows.
        return 0
    return entry.size


def cached_images(
    key: str, shape: tuple[int, ...], fill: Callable[[np.ndarray], None]
) -> NDArray[np.uint8]:
    """Maps the read-only uint8 array known as `key`; `fill` writes it if it is not yet there."""
    if not math.prod(shape):
        return np.zeros(shape, np.uint8)
    folder = entry_folder(f"{key} {tuple(map(int, shape))}")
    return filled_once(folder / "pixels.u8", shape, fill, folder)


def filled_once(
    path: Path, shape: tuple[int, ...], fill: Callable[[np.ndarray], None], folder: Path
) -> NDArray[np.uint8]:
    """Maps `path`, after making it under the lock of the entry `folder` if need be."""
    if (images := map_pixels(path, shape)) is not None:
        return images
    with building(folder):
        if map_pixels(path, shape) is None:  # Else another process made it while we waited.
            _fill(path, shape, fill)
        return np.memmap(path, np.uint8, "r", shape=shape)


def entry_folder(key: str) -> Path:
    """Where the entry called `key` is kept."""
    digest = hashlib.sha256(key.encode("utf-8", "backslashreplace")).hexdigest()
    return cache_root() / f"images-v{FORMAT_VERSION}" / digest[:24]


@contextlib.contextmanager
def building(folder: Path) -> Iterator[None]:
    """Holds an entry's lock, and explains a cache that cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = file_lock(folder.with_suffix(".lock"))
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            logger.info("Another process is preparing these images; waiting for it.")
            lock.acquire()
        try:
            folder.mkdir(exist_ok=True)  # It may have been dropped while we waited.
            yield
            keep_to_limit()
        finally:
            lock.release()
    except OSError as error:
        if error.errno in NO_LOCKS:
            raise DvaeError(
                f"{folder}: this disk cannot lock files, which the image cache needs. Set "
                "DVAE_CACHE to a folder on another disk."
            ) from error
        raise DvaeError(
            f"{folder}: cannot write the image cache ({error.strerror or error}). "
            f"{write_remedy(error)}, or set DVAE_CACHE to another folder, and "
            "run the same command again."
        ) from error


def map_pixels(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8] | None:
    """Maps a file of raw pixels, or gives None if it is absent or damaged."""
    try:
        noted = path.with_suffix(".crc")
        if path.stat().st_size != math.prod(shape) or noted.read_bytes() != _checksum(path):
            return None
        with contextlib.suppress(OSError):  # A cache may be read-only.
            noted.touch()  # Marks the entry as recently used.
        return np.memmap(path, np.uint8, "r", shape=shape)
    except (FileNotFoundError, NotADirectoryError):
        return None


def copy_rows(images: NDArray[np.uint8], rows: int | slice | list[int]) -> NDArray[np.uint8]:
    """A copy of some images. A pass over a mapped set then leaves none of its pages in memory."""
    copy = np.array(images[rows])
    read_only_map = isinstance(images.base, mmap.mmap) and not images.flags.writeable
    if read_only_map and hasattr(mmap, "MADV_DONTNEED"):  # Windows lacks it.
        cast(mmap.mmap, images.base).madvise(mmap.MADV_DONTNEED)
    return copy


def publish(draft: Path, path: Path) -> None:
    """Moves finished pixels into place, with the checksum by which damage is noticed."""
    path.with_suffix(".crc").write_bytes(_checksum(draft))
    draft.replace(path)


def _checksum(path: Path) -> bytes:
    """A CRC of the whole file, or of 256 MB spread evenly over a larger one."""
    size, crc = path.stat().st_size, 0
    with path.open("rb") as stream:
        for start in range(0, size, max(_BLOCK_BYTES, size // _CHECKED_BLOCKS)):
            stream.seek(start)
            crc = zlib.crc32(stream.read(_BLOCK_BYTES), crc)
    return b"%08x" % crc


def _fill(path: Path, shape: tuple[int, ...], fill: Callable[[np.ndarray], None]) -> None:
    """Makes a file of raw pixels atomically. The caller holds the entry's lock."""
    draft = path.with_suffix(".draft")
    try:
        with draft.open("w+b") as stream:
            # A full disk is an error here, but a fatal signal when writing through the map.
            size, block = math.prod(shape), bytes(1 << 22)
            for start in range(0, size, len(block)):
                stream.write(block[: size - start])
            stream.flush()
            images = np.memmap(stream, np.uint8, "r+", shape=shape)
            fill(images)
            images.flush()
            del images
            os.fsync(stream.fileno())
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)
