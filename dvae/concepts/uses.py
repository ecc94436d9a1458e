"""What a factorial code is good for (Ridgeway 2016, 1.2.2): generate, edit, search, novelty."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dvae.concepts import tuning
from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.pictures import redraw
from dvae.errors import DvaeError
from dvae.evaluation.dependence import changed_dependence
from dvae.models.code import Images
from dvae.tables.ids import IdMatcher

MAX_COMBINATIONS = 4096
_MIN_ITEMS, _MAX_ITEMS = 20, 5000


class Combination(NamedTuple):
    """A value for each concept, its picture, and how many real images have it: 0 if it is new."""

    values: dict[str, str]
    image: np.ndarray
    seen: int


class Dependence(NamedTuple):
    """Two concepts' mutual information in each set, in bits, and the p-value of the change."""

    concepts: tuple[str, str]
    known_bits: float
    new_bits: float
    p_value: float


@dataclass(frozen=True)
class Novelty:
    """`pairs` has every pair of concepts, the most changed first."""

    pairs: tuple[Dependence, ...]

    @property
    def p_value(self) -> float:
        return self.pairs[0].p_value

    @property
    def novel(self) -> bool:
        return self.p_value <= tuning.NOVELTY_SIGNIFICANCE

    def __str__(self) -> str:
        if not self.novel:
            return f"No two concepts were seen to go together in a new way (p = {self.p_value:g})."
        return "\n".join(
            f"{' and '.join(pair.concepts)} go together in a new way: they share "
            f"{pair.new_bits:.2f} bits, against {pair.known_bits:.2f} (p = {pair.p_value:g})."
            for pair in self.pairs
            if pair.p_value <= tuning.NOVELTY_SIGNIFICANCE
        )


def generate(
    encoded: Encoded, concepts: Sequence[str], *, like: str | int | None = None
) -> list[Combination]:
    """Draws every combination of some concepts' values, whether or not any image has it.

    Args:
        encoded: A run's view of some images.
        concepts: Columns of its item table.
        like: The id of the image that gives everything else. By default, the first.
    """
    names = list(dict.fromkeys([concepts] if isinstance(concepts, str) else concepts))
    chosen = [_concept(encoded, name) for name in names]
    count = math.prod(len(concept.cells) for concept in chosen)
    if count > MAX_COMBINATIONS:
        raise DvaeError(
            f"{encoded.folder}: these concepts have {count:,} combinations, and the "
            f"limit is {MAX_COMBINATIONS:,}. Name fewer concepts."
        )
    rows = list(itertools.product(*(range(len(concept.cells)) for concept in chosen)))
    images = _redrawn(encoded, 0 if like is None else _row(encoded, like), chosen, rows)
    seen = Counter(map(tuple, _table(encoded, chosen).tolist()))
    return [
        Combination(
            {concept.column: concept.cells[k] for concept, k in zip(chosen, row, strict=True)},
            image,
            seen[row],
        )
        for row, image in zip(rows, images, strict=True)
    ]


def edit(encoded: Encoded, item: str | int, values: Mapping[str, str | int]) -> np.ndarray:
    """Redraws the image with this id, with some concepts set to `values` and all else kept."""
    concepts, classes = _classes(encoded, values)
    return _redrawn(encoded, _row(encoded, item), concepts, [classes])[0]


def search(encoded: Encoded, values: Mapping[str, str | int]) -> list[str]:
    """The ids of the images whose concepts have all these values, the surest first."""
    concepts, classes = _classes(encoded, values)
    found = np.flatnonzero((_table(encoded, concepts) == classes).all(1))
    sureness = np.ones(len(found))
    for concept in concepts:
        sureness *= encoded.read(concept).sureness[found]
    return [encoded.items.ids[row] for row in found[np.argsort(-sureness, kind="stable")]]


def novelty(known: Encoded, new: Encoded, *, seed: int = 0) -> Novelty:
    """Tests whether any two concepts depend on each other differently in new images.

    Args:
        known: Images of the usual kind, such as those the run was trained on.
        new: Other images, encoded by the same run.
        seed: Seeds the shuffles, and the choice of 5,000 images from a larger set.
    """
    if known.fingerprint != new.fingerprint:
        raise DvaeError(
            f"{new.data}: these images were encoded by other concepts than the known ones. "
            "Encode them with the same run and fingerprint=known.fingerprint."
        )
    concepts, random, codes = list(_shown(known).values()), np.random.default_rng(seed), []
    if len(concepts) < 2:
        raise DvaeError(
            f"{known.folder}: dependence needs two concepts, and this run shows "
            f"{len(concepts)}. Train with more --latents."
        )
    for side in (known, new):
        classes = _table(side, concepts)
        if len(classes) < _MIN_ITEMS:
            raise DvaeError(
                f"{side.data}: {len(classes)} images cannot show dependence. Give {_MIN_ITEMS} or "
                "more; hundreds are better."
            )
        codes.append(random.permutation(classes)[:_MAX_ITEMS])
    return Novelty(
        tuple(
            Dependence((concepts[first].column, concepts[second].column), *figures)
            for first, second, *figures in changed_dependence(codes[0], codes[1], seed)
        )
    )


def _redrawn(
    encoded: Encoded, row: int, concepts: Sequence[Concept], classes: Sequence[Sequence[int]]
) -> Images:
    changes = dict(zip(concepts, np.array(classes, np.intp).T, strict=True))
    return redraw(encoded.trained, encoded.code, [row] * len(classes), changes)


def _shown(encoded: Encoded) -> dict[str, Concept]:
    by_column = {concept.column: concept for concept in encoded.concepts.concepts}
    return {name: by_column[name] for name in encoded.items.columns}


def _table(encoded: Encoded, concepts: Sequence[Concept]) -> np.ndarray:
    """Classes, as [image, concept]."""
    columns = [encoded.classes(concept) for concept in concepts]
    return np.array(columns, np.intp).reshape(len(concepts), len(encoded.items.ids)).T


def _concept(encoded: Encoded, name: str) -> Concept:
    shown = _shown(encoded)
    if name not in shown:
        raise DvaeError(f"{encoded.folder}: no concept {name!r}. Use any of {', '.join(shown)}.")
    return shown[name]


def _classes(encoded: Encoded, values: Mapping[str, str | int]) -> tuple[list[Concept], list[int]]:
    concepts, classes = [_concept(encoded, name) for name in values], []
    for concept, value in zip(concepts, map(str, values.values()), strict=True):
        if value not in concept.cells:
            raise DvaeError(
                f"{encoded.folder}: {concept.column} has no value {value!r}. Use one of "
                f"{', '.join(concept.cells)}."
            )
        classes.append(concept.cells.index(value))
    return concepts, classes


def _row(encoded: Encoded, item: str | int) -> int:
    ids, found = encoded.items.ids, IdMatcher(encoded.items).lookup(str(item))
    if found is None:
        raise DvaeError(f"{encoded.data}: no image has the id {item!r}. Use one like {ids[0]!r}.")
    return ids.index(found)
