"""The cache of prepared images: memory-mapped arrays that appear whole or not at all."""

import contextlib
import hashlib
import logging
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import numpy as np
import platformdirs
from numpy.typing import NDArray

from dvae.errors import DvaeError

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


def cache_root() -> Path:
    """The folder named by $DVAE_CACHE, or else dvae's folder in the user's cache."""
    chosen = os.environ.get("DVAE_CACHE")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_cache_path("dvae", appauthor=False)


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
        lock = filelock.FileLock(folder.with_suffix(".lock"))
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            logger.info("Another process is preparing these images; waiting for it.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise DvaeError(
            f"{folder}: cannot write the image cache ({error.strerror or error}). Free some "
            "space, or set DVAE_CACHE to another folder, and run the same command again."
        ) from error


def map_pixels(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8] | None:
    """Maps a file of raw pixels, or gives None if it is absent or has the wrong length."""
    try:
        if path.stat().st_size == math.prod(shape):
            return np.memmap(path, np.uint8, "r", shape=shape)
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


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
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
