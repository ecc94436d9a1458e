"""A run's concepts, and `concepts.json`, which keeps every set that a rule may refer to."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.runs.lock import exclusive

FORMAT_VERSION = 1
FILE_NAME = "concepts.json"


@dataclass(frozen=True)
class Concept:
    """A descriptive latent.

    Attributes:
        id: Such as "c07". It never changes.
        information: I(x; y) between an image and its class, in nats.
        shares: The share of the training images in each class.
        name: What it is called, if anything.
        values: What its classes are called, if anything.
        hidden: Whether it is kept out of the item table.
    """

    id: str
    latent: int
    information: float
    shares: tuple[float, ...]
    name: str = ""
    values: tuple[str, ...] = ()
    hidden: bool = False

    @property
    def column(self) -> str:
        """Its heading in the item table."""
        return self.name or self.id

    @property
    def cells(self) -> tuple[str, ...]:
        """How the item table spells each class."""
        return self.values or tuple(map(str, range(len(self.shares))))


@dataclass(frozen=True)
class Concepts:
    """The concepts of one checkpoint, the most informative first.

    Attributes:
        step: The checkpoint.
        weights: The hash of its weights.
        selection: How latents were judged: by "information" or by "variance".
        threshold: The bar that they had to clear.
    """

    step: int
    weights: str
    selection: str
    threshold: float
    concepts: tuple[Concept, ...]

    @property
    def fingerprint(self) -> str:
        """Changes whenever a column of the item table could change its meaning."""
        columns = " ".join(sorted(concept.id for concept in self.concepts))
        names = sorted((c.id, c.name, c.values, c.hidden) for c in self.concepts)
        named = json.dumps(names) if self != self.unnamed() else ""
        return hashlib.sha256(f"{self.weights} {columns}{named}".encode()).hexdigest()[:16]

    def unnamed(self) -> "Concepts":
        """The same concepts, all shown, and called by their ids."""
        plain = tuple(Concept(c.id, c.latent, c.information, c.shares) for c in self.concepts)
        return dataclasses.replace(self, concepts=plain)


def read_concepts(folder: Path) -> list[Concepts]:
    """Every set of concepts that the run has had, the current one last."""
    path = folder / FILE_NAME
    if not path.exists():
        return []
    stored = read_versioned_json(path, FORMAT_VERSION)
    try:
        return [
            Concepts(
                int(entry["step"]),
                entry["weights"],
                entry["selection"],
                entry["threshold"],
                tuple(map(_concept, entry["concepts"])),
            )
            for entry in [*stored["earlier"], stored]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DvaeError(
            f"{path}: a field is missing or damaged ({error}). Restore the file from a copy, or "
            "remove it and run `encode`."
        ) from error


def _concept(entry: dict[str, Any]) -> Concept:
    found = (entry["id"], int(entry["latent"]), entry["information"], tuple(entry["shares"]))
    named = (str(entry.get("name", "")), tuple(map(str, entry.get("values", ()))))
    return Concept(*found, *named, bool(entry.get("hidden")))


def make_current(folder: Path, choose: Callable[[Sequence[Concepts]], Concepts]) -> Concepts:
    """Records what `choose` makes of the known sets as the current one, and keeps the others."""
    with exclusive(folder, "concepts", wait=30):
        known = read_concepts(folder)
        concepts = choose(known)
        earlier = [other for other in known if other != concepts]
        *rest, current = (
            {"fingerprint": entry.fingerprint, **dataclasses.asdict(entry)}
            for entry in [*earlier, concepts]
        )
        write_json(
            folder / FILE_NAME, {"format_version": FORMAT_VERSION, **current, "earlier": rest}
        )
    return concepts
