"""A person's answers, in a file of JSON lines that only ever grows."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from dvae.errors import DvaeError
from dvae.files import atomic_writer

FORMAT_VERSION = 1
MAX_ANSWERS = 2000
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


class AnswerLog:
    """One person's file. Its first line names them; the others are answers and undoings.

    Attributes:
        answers: Those that stand, oldest first.
    """

    def __init__(self, path: Path, person: str) -> None:
        self.path, self.person = path, person
        self.answers: tuple[Answer, ...] = ()
        self._keys: set[str] = set()
        self._size, self._failed = 0, False

    @classmethod
    def read(cls, path: Path) -> "AnswerLog | None":
        """None if not even the first line was completed."""
        content = path.read_bytes()
        *lines, rest = content.split(b"\n")
        if _is_json(rest):  # An editor has dropped the last line break.
            lines.append(rest)
        elif rest:  # A kill cut this line short, so it was never acknowledged.
            content = content[: -len(rest)]
        log = None
        for number, line in enumerate(lines, 1):
            try:
                if log is None:
                    log = cls(path, _person(json.loads(line)))
                elif line.strip():
                    log._apply(json.loads(line))
            except (KeyError, TypeError, ValueError) as error:
                raise DvaeError(
                    f"{path}, line {number}: cannot use it ({error}). Nothing was changed. Mend "
                    "the line, or move the file out of the folder."
                ) from error
        if log is not None:
            log._size = len(content)
        return log

    def add(self, answer: Answer) -> None:
        """Returns once the answer is on disk."""
        if answer.key in self._keys:
            return
        if len(self.answers) >= MAX_ANSWERS:
            raise DvaeError(
                f"{self.person} has {MAX_ANSWERS:,} answers, which is the limit. Export them, "
                "and go on under another name."
            )
        self._append(answer.to_json())

    def undo(self, key: str) -> None:
        if any(answer.key == key for answer in self.answers):
            self._append({"undo": key})

    def rename(self, person: str, path: Path) -> None:
        """The first line says whose they are, so a kill between the two steps loses nothing."""
        header = json.dumps({"format_version": FORMAT_VERSION, "person": person}).encode()
        if self._size:
            content = header + b"\n" + self.path.read_bytes()[: self._size].partition(b"\n")[2]
            with atomic_writer(self.path) as stream:
                stream.write(content)
            self.person, self._size = person, len(content)
            if not path.exists():
                self.path = self.path.rename(path)
        else:
            self.person, self.path = person, path

    def _apply(self, record: Any) -> None:
        if "undo" in record:
            self.answers = tuple(a for a in self.answers if a.key != record["undo"])
        else:
            self.answers += (Answer.from_json(record),)
            self._keys.add(record["key"])

    def _append(self, record: dict[str, Any]) -> None:
        header = [] if self._size else [{"format_version": FORMAT_VERSION, "person": self.person}]
        lines = "".join(json.dumps(line) + "\n" for line in [*header, record]).encode()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as stream:
                stream.seek(max(0, self._size - 1))
                tail = stream.read()
                if (self._size and not tail) or (b"\n" in tail[1:] and not self._failed):
                    raise DvaeError(
                        f"{self.path}: another program has changed it, so this was not saved. "
                        "Start the server again."
                    )
                self._failed = True
                stream.truncate(self._size)  # Drops what a failed write has left.
                stream.write(lines if not self._size or tail[:1] == b"\n" else b"\n" + lines)
                stream.flush()
                os.fsync(stream.fileno())
                size = stream.tell()
            if header:
                _sync_folders(self.path.parent, self.path.parent.parent)
        except OSError as error:
            raise DvaeError(
                f"{self.path}: cannot write it ({error.strerror or error}), so this was not "
                "saved. Earlier answers are kept. Free some space, and try again."
            ) from error
        self._size, self._failed = size, False
        self._apply(record)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _person(header: Any) -> str:
    if header["format_version"] > FORMAT_VERSION:
        raise ValueError(f"format version {header['format_version']} needs a newer dvae")
    return str(header["person"])


def _sync_folders(*folders: Path) -> None:
    """Makes a new file's name outlast a power cut, where the system can."""
    for folder in folders if os.name == "posix" else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
