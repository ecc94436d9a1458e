"""A concept: a score over features, a way to cut it, and a name with its origin."""

import dataclasses
import hashlib
import itertools
import json
import re
from dataclasses import dataclass, field

import numpy as np

from dvae.concepts.cuts import Cut, Reading, own_class
from dvae.models.code import Code, features_of
from dvae.tables.items import Wording

PRESENCE = ("no", "yes")
_ARTICLE = re.compile(r"^(an?|some|the) ")


@dataclass(frozen=True)
class Concept:
    """One column of the item table.

    Attributes:
        id: Such as "c07". It never changes.
        latent: The latent that leads it, or -1 if it is read from the features alone.
        information: I(x; y) between an image and its class, in nats.
        shares: The share of the training images in each class.
        name: What it is called, if anything.
        values: What its classes are called, if anything.
        hidden: Whether it is kept out of the item table.
        origin: Where the name came from: "words", "measure", "description", "labels" or "user".
            It is "suggested" for a word in reserve, and "checked" once ratings have tested it.
        fit: How well the name fits the images, from 0 to 1, if that was measured.
        phrases: What to say of each class or, for levels, of the two ends.
        cut: How it is read. None stands for the latent's own class.
        twins: The other latents that follow the same factor. A traversal moves them too.
        typical: [class, latent, width]: the code that stands for each class, if it is not the
            model's own level. For a concept without latents, its offset from the mean code.
    """

    id: str
    latent: int
    information: float
    shares: tuple[float, ...]
    name: str = ""
    values: tuple[str, ...] = ()
    hidden: bool = False
    origin: str = ""
    fit: float | None = None
    phrases: tuple[str, ...] = ()
    cut: Cut | None = field(default=None, repr=False)
    twins: tuple[int, ...] = ()
    typical: np.ndarray | None = field(default=None, repr=False, compare=False)

    @property
    def column(self) -> str:
        """Its heading in the item table."""
        return self.name or self.id

    @property
    def cells(self) -> tuple[str, ...]:
        """How the item table spells each class."""
        return self.values or tuple(map(str, range(len(self.shares))))

    @property
    def latents(self) -> list[int]:
        return [self.latent, *self.twins] if self.latent >= 0 else []

    @property
    def kind(self) -> str:
        """One of "classes", "levels" and "presence"."""
        if sorted(self.values) == list(PRESENCE):
            return "presence"
        return "levels" if len(self.shares) > 2 and not self.values else "classes"

    @property
    def title(self) -> str:
        """What a reader is told that it is."""
        return self.name or f"unnamed feature {int(self.id[1:])}"

    @property
    def wording(self) -> Wording:
        phrases, title, kind = self.phrases, self.title, self.kind
        origin = self.origin or "user" * bool(self.name or self.values)
        if kind == "levels":
            low, high = phrases or ("", title)
            return Wording(kind, {}, low, high, origin, self.fit, self.id, levels=len(self.shares))
        # A name alone does not say which class has the quality.
        is_told = bool(self.name) and (origin == "labels" or bool(self.values))
        if kind == "presence" and not phrases:
            absent = "no " + _ARTICLE.sub("", title)
            phrases = tuple(title if value == "yes" else absent for value in self.values)
        elif not phrases and any(re.match("(an?|no) ", value) for value in self.values):
            phrases = self.values
        elif not phrases and is_told and sorted(self.cells) == ["0", "1"]:
            phrases = tuple(title if cell == "1" else f"the lack of {title}" for cell in self.cells)
        elif not phrases and is_told and all(map(str.isdecimal, self.cells)):
            phrases = tuple(f"{title} number {cell}" for cell in self.cells)
        elif not phrases and not origin:
            phrases = (f"less of {title}", f"more of {title}")
        by_cell = dict(zip(self.cells, phrases, strict=False))
        return Wording(kind, by_cell, "", "", origin, self.fit, self.id, self.values)

    def __str__(self) -> str:
        shares = zip(self.cells, self.shares, strict=True)
        said = ", ".join(f"{value} ({share:.0%})" for value, share in shares)
        if self.kind == "levels" and self.phrases:
            said = (
                f"{len(self.shares)} levels, from {self.phrases[0] or 'none'} to {self.phrases[1]}"
            )
        parts = [f"{self.id} {self.name}".strip() + f": {said}"]
        if self.origin:
            parts.append(f"origin {self.origin}")
        if self.hidden:
            parts.append("hidden")
        if self.fit is not None:
            parts.append(f"fit {self.fit:.2f}")
        if standing := self.wording.standing:
            parts.append(standing)
        return "; ".join(parts)

    def read(self, code: Code) -> Reading:
        if self.cut is None:
            return own_class(code, self.latent, len(self.shares))
        return self.cut.read(features_of(code))

    def unnamed(self) -> "Concept":
        return dataclasses.replace(
            self, name="", values=(), hidden=False, origin="", fit=None, phrases=()
        )


def measured_concept(code: Code, cut: Cut | None, latent: int = -1, count: int = 0) -> Concept:
    """A concept with its figures on these images. It has no id yet unless a latent leads it."""
    reading = own_class(code, latent, count or None) if cut is None else cut.read(features_of(code))
    number = f"c{latent:02}" if latent >= 0 else ""
    return Concept(number, latent, round(reading.information, 4), reading.shares, cut=cut)


@dataclass(frozen=True, repr=False)
class Concepts:
    """The concepts of one checkpoint, the most telling first.

    Attributes:
        step: The checkpoint.
        weights: The hash of its weights.
        selection: How they were found: a value of `--select`.
        threshold: The bar that latents had to clear.
        subject: What the images show, if words have told.
        passing: Whether they are for one command alone, and never the run's current set.
    """

    step: int
    weights: str
    selection: str
    threshold: float
    concepts: tuple[Concept, ...]
    subject: str = ""
    passing: bool = False

    @property
    def fingerprint(self) -> str:
        """Changes whenever a column of the item table could change its meaning."""
        columns = " ".join(sorted(c.id + (c.cut.digest if c.cut else "") for c in self.concepts))
        names = sorted((c.id, c.name, c.values, c.hidden) for c in self.concepts)
        named = json.dumps(names) if any(any(entry[1:]) for entry in names) else ""
        return hashlib.sha256(f"{self.weights} {columns}{named}".encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        return (
            f"Concepts({len(self.concepts)} of step {self.step}, fingerprint={self.fingerprint!r})"
        )

    @property
    def shown(self) -> list[Concept]:
        """The item table's columns: those without a latent, and then the rest by latent."""
        return sorted((c for c in self.concepts if not c.hidden), key=lambda c: c.latent)

    @property
    def wordings(self) -> dict[str, Wording]:
        """By column, with those that are hidden, since an earlier rule may speak of them."""
        return {concept.column: concept.wording for concept in self.concepts}

    def find(self, name: str) -> Concept | None:
        """The concept with this id or name, or else the scale that has it as its high end."""
        known = {c.wording.high: c for c in self.concepts if c.wording.high}
        known |= {key: c for c in self.concepts for key in (c.name, c.id) if key}
        return known.get(name)

    def unnamed(self) -> "Concepts":
        """The same concepts, all shown, and called by their ids."""
        return dataclasses.replace(self, concepts=tuple(c.unnamed() for c in self.concepts))

    def with_concepts(self, concepts: list[Concept], latents: int = 0) -> "Concepts":
        """Those without an id are numbered on from the latents and from every id used so far."""
        used = [int(c.id[1:]) + 1 for c in (*self.concepts, *concepts) if c.id]
        numbers = itertools.count(max([latents, *used]))
        numbered = (
            c if c.id else dataclasses.replace(c, id=f"c{next(numbers):02}") for c in concepts
        )
        return dataclasses.replace(self, concepts=tuple(numbered))
