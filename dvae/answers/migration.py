"""Imports the answer files of 0.1 and 0.2 into the store. The files themselves stay as they are."""

import hashlib
import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from dvae.answers.records import Answer
from dvae.answers.store import Store, now
from dvae.errors import DvaeError
from dvae.files import read_versioned_json

_FORMAT_VERSION = 1
_LEFT_OUT_FILE, _REMOVED_FOLDER = "left_out.json", "removed"


class Log(NamedTuple):
    """One person's file: their answers, oldest first, and the keys of those that they undid."""

    person: str
    answers: list[Answer]
    undone: set[str]


def import_files(store: Store) -> None:
    """Takes in each file once. All are read before any is stored, so a bad one changes nothing."""
    folder = store.path.parent
    known = {digest: rest for digest, *rest in store.rows("SELECT * FROM imported")}
    paths = [
        *sorted(folder.glob("[!.]*.jsonl")),
        *sorted(folder.glob(f"{_REMOVED_FOLDER}/*.jsonl")),
    ]
    digests = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in paths}
    new = {digest: read_log(path) for digest, path in digests.items() if digest not in known}
    moved_back = [
        d for d, path in digests.items() if d in known and known[d][1] and path.parent == folder
    ]
    left_out = _read_left_out(folder / _LEFT_OUT_FILE)
    digest = hashlib.sha256(json.dumps(left_out).encode()).hexdigest()
    left_out = {} if digest in known else left_out
    if not (new or moved_back or left_out):
        return
    with store.changing() as connection:
        for own, log in new.items():
            removed = digests[own].parent != folder
            person = log and _add(connection, log, removed)
            connection.execute("INSERT INTO imported VALUES (?, ?, ?)", (own, person, removed))
        for own in moved_back:
            connection.execute("UPDATE people SET removed = 0 WHERE id = ?", (known[own][0],))
            connection.execute("UPDATE imported SET was_removed = 0 WHERE digest = ?", (own,))
        for name, concepts in left_out.items():
            details, person = (
                json.dumps({"left_out": concepts}),
                _add(connection, Log(name, [], set())),
            )
            connection.execute("UPDATE people SET details = ? WHERE id = ?", (details, person))
        connection.execute("INSERT OR IGNORE INTO imported (digest) VALUES (?)", (digest,))


def read_log(path: Path) -> Log | None:
    """None if not even the first line was completed."""
    *lines, rest = path.read_bytes().split(b"\n")
    if _is_json(rest):  # An editor has dropped the last line break. Otherwise a kill cut it short.
        lines.append(rest)
    log = None
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line) if line.strip() or log is None else None
            if log is None:
                log = Log(_person(record), [], set())
            elif record is not None and "undo" in record:
                log.undone.add(record["undo"])
            elif record is not None:
                log.answers.append(Answer.from_json(record))
        except (KeyError, TypeError, ValueError) as error:
            raise DvaeError(
                f"{path}, line {number}: cannot use it ({error}). Nothing was changed. Mend "
                "the line, or move the file out of the folder."
            ) from error
    return log


def _add(connection: sqlite3.Connection, log: Log, removed: bool = False) -> int:
    """A file that an earlier release has added to since goes to the person of its name."""
    query = "SELECT id FROM people WHERE name = ? AND token IS NULL AND NOT removed"
    found = None if removed else connection.execute(query, (log.person,)).fetchone()
    insert = "INSERT INTO people (name, joined, removed) VALUES (?, ?, ?)"
    person = (
        found[0] if found else connection.execute(insert, (log.person, now(), removed)).lastrowid
    )
    connection.executemany(
        "INSERT INTO answers VALUES (?, ?, ?, ?) "
        "ON CONFLICT (person, key) DO UPDATE SET undone = max(undone, excluded.undone)",
        [(person, a.key, json.dumps(a.to_json()), a.key in log.undone) for a in log.answers],
    )
    return int(person or 0)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _person(header: Any) -> str:
    if header["format_version"] > _FORMAT_VERSION:
        raise ValueError(f"format version {header['format_version']} needs a newer dvae")
    return str(header["person"])


def _read_left_out(path: Path) -> dict[str, list[str]]:
    people = read_versioned_json(path, _FORMAT_VERSION).get("people") if path.exists() else {}
    if not isinstance(people, dict) or not all(isinstance(own, list) for own in people.values()):
        raise DvaeError(f"{path}: `people` must give a list for each person. Mend or remove it.")
    return {person: list(map(str, own)) for person, own in people.items()}
