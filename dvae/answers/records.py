"""What was asked on the choosing page, and what a person said."""

import hashlib
import re
from typing import Any, NamedTuple

KINDS = ("chosen", "random", "generated")
VERDICTS = {"left": 1, "right": -1, "tie": 0}


class Item(NamedTuple):
    """An image of the data set or, with the other fields, that image redrawn by the decoder.

    Attributes:
        concept: The concept that was set to `value`.
        fingerprint: Of the concepts at the time. No others can redraw the same picture.
    """

    id: str
    concept: str | None = None
    value: int | None = None
    fingerprint: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    @classmethod
    def from_json(cls, record: Any) -> "Item":
        item = cls(**record)
        if list(map(type, item)) not in ([str, *3 * [type(None)]], [str, str, int, str]):
            raise TypeError(f"{record!r} is not an item")
        return item


class Question(NamedTuple):
    """Two items, and which of `KINDS` says how they were picked."""

    left: Item
    right: Item
    kind: str


class Answer(NamedTuple):
    """What a person said.

    Attributes:
        key: Made by the page, so that an answer sent twice is kept once.
        choice: One of `VERDICTS`.
        predicted: The verdict of the rule before this answer. None if it had learnt from the pair.
        time: When it was saved, in ISO 8601.
    """

    key: str
    question: Question
    choice: str
    predicted: str | None = None
    time: str | None = None

    @property
    def ordered(self) -> tuple[Item, Item]:
        """The two items, the preferred one first."""
        left, right, _ = self.question
        return (right, left) if self.choice == "right" else (left, right)

    def to_json(self) -> dict[str, Any]:
        left, right, kind = self.question
        return {
            "key": self.key,
            "left": left.to_json(),
            "right": right.to_json(),
            "kind": kind,
            "choice": self.choice,
            "predicted": self.predicted,
            "time": self.time,
        }

    @classmethod
    def from_json(cls, record: Any) -> "Answer":
        """Raises KeyError, TypeError or ValueError for anything but what `to_json` gives."""
        left, right = (Item.from_json(record[side]) for side in ("left", "right"))
        question = Question(left, right, record["kind"])
        key, choice, predicted = record["key"], record["choice"], record.get("predicted")
        if choice not in VERDICTS or predicted not in (*VERDICTS, None):
            raise ValueError(f"a choice must be one of {', '.join(VERDICTS)}")
        generated = question.kind == "generated"
        if question.kind not in KINDS or {i.concept is not None for i in (left, right)} != {
            generated
        }:
            raise ValueError(f"{question.kind!r} is not the kind of this pair")
        if left == right or not isinstance(key, str) or not 0 < len(key) <= 64:
            raise ValueError("an answer needs two items and a short key")
        return cls(key, question, choice, predicted, record.get("time"))


def file_stem(person: str) -> str:
    """Recognisable, safe on every file system, and different for every name."""
    letters = re.sub(r"[^a-z0-9]+", "-", person.lower())[:24].strip("-") or "person"
    return f"{letters}-{hashlib.sha256(person.encode()).hexdigest()[:8]}"
