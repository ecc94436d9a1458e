"""The people of the choosing page: their answers, their names, and what each has ruled out."""

import json
import sqlite3
import threading
from pathlib import Path
from typing import NamedTuple

from dvae.answers.migration import import_files
from dvae.answers.records import Answer
from dvae.answers.store import Store, now
from dvae.errors import DvaeError
from dvae.tables.names import MAX_LENGTH, clean_name

DEFAULT_PERSON = "me"
MAX_ANSWERS = 2000


class Person(NamedTuple):
    """Someone new has no `id` until they have given or ruled out something."""

    id: int | None
    name: str
    answers: tuple[Answer, ...] = ()
    left_out: tuple[str, ...] = ()
    removed: bool = False


class Gone(DvaeError):
    """The person whose page this is has been removed."""


class Roster:
    """The one writer of these people, so it keeps them in memory too. Any thread may call it."""

    def __init__(self, run: Path) -> None:
        self._store, self._lock = Store(run), threading.RLock()
        import_files(self._store)
        answers: dict[int, list[Answer]] = {}
        for person, record in self._store.rows(
            "SELECT person, record FROM answers JOIN people ON id = person "
            "WHERE token IS NULL AND NOT undone ORDER BY answers.rowid"
        ):
            answers.setdefault(person, []).append(Answer.from_json(json.loads(record)))
        self._people: dict[int, Person] = {}
        query = "SELECT id, name, details, removed FROM people WHERE token IS NULL ORDER BY id"
        for number, name, details, removed in self._store.rows(query):
            own, left_out = tuple(answers.get(number, ())), json.loads(details).get("left_out", ())
            name = name if removed else self._free_name(name, exactly=True)
            self._people[number] = Person(number, name, own, tuple(left_out), bool(removed))

    def people(self, *, removed: bool = False) -> list[Person]:
        """In the order of their names."""
        with self._lock:
            found = [person for person in self._people.values() if person.removed == removed]
        return sorted(found, key=lambda person: person.name)

    def find(self, who: str | int) -> Person:
        """By id, or by name. An unknown name is someone new."""
        if isinstance(who, int):
            if (person := self._people.get(who)) is None or person.removed:
                raise Gone("This person has been removed. Restore them, or go on as someone else.")
            return person
        name = clean_name(who) or DEFAULT_PERSON
        return next((person for person in self.people() if person.name == name), Person(None, name))

    def namesake(self, name: str) -> str | None:
        """Someone else whose name differs from this one only in its capitals."""
        alike = (own.name for own in self.people() if own.name.casefold() == name.casefold())
        return next((other for other in alike if other != name), None)

    def add(self, who: str | int, answer: Answer) -> None:
        """Returns once the answer is on disk. One that was sent before is not kept again."""
        with self._lock:
            if len((person := self.find(who)).answers) >= MAX_ANSWERS:
                raise DvaeError(
                    f"{person.name} has {MAX_ANSWERS:,} answers, which is the limit. Export them, "
                    "and go on under another name."
                )
            with self._store.changing() as connection:
                number = _stored(connection, person)
                is_new = connection.execute(
                    "INSERT OR IGNORE INTO answers (person, key, record) VALUES (?, ?, ?)",
                    (number, answer.key, json.dumps(answer.to_json())),
                ).rowcount
            if is_new:
                self._people[number] = person._replace(id=number, answers=(*person.answers, answer))

    def undo(self, who: str | int, key: str) -> None:
        with self._lock:
            person = self.find(who)
            kept = tuple(answer for answer in person.answers if answer.key != key)
            if person.id is not None and kept != person.answers:
                with self._store.changing() as connection:
                    query = "UPDATE answers SET undone = 1 WHERE person = ? AND key = ?"
                    connection.execute(query, (person.id, key))
                self._people[person.id] = person._replace(answers=kept)

    def leave_out(self, who: str | int, concept: str, out: bool) -> None:
        with self._lock:
            person = self.find(who)
            others = [other for other in person.left_out if other != concept]
            self._save(person._replace(left_out=(*others, concept) if out else tuple(others)))

    def rename(self, who: str | int, name: str) -> str:
        """Gives the new name as it is kept."""
        with self._lock:
            person, name = self.find(who), clean_name(name)
            if not name:
                raise DvaeError("The name is empty. Type a name.")
            for other in self.people():
                if other.id != person.id and other.name.casefold() == name.casefold():
                    raise DvaeError(f"{other.name} is already someone's name. Choose another.")
            if person.id is not None:
                self._save(person._replace(name=name))
            return name

    def remove(self, who: str | int) -> None:
        """Their answers stay in the store, so that they can be restored."""
        with self._lock:
            if (person := self.find(who)).id is not None:
                self._save(person._replace(removed=True))

    def restore(self, number: int) -> None:
        """If someone has taken their name meanwhile, it gets a number."""
        with self._lock:
            if (person := self._people.get(number)) and person.removed:
                self._save(person._replace(name=self._free_name(person.name), removed=False))

    def _free_name(self, name: str, *, exactly: bool = False) -> str:
        fold = str if exactly else str.casefold
        taken, found, number = {fold(person.name) for person in self.people()}, name, 1
        while fold(found) in taken:
            number += 1
            found = f"{name[: MAX_LENGTH - 8]} ({number})"
        return found

    def _save(self, person: Person) -> None:
        with self._store.changing() as connection:
            number = _stored(connection, person)
            connection.execute(
                "UPDATE people SET name = ?, removed = ?, details = ? WHERE id = ?",
                (person.name, person.removed, json.dumps({"left_out": person.left_out}), number),
            )
        self._people[number] = person._replace(id=number)


def _stored(connection: sqlite3.Connection, person: Person) -> int:
    """Their id, which someone new gets now."""
    query = "INSERT INTO people (name, joined) VALUES (?, ?)"
    return person.id or connection.execute(query, (person.name, now())).lastrowid or 0
