"""A run's items as the page needs them: their classes and their pictures, real or generated."""

import functools
import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvae.answers.records import Answer, Item
from dvae.concepts.concept import Concepts
from dvae.concepts.encode import Encoded
from dvae.data.originals import LARGEST
from dvae.data.pixels import from_array
from dvae.elicit.contrasts import Contrasts, clearest_contrasts, redraw
from dvae.errors import DvaeError
from dvae.learning.driver import Driver
from dvae.learning.settings import Settings
from dvae.models.code import features_of
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements

MAX_VALUES = 2048
_SAMPLE = 20_000
_THUMBNAIL = 192


class Prepared(NamedTuple):
    """The driver of `learn`, over the images and some drawings.

    Attributes:
        rows: The learner's row of each item.
        sample: Its rows of the catalogue's sample.
    """

    driver: Driver
    rows: dict[Item, int]
    sample: np.ndarray

    def judgements(self, answers: Mapping[str, Sequence[Answer]]) -> Judgements:
        """Of each person's answers."""
        items = self.driver.learner.items
        choices = [
            Choice(
                items.ids[self.rows[answer.ordered[0]]],
                items.ids[self.rows[answer.ordered[1]]],
                tie=answer.choice == "tie",
                group=person,
            )
            for person, own in answers.items()
            for answer in own
        ]
        return self.driver.clustered(Judgements.of_choices(items, choices))


class Catalogue:
    """Everything that does not depend on who is asked.

    Attributes:
        concepts: By id, in the order of the columns of `classes`.
        classes: int [item, concept].
        doubt: [item, concept], minus the log probability of each class.
        sample: The rows that are asked about and shown, in a fixed random order.
        contrasts: For each concept, if the model can draw.
    """

    def __init__(self, encoded: Encoded) -> None:
        self._first_concepts = encoded.concepts
        encoded = encoded.described_by(encoded.concepts.unnamed())  # Names change; ids do not.
        self.encoded, self.ids = encoded, encoded.items.ids
        self.concepts = {concept.id: concept for concept in encoded.concepts.concepts}
        values = sum(len(concept.shares) for concept in self.concepts.values())
        if values > MAX_VALUES:
            raise DvaeError(
                f"{encoded.folder}: its concepts have {values:,} values in all, and the "
                f"page takes {MAX_VALUES:,}. Train with fewer --latents or --categories."
            )
        self.readings = {key: encoded.read(concept) for key, concept in self.concepts.items()}
        self.classes = np.stack([own.classes for own in self.readings.values()], 1).astype(np.int8)
        self.doubt = -np.log(np.stack([own.sureness for own in self.readings.values()], 1))
        # To be between two of a scale's many levels is no doubt about what an image shows.
        self.doubt *= [concept.kind != "levels" for concept in self.concepts.values()]
        if not np.ptp(self.classes, axis=0).any():
            raise DvaeError(f"{encoded.data}: no concept tells these images apart. Add images.")
        self._rows = {item: row for row, item in enumerate(self.ids)}
        self._places = {concept: k for k, concept in enumerate(self.concepts)}
        self._fingerprint = encoded.fingerprint
        random = np.random.default_rng(0)
        self.sample = random.permutation(len(self.ids))[:_SAMPLE]
        self.contrasts: dict[str, Contrasts] = {}
        if encoded.can_draw:
            self.contrasts = {k: clearest_contrasts(encoded, c) for k, c in self.concepts.items()}
        self.picture = functools.lru_cache(1024)(self._picture)
        self._prepared = functools.lru_cache(4)(self._prepare)

    def prepared(self, concepts: Concepts | None = None, items: Collection[Item] = ()) -> Prepared:
        """For the sample, the generated pairs and `items`, under the names of `concepts`."""
        concepts = concepts or self._first_concepts
        usual = self._prepared(concepts, ())
        others = tuple(item for item in dict.fromkeys(items) if item not in usual.rows)
        return self._prepared(concepts, others) if others else usual

    def name(self, item: Item) -> str:
        """Its id in item tables."""
        if item.concept is None:
            return item.id
        return f"generated/{self.row(item)}-{item.concept}-{item.value}.png"

    def table(self, concepts: Concepts, drawn: Sequence[Item]) -> ItemTable:
        """The item table of all the images, and then of these drawings."""
        real = self.encoded.described_by(concepts).items
        if not drawn or real.features is None:
            return real
        classes, columns = self.classes_of(drawn), {}
        for concept in concepts.shown:
            cells = [concept.cells[k] for k in classes[:, self._places[concept.id]]]
            columns[concept.column] = (*real.columns[concept.column], *cells)
        code = self.encoded.trained.encode(np.stack([self.pixels(item) for item in drawn]))
        features = np.vstack([real.features, features_of(code)])
        return replace(
            real, ids=(*real.ids, *map(self.name, drawn)), columns=columns, features=features
        )

    def generated_pairs(self) -> dict[tuple[Item, Item], float]:
        """Pictures that differ in one concept only, with the size of their difference."""
        return {
            (self.redrawn(row, concept, first), self.redrawn(row, concept, second)): size
            for concept, contrasts in self.contrasts.items()
            for row, (first, second), size in contrasts.differences
        }

    def real(self, row: int | np.integer) -> Item:
        return Item(self.ids[row])

    def redrawn(self, row: int, concept: str, value: int) -> Item:
        return Item(self.ids[row], concept, value, self._fingerprint)

    def knows(self, item: Item) -> bool:
        """False for an image that has left the data set, or that other concepts redrew."""
        return item.id in self._rows and (
            item.concept is None
            or (
                item.fingerprint == self._fingerprint
                and item.concept in self.contrasts
                and item.value in range(len(self.concepts[item.concept].shares))
            )
        )

    def row(self, item: Item) -> int:
        return self._rows[item.id]

    def places(self, concepts: Collection[str]) -> list[int]:
        return [self._places[concept] for concept in concepts]

    def classes_of(self, items: Sequence[Item]) -> np.ndarray:
        """int [item, concept]."""
        classes = self.classes[[self._rows[item.id] for item in items]]
        for own, item in zip(classes, items, strict=True):
            if item.concept is not None:
                own[self._places[item.concept]] = item.value
        return classes

    def pixels(self, item: Item) -> np.ndarray:
        """uint8 [row, column, channel]. At the model's own size."""
        row = self._rows[item.id]
        if item.concept is None:
            return np.asarray(self.encoded.images.images[row])
        kept = self.contrasts[item.concept]
        if row in kept.rows:
            return kept.pictures[kept.rows.index(row), item.value]
        return redraw(self.encoded, self.concepts[item.concept], [row])[0, item.value]

    def _prepare(self, concepts: Concepts, others: tuple[Item, ...]) -> Prepared:
        usual = [item for pair in self.generated_pairs() for item in pair]
        drawn = list(dict.fromkeys(item for item in (*usual, *others) if item.concept))
        table, count = self.table(concepts, drawn), len(self.ids)
        more = [self.row(item) for item in others if item.concept is None]
        needed = np.unique([*self.sample, *more, *range(count, len(table.ids))])
        driver = Driver(table, needed, "preferences", Settings(), concepts.fingerprint, count)
        items = [self.real(row) if row < count else drawn[row - count] for row in driver.rows]
        rows = {item: row for row, item in enumerate(items)}
        return Prepared(driver, rows, np.searchsorted(driver.rows, self.sample))

    def _picture(self, item: Item, large: bool) -> tuple[bytes, str]:
        """An image file and its media type."""
        if item.concept is None and (large or self.encoded.capabilities.pretrained):
            side = LARGEST if large else _THUMBNAIL
            if original := self.encoded.originals.one(item.id, side):
                return original, "image/jpeg"
        file = io.BytesIO()
        from_array(self.pixels(item)).save(file, "PNG", compress_level=1)
        return file.getvalue(), "image/png"
