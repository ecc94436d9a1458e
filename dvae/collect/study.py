"""A study while it runs: who has joined, what each sees now, and their answers."""

import hashlib
import json
import secrets
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dvae.answers.store import Store, now
from dvae.answers.study import Design, Participant, Trial, read_participants
from dvae.collect.trials import Dealer
from dvae.errors import DvaeError


class Full(DvaeError):
    """The study takes no more participants."""


class Place(NamedTuple):
    """Where a participant stands. `showing` is None once they have finished or withdrawn."""

    participant: Participant
    showing: Trial | None


class Study:
    """The one writer of a study's participants, who are known by tokens that only they hold.

    Only a token's hash is stored. Any thread may call this, and no call fits a model.
    """

    def __init__(self, store: Store, design: Design, ids: Sequence[str]) -> None:
        self.design, self._store, self._lock = design, store, threading.Lock()
        people = {own.id: own for own in read_participants(store)}
        earlier = (trial for own in people.values() for trial in own.trials)
        self._dealer = Dealer(ids, 2 if design.ask == "pairs" else 1, earlier)
        self._places: dict[str, Place] = {}
        query = "SELECT id, token, details FROM people WHERE token IS NOT NULL"
        for number, key, text in store.rows(query):
            showing = json.loads(text).get("showing")
            self._places[key] = Place(people[number], showing and Trial(*showing))

    def participants(self) -> list[Participant]:
        with self._lock:
            return [place.participant for place in self._places.values()]

    def has_joined(self, token: str) -> bool:
        return _key(token) in self._places

    def check_room(self) -> None:
        if len(self._places) >= self.design.participants:
            raise Full("This study has all the participants that it needs. Thank you.")

    def place(self, token: str) -> Place | None:
        """None for someone who has not joined."""
        with self._lock:
            place = self._places.get(key := _key(token))
            if place and place.showing and not self._can_show(place.showing):
                return self._move_on(key, place.participant)
            return place

    def join(self, token: str, recruited: Mapping[str, str]) -> Place:
        """An id from a recruiting site is only noted. It opens nobody's answers."""
        with self._lock:
            if (key := _key(token)) in self._places:
                return self._places[key]
            self.check_room()
            code = self.design.completion_code or secrets.token_hex(4).upper()
            return self._move_on(key, Participant(0, now(), dict(recruited), code, ()))

    def answer(self, token: str, number: int, answer: str | int, milliseconds: int) -> Place | None:
        """Returns once it is on disk. An answer to a trial that is not showing is ignored."""
        with self._lock:
            place = self._places.get(key := _key(token))
            if not (place and place.showing and number == len(place.participant.trials)):
                return place
            given = place.showing._replace(answer=answer, milliseconds=milliseconds, time=now())
            trials = (*place.participant.trials, given)
            return self._move_on(key, place.participant._replace(trials=trials), given)

    def withdraw(self, token: str) -> Place | None:
        """Deletes their answers and ids. Only the fact that someone withdrew stays."""
        with self._lock:
            if (place := self._places.get(key := _key(token))) is None:
                return None
            number, joined = place.participant.id, place.participant.joined
            with self._store.changing() as connection:
                connection.execute("DELETE FROM answers WHERE person = ?", (number,))
                query = "UPDATE people SET removed = 1, details = '{}' WHERE id = ?"
                connection.execute(query, (number,))
            self._places[key] = Place(Participant(number, joined, {}, "", (), True), None)
            self._store.forget()
            return self._places[key]

    def _can_show(self, trial: Trial) -> bool:
        """Not if an image has left the run, or the design was changed before anyone answered."""
        return self._dealer.knows(trial) and len(trial.images) == 1 + (self.design.ask == "pairs")

    def _move_on(self, key: str, person: Participant, given: Trial | None = None) -> Place:
        """Stores an answer together with the next trial, so that a reload shows the same."""
        showing = None
        if len(person.trials) < self.design.length:
            showing = self._dealer.next_trial(person.trials)
        details = json.dumps(
            {"recruited": person.recruited, "code": person.code, "showing": showing}
        )
        with self._store.changing() as connection:
            if not person.id:
                query = "INSERT INTO people (name, joined, token) VALUES ('', ?, ?)"
                person = person._replace(
                    id=connection.execute(query, (person.joined, key)).lastrowid or 0
                )
            query = "UPDATE people SET name = ?, details = ? WHERE id = ?"
            connection.execute(query, (person.name, details, person.id))
            if given:
                connection.execute(
                    "INSERT INTO answers (person, key, record) VALUES (?, ?, ?)",
                    (person.id, str(len(person.trials) - 1), json.dumps(given._asdict())),
                )
        self._places[key] = Place(person, showing)
        return self._places[key]


def _key(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
