"""Vectors of images and phrases, each computed once and kept in SQLite under a hash of it."""

import contextlib
import hashlib
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dvae.data.cache import copy_rows, keep_to_limit
from dvae.errors import DvaeError

FORMAT_VERSION = 1


def image_key(image: np.ndarray) -> bytes:
    return hashlib.sha256(str(image.shape).encode() + image.tobytes()).digest()


def image_keys(images: np.ndarray) -> list[bytes]:
    return [image_key(copy_rows(images, row)) for row in range(len(images))]


def _progress_bar(total: int, unit: str) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 10  # A log file gets a line now and then.
    label = f"Embedding {unit}"
    return tqdm(
        desc=label, total=total, unit=f" {unit}", delay=2, leave=False, mininterval=interval
    )


def _overlapped(
    embed: Callable[[list[int]], np.ndarray], batches: list[list[int]]
) -> Iterator[np.ndarray]:
    """Two batches at a time keep every core busy while one is read, synchronised or stored."""
    yield embed(batches[0])  # Alone, since it loads and compiles the encoder.
    pool = ThreadPoolExecutor(2)
    try:
        yield from pool.map(embed, batches[1:])
    finally:
        pool.shutdown(cancel_futures=True)


class VectorStore:
    """Several processes may use one file, and a kill loses only the vectors being added."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get_or_embed(
        self,
        keys: Sequence[bytes],
        embed: Callable[[list[int]], np.ndarray],
        batch_size: Callable[[], int],
        unit: str = "images",
    ) -> np.ndarray:
        """One vector for each key. Those that are not yet stored are embedded and added.

        Args:
            keys: A hash of each image or phrase.
            embed: Gives the vectors for these places in `keys`.
            batch_size: Gives the most places that `embed` takes at once. It may load JAX, so it
                is called only if something is missing.
            unit: What the progress bar counts.
        """
        found = self.find(keys)
        missing = list({key: row for row, key in enumerate(keys) if key not in found}.values())
        if missing:
            size = batch_size()
            batches = [missing[start : start + size] for start in range(0, len(missing), size)]
            with _progress_bar(len(missing), unit) as progress:
                for rows, vectors in zip(batches, _overlapped(embed, batches), strict=True):
                    new_keys = [keys[row] for row in rows]
                    self.add(new_keys, vectors)
                    found.update(zip(new_keys, vectors, strict=True))
                    progress.update(len(rows))
            keep_to_limit()
        return np.stack([found[key] for key in keys])

    def find(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        if not self.path.exists():
            return {}
        with self._opened() as database:
            query = "SELECT key, vector FROM vectors WHERE key = ?"
            rows = [row for key in keys for row in database.execute(query, (key,))]
        return {key: np.frombuffer(vector, "<f4") for key, vector in rows}

    def width(self) -> int | None:
        """The length of the vectors, if there is any."""
        with self._opened() as database:
            row = database.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone()
        return row[0] // 4 if row else None

    def add(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        """An image that is already there keeps its vector."""
        rows = zip(keys, (vector.astype("<f4").tobytes() for vector in vectors), strict=True)
        with self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise DvaeError(f"{self.path}: written by a newer dvae. Upgrade dvae.")
                if not version:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                    )
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield database
        except sqlite3.Error as error:
            raise DvaeError(
                f"{self.path}: cannot be used ({error}). Check the disk, or remove the file and "
                "run `train` again with the same flags."
            ) from error
