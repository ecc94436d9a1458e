"""One vector for each image, kept in SQLite under a hash of the image's prepared pixels."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dvae.errors import DvaeError

FORMAT_VERSION = 1
OWN_EMBEDDINGS = "embeddings"  # The value of --encoder in a run made from --embeddings.
FILE_NAME = "embeddings.sqlite"


def image_key(image: np.ndarray) -> bytes:
    return hashlib.sha256(str(image.shape).encode() + image.tobytes()).digest()


class VectorStore:
    """Several processes may use one file, and a kill loses only the vectors being added."""

    def __init__(self, path: Path) -> None:
        self.path = path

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
