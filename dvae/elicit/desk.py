"""All that the page can change: each person's answers, and the concepts' names."""

import functools
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from dvae.concepts.names import Naming, latest, namings, rename
from dvae.concepts.stored import FILE_NAME, read_concepts
from dvae.elicit.answers import Answer, AnswerLog, file_stem
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.interview import Interview
from dvae.errors import DvaeError
from dvae.tables.names import clean_name

ANSWERS_FOLDER = "answers"
DEFAULT_PERSON = "me"


class Desk:
    """The one writer of a folder's answers. Callers on several threads hold `lock`."""

    def __init__(self, catalogue: Catalogue, folder: Path, *, generate: bool = True) -> None:
        self.catalogue, self.lock = catalogue, threading.Lock()
        self._folder, self._generate = folder, generate
        self.concepts, self._stamp = catalogue.encoded.concepts, (0, 0)
        self.refresh()
        self._logs: dict[str, AnswerLog] = {}
        for path in sorted((folder / ANSWERS_FOLDER).glob("[!.]*.jsonl")):
            log = AnswerLog.read(path)
            if log and self._logs.setdefault(log.person, log) is not log:
                raise DvaeError(
                    f"{path}: {self._logs[log.person].path.name} also holds answers of "
                    f"{log.person!r}. Move one of them out of the folder."
                )
        self._interview = functools.lru_cache(32)(self._make_interview)

    @property
    def names(self) -> dict[str, Naming]:
        return namings(self.concepts)

    def people(self) -> dict[str, int]:
        """How many answers each person has."""
        return {person: len(self._logs[person].answers) for person in sorted(self._logs)}

    def interview(self, person: str) -> Interview:
        log = self._log(person)
        return self._interview(log.person, log.answers, self._hidden())

    def answer(self, person: str, answer: Answer) -> None:
        """Notes what the rule predicted, and returns once the answer is on disk."""
        if not all(map(self.catalogue.knows, answer.ordered)):
            raise DvaeError("This pair is not of the run that is now served. Reload the page.")
        log = self._log(person)
        predicted = self.interview(person).predict(answer.question)
        self._logs[log.person] = log
        log.add(answer._replace(predicted=predicted, time=f"{datetime.now(UTC):%FT%T.%fZ}"))

    def undo(self, person: str, key: str) -> None:
        self._log(person).undo(key)

    def rename(self, concept: str, naming: Naming | Callable[[Naming], Naming]) -> None:
        rename(self._folder, self.concepts, concept, naming)
        self.refresh()

    def refresh(self) -> None:
        """Takes in the names on disk, which `dvae name` may have changed."""
        stat = (self._folder / FILE_NAME).stat()
        if (stamp := (stat.st_ino, stat.st_mtime_ns)) == self._stamp:
            return
        self._stamp = stamp
        now = latest(read_concepts(self._folder), self.concepts)
        served = tuple(concept for concept in now.concepts if concept.id in self.catalogue.concepts)
        self.concepts = replace(now, concepts=served)

    def _hidden(self) -> frozenset[str]:
        return frozenset(concept for concept, naming in self.names.items() if naming.hidden)

    def _log(self, person: str) -> AnswerLog:
        person = clean_name(person) or DEFAULT_PERSON
        path = self._folder / ANSWERS_FOLDER / f"{file_stem(person)}.jsonl"
        return self._logs.get(person) or AnswerLog(path, person)

    def _make_interview(
        self, person: str, answers: tuple[Answer, ...], hidden: frozenset[str]
    ) -> Interview:
        return Interview(self.catalogue, person, answers, forbid=hidden, generate=self._generate)
