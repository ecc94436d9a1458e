"""A run's concepts, and `concepts.json`, which keeps every set that a rule may refer to."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path

from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.runs.lock import exclusive

FORMAT_VERSION = 1
FILE_NAME = "concepts.json"


@dataclass(frozen=True)
class Concept:
    """A descriptive latent.

    Attributes:
        id: Its column in the item table, such as "c07". Its values are "0", "1" and so on.
        information: I(x; y) between an image and its class, in nats.
        shares: The share of the training images in each class.
    """

    id: str
    latent: int
    information: float
    shares: tuple[float, ...]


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
        return hashlib.sha256(f"{self.weights} {columns}".encode()).hexdigest()[:16]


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
                tuple(
                    Concept(c["id"], int(c["latent"]), c["information"], tuple(c["shares"]))
                    for c in entry["concepts"]
                ),
            )
            for entry in [*stored["earlier"], stored]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DvaeError(
            f"{path}: a field is missing or damaged ({error}). Restore the file from a copy, or "
            "remove it and run `encode`."
        ) from error


def make_current(folder: Path, concepts: Concepts) -> None:
    """Records `concepts` as the run's current set, and keeps the others."""
    with exclusive(folder, "concepts", wait=30):
        earlier = [known for known in read_concepts(folder) if known != concepts]
        *rest, current = (
            {"fingerprint": entry.fingerprint, **dataclasses.asdict(entry)}
            for entry in [*earlier, concepts]
        )
        write_json(
            folder / FILE_NAME, {"format_version": FORMAT_VERSION, **current, "earlier": rest}
        )
