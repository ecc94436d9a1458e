"""The SQLite file that holds a run's people and their answers, for both pages.

A person is known by a number, which a name only labels. A change is on disk when its block ends.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dvae.errors import DvaeError

FORMAT_VERSION = 1
FOLDER, FILE_NAME = "answers", "answers.sqlite"

_WAIT_SECONDS = 20
_TABLES = (
    # A participant of the study has a token, and someone on the choosing page has none.
    """people (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, joined TEXT NOT NULL,
        removed INTEGER NOT NULL DEFAULT 0, token TEXT UNIQUE, details TEXT NOT NULL DEFAULT '{}'
    )""",
    """answers (
        person INTEGER NOT NULL REFERENCES people, key TEXT NOT NULL, record TEXT NOT NULL,
        undone INTEGER NOT NULL DEFAULT 0, UNIQUE (person, key)
    )""",
    "study (id INTEGER PRIMARY KEY CHECK (id = 1), design TEXT NOT NULL)",
    "imported (digest TEXT PRIMARY KEY, person INTEGER, was_removed INTEGER NOT NULL DEFAULT 0)",
)


def store_path(run: Path) -> Path:
    return run / FOLDER / FILE_NAME


def now() -> str:
    return f"{datetime.now(UTC):%FT%T.%fZ}"


class Store:
    """Threads share one connection, and take turns. The file is made at the first change."""

    def __init__(self, run: Path) -> None:
        self.path, self._lock = store_path(run), threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def rows(self, query: str, *values: Any) -> list[tuple[Any, ...]]:
        with self._lock, self._explained():
            if self._connection is None and not self.path.exists():
                return []
            return self._connected().execute(query, values).fetchall()

    @contextlib.contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which other threads and processes wait for."""
        with self._lock, self._explained(), (connection := self._connected()):
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def forget(self) -> None:
        """Empties the write-ahead log, where deleted rows would otherwise linger."""
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self.path.parent.mkdir(exist_ok=True)
            self.path.touch(0o600)  # It holds the study's secret and its participants' ids.
            opened = sqlite3.connect(
                self.path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(opened)
            except BaseException:
                opened.close()
                raise
            self._connection = opened
        return self._connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise DvaeError(
                f"{self.path}: format version {version}, and this dvae reads up to "
                f"{FORMAT_VERSION}. Upgrade dvae."
            )
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        if not version:
            tables = "".join(f"CREATE TABLE IF NOT EXISTS {table};" for table in _TABLES)
            connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {tables}"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"{self.path}: cannot use it ({error}), so this was not saved. Earlier answers "
                "are kept. Check that its disk is local, writable and not full, and try again."
            ) from error


class StoreError(DvaeError):
    """The file could not be read or written. The message holds a local path."""
