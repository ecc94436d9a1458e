"""The people who answer on a run: their answers, their names, and what each has ruled out."""

from datetime import UTC, datetime
from pathlib import Path

from dvae.elicit.answers import AnswerLog, file_stem
from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.tables.names import clean_name

DEFAULT_PERSON = "me"
FORMAT_VERSION = 1
LEFT_OUT_FILE = "left_out.json"
REMOVED_FOLDER = "removed"


class Roster:
    """The one writer of a run's folder of answers.

    Attributes:
        logs: Of the people who have answered.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.logs: dict[str, AnswerLog] = {}
        for path in sorted(folder.glob("[!.]*.jsonl")):
            log = AnswerLog.read(path)
            if log and self.logs.setdefault(log.person, log) is not log:
                raise DvaeError(
                    f"{path}: {self.logs[log.person].path.name} also holds answers of "
                    f"{log.person!r}. Move one of them out of the folder."
                )
        self._left_out = _read_left_out(folder / LEFT_OUT_FILE)

    def log(self, person: str) -> AnswerLog:
        """An empty one for someone new, which is not in `logs` yet."""
        person = clean_name(person) or DEFAULT_PERSON
        return self.logs.get(person) or AnswerLog(self._path(person), person)

    def namesake(self, person: str) -> str | None:
        """Someone else whose name differs from this one only in its capitals."""
        alike = (other for other in self.logs if other.casefold() == person.casefold())
        return next((other for other in alike if other != person), None)

    def left_out(self, person: str) -> list[str]:
        return self._left_out.get(person, [])

    def leave_out(self, person: str, concepts: list[str]) -> None:
        self._save(self._left_out | {person: concepts})

    def rename(self, person: str, name: str) -> str:
        """Gives the new name as it is kept."""
        log, name = self.log(person), clean_name(name)
        person = log.person
        if not name:
            raise DvaeError("The name is empty. Type a name.")
        if taken := {other for other in self.logs if other.casefold() == name.casefold()} - {
            person
        }:
            raise DvaeError(f"{min(taken)} is already someone's name. Choose another.")
        if name != person:
            self._save(self._left_out | {name: self.left_out(person)})
            log.rename(name, self._path(name))
            if self.logs.pop(person, None):
                self.logs[name] = log
            self.leave_out(person, [])
        return name

    def remove(self, person: str) -> None:
        """Moves their file aside, from where it can be put back."""
        log = self.log(person)
        if log.path.exists():
            aside = self._folder / REMOVED_FOLDER
            aside.mkdir(exist_ok=True)
            log.path.rename(aside / f"{log.path.stem}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.jsonl")
        self.logs.pop(log.person, None)
        self.leave_out(log.person, [])

    def _path(self, person: str) -> Path:
        return self._folder / f"{file_stem(person)}.jsonl"

    def _save(self, left_out: dict[str, list[str]]) -> None:
        left_out = {person: concepts for person, concepts in left_out.items() if concepts}
        if left_out != self._left_out:
            record = {"format_version": FORMAT_VERSION, "people": left_out}
            write_json(self._folder / LEFT_OUT_FILE, record)
            self._left_out = left_out


def _read_left_out(path: Path) -> dict[str, list[str]]:
    people = read_versioned_json(path, FORMAT_VERSION).get("people") if path.exists() else {}
    if not isinstance(people, dict) or not all(isinstance(own, list) for own in people.values()):
        raise DvaeError(f"{path}: `people` must give a list for each person. Mend or remove it.")
    return {person: list(map(str, own)) for person, own in people.items()}
