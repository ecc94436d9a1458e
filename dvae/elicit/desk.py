"""All that the page can change: each person's answers, and the concepts and their names."""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from dvae.answers.records import Answer, Item
from dvae.answers.roster import Roster
from dvae.answers.store import now
from dvae.concepts.checking import Check
from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.names import Naming, latest, namings, rename
from dvae.concepts.stored import FILE_NAME, read_concepts
from dvae.concepts.tuning import LEVELS
from dvae.concepts.words.lists import parse_words
from dvae.elicit.catalogue import MAX_VALUES, Catalogue, Prepared
from dvae.elicit.crowd import Answers, advisers, prior_from
from dvae.elicit.interview import Interview
from dvae.errors import DvaeError
from dvae.learning.crowd import CrowdPrior
from dvae.tables.names import clean_name
from dvae.tables.write import write_table

CHECKS_FOLDER = "checks"

Who = str | int
"""A person's name, or their id."""
Advice = tuple[tuple[str, Sequence[Answer]], ...]


class Desk:
    """Any thread may call it. No lock is held during a fit, so nobody waits for another's.

    Args:
        catalogue: The items.
        folder: The run folder.
        generate: Whether generated pairs may be asked.
        prior: Everybody's. By default, each person's comes from the others' answers.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        folder: Path,
        *,
        generate: bool = True,
        prior: CrowdPrior | None = None,
    ) -> None:
        self.catalogue, self._refreshing = catalogue, threading.Lock()
        self._folder, self._generate, self._given_prior = folder, generate, prior
        self.concepts, self._stamp = catalogue.encoded.concepts, (0, 0)
        self._adding = threading.Lock()
        self._interview = functools.lru_cache(64)(self._make_interview)
        self._prior = functools.lru_cache(16)(self._make_prior)
        self.refresh()
        self.roster = Roster(folder)

    @property
    def names(self) -> dict[str, Naming]:
        return namings(self.concepts)

    @property
    def takes_phrases(self) -> bool:
        return self.catalogue.encoded.capabilities.takes_phrases

    def real_answers(self) -> dict[str, list[Answer]]:
        """Each person's answers about real images of the run, if they have any."""
        knows = self.catalogue.knows
        found = {
            person.name: [
                a
                for a in person.answers
                if a.question.kind != "generated" and all(map(knows, a.ordered))
            ]
            for person in self.roster.people()
        }
        return {person: own for person, own in found.items() if own}

    def interview(self, who: Who) -> Interview:
        person, advice = self.roster.find(who), cast(Advice, ())
        if self._given_prior is None:
            advice = tuple(advisers(person.name, self.real_answers()).items())
        forbid = frozenset(self.left_out(who))
        return self._interview(person.name, person.answers, forbid, advice, self.concepts)

    def prepared(self, answers: Answers, concepts: Concepts) -> Prepared:
        """The driver for these answers, under the names of these concepts."""
        items = [item for own in answers.values() for answer in own for item in answer.ordered]
        return self.catalogue.prepared(concepts, items)

    def answer(self, who: Who, answer: Answer) -> None:
        """Notes what the rule predicted, and returns once the answer is on disk."""
        if not all(map(self.catalogue.knows, answer.ordered)):
            raise DvaeError("This pair is not of the run that is now served. Reload the page.")
        predicted = self.interview(who).predict(answer.question)
        self.roster.add(who, answer._replace(predicted=predicted, time=now()))

    def undo(self, who: Who, key: str) -> None:
        self.roster.undo(who, key)

    def left_out(self, who: Who) -> list[str]:
        """The ids of the concepts of which this person has said "not this"."""
        own = self.roster.find(who).left_out
        return [
            concept.id for concept in self.concepts.concepts if self._lasting(concept.id) in own
        ]

    def leave_out(self, who: Who, concept: str, out: bool = True) -> None:
        self.roster.leave_out(who, self._lasting(self.concept(concept).id), out)

    def rename(self, concept: str, change: Callable[[Naming], Naming]) -> None:
        rename(self._folder, self.concepts, concept, change)
        self.refresh()

    def add_phrase(self, phrase: str) -> list[str]:
        """Makes a concept of a phrase, or of a scale's two ends, and gives the new ids."""
        from dvae.concepts.naming import add_words  # Imports JAX.

        phrase = " ".join(phrase.split())
        if not clean_name(phrase.partition("|")[0]):
            raise DvaeError("Type a phrase, such as 'a dog', or a scale, such as 'tidy | messy'.")
        with self._adding:
            before = self.concepts.concepts
            words = parse_words([phrase], "The phrase", self.concepts.subject or "picture")
            typed = {scale.high.casefold() for scale in words.scales}
            if known := [c.name for c in before if c.name.casefold() in typed]:
                raise DvaeError(f"{min(known)!r} is already a concept. Look for it under Concepts.")
            if sum(len(c.shares) for c in before) + LEVELS * len(words.scales) > MAX_VALUES:
                raise DvaeError(
                    f"The page takes {MAX_VALUES:,} values over all concepts, and is full."
                )
            add_words(replace(self.catalogue.encoded, folder=self._folder), words)
            self.refresh()
        if not (added := self.catalogue.concepts.keys() - {concept.id for concept in before}):
            raise DvaeError(f"{phrase!r} does not tell these images apart. Try other words.")
        return sorted(added)

    def concept(self, key: str) -> Concept:
        for concept in self.concepts.concepts:
            if concept.id == key:
                return concept
        raise DvaeError(f"This run has no concept {key!r}. Reload the page.")

    def check(self, key: str, who: Who, ratings: Mapping[str, int]) -> Check:
        """Saves a person's ratings of a quality as a table, and checks its name against them."""
        from dvae.concepts.naming import check_by_ratings  # Imports JAX.

        concept, person = self.concept(key), self.roster.find(who).name
        if not all(self.catalogue.knows(Item(item)) for item in ratings):
            raise DvaeError("These images are not of the run that is now served. Reload the page.")
        table = (
            self._folder / CHECKS_FOLDER / f"{concept.id}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.csv"
        )
        rows = [[item, str(rating), person] for item, rating in ratings.items()]
        write_table(table, ["id", "rating", "person"], rows)
        encoded = replace(self.catalogue.encoded, folder=self._folder).described_by(self.concepts)
        found = check_by_ratings(encoded, concept, table)
        self.refresh()
        return found

    def refresh(self) -> None:
        """Takes in the names and the words on disk, which `dvae name` may have changed."""
        with self._refreshing:
            stat = (self._folder / FILE_NAME).stat()
            if (stamp := (stat.st_ino, stat.st_mtime_ns)) != self._stamp:
                self._serve(latest(read_concepts(self._folder), self.concepts))
                self._stamp = stamp

    def _serve(self, new: Concepts) -> None:
        """The catalogue changes first, so that it knows every concept that a caller may see."""
        cuts = {concept.id: concept.cut for concept in new.concepts}
        if self.takes_phrases and cuts != {k: c.cut for k, c in self.catalogue.concepts.items()}:
            self.catalogue = Catalogue(self.catalogue.encoded.described_by(new))
        served = tuple(concept for concept in new.concepts if concept.id in self.catalogue.concepts)
        self.concepts = replace(new, concepts=served)

    def _lasting(self, concept: str) -> str:
        """After further training, an id may belong to another concept."""
        return f"{concept} of {self.concepts.weights[:16]}"

    def _make_prior(self, advice: Advice, concepts: Concepts) -> CrowdPrior | None:
        return self._given_prior or prior_from(self.prepared(dict(advice), concepts), dict(advice))

    def _make_interview(
        self,
        person: str,
        answers: tuple[Answer, ...],
        forbid: frozenset[str],
        advice: Advice,
        concepts: Concepts,
    ) -> Interview:
        return Interview(
            self.catalogue,
            person,
            answers,
            concepts=concepts,
            forbid=forbid,
            prior=self._prior(advice, concepts),
            generate=self._generate,
        )
