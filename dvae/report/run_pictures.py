"""The part of the report that needs a trained model: traversals and reconstructions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from dvae.concepts import pictures
from dvae.concepts.concept import Concept, Concepts
from dvae.data.image_set import ImageSet
from dvae.models.interface import Code
from dvae.models.trained import TrainedModel
from dvae.report.curves import Curve, curves
from dvae.report.tiles import Block, Row, Tile, picture_tile, share_text
from dvae.runs.metrics import read_metrics

_REDRAWN = 4
_TRIED = 32
_EXAMPLES = 6
_RECONSTRUCTED = 12
_MOST_CONCEPTS = 32
_MOST_CLASSES = 12


class ConceptCard(NamedTuple):
    id: str
    name: str
    information: float
    in_rules: bool
    blocks: list[Block]


class RunView(NamedTuple):
    """What the page shows of a run. `concept_count` includes those left out of `concepts`."""

    summary: str
    concepts: list[ConceptCard]
    concept_count: int
    latent_count: int
    reconstructions: list[tuple[Tile, Tile]]
    curves: list[Curve]
    settings: dict[str, str]


@dataclass(frozen=True)
class RunPictures:
    """A model with some images and their code, in the same order as the item table."""

    trained: TrainedModel
    concepts: Concepts
    images: ImageSet
    code: Code

    def view(self, in_rules: Collection[str]) -> RunView:
        """The concepts that the rules mention come first."""
        shown = [concept for concept in self.concepts.concepts if not concept.hidden]
        ordered = sorted(shown, key=lambda concept: concept.column not in in_rules)
        config, step, counts = self.trained.config, self.trained.step, self.trained.class_counts()
        data = PurePath(config.data).name  # The page gets shared; the folders above do not matter.
        settings = {
            "model": config.model,
            "data": data,
            "image": "×".join(map(str, config.image_shape)),
            **{
                k: f"{v} (from the data)" if k in config.chosen else PurePath(str(v)).name
                for k, v in config.options.items()
            },
            "checkpoint": f"step {step:,}",
            "fingerprint": self.concepts.fingerprint,
        }
        trained = f"trained on {config.image_count:,} images ({data})"
        return RunView(
            summary=f"{self.trained.supervision.describe()} by {config.model}, {trained}",
            concepts=[self._card(c, c.column in in_rules) for c in ordered[:_MOST_CONCEPTS]],
            concept_count=len(ordered),
            latent_count=self.code.values.shape[1] if counts is None else int(sum(counts > 1)),
            reconstructions=self._reconstructions(),
            curves=curves(
                [row for row in read_metrics(self.trained.folder) if row["step"] <= step]
            ),
            settings=settings,
        )

    def surer_half(self, members: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Those of these items whose classes of the named concepts are least in doubt."""
        sureness = np.ones(len(members))
        for concept in self._named(names):
            sureness *= concept.read(self.code).sureness[members]
        keep = max(_EXAMPLES, len(members) // 2)
        return members[sureness >= np.sort(sureness)[-keep:][:1]] if len(members) else members

    def contrast(self, names: Sequence[str], sides: Sequence[Sequence[int]]) -> list[list[Tile]]:
        """The same few items for each side, redrawn with the classes of that side's examples."""
        concepts = self._named(names)
        if not self.trained.can_decode or len(concepts) < len(names) or not all(sides):
            return []
        items, drawn = self._sample(_TRIED, 0), []
        classes = {concept: concept.read(self.code).classes for concept in concepts}
        for examples in sides:
            changes = {c: own[np.resize(examples, len(items))] for c, own in classes.items()}
            drawn.append(pictures.redraw(self.trained, self.code, items, changes))
        change = np.square(np.ptp(drawn, axis=0), dtype=float).sum(axis=(1, 2, 3))
        clearest = np.argsort(-change, kind="stable")[:_REDRAWN]
        return [
            [picture_tile(side[k], f"{self.images.ids[items[k]]}, redrawn") for k in clearest]
            for side in drawn
        ]

    def _card(self, concept: Concept, in_rules: bool) -> ConceptCard:
        count, reading = len(concept.shares), concept.read(self.code)
        each = _EXAMPLES if self.trained.can_decode else 2 * _EXAMPLES
        values = np.unique(np.linspace(0, count - 1, _MOST_CLASSES).round().astype(int)).tolist()
        rows = [
            Row(
                f"{concept.column} is {concept.cells[value]}",
                share_text(concept.shares[value]),
                [self._real(i) for i in pictures.examples(reading, value, each)],
            )
            for value in values
        ]
        blocks = [Block("Real examples", rows)]
        if self.trained.can_decode:
            # Items of each class in turn, so that the box is seen to move.
            surest = [pictures.examples(reading, v, _EXAMPLES + _REDRAWN)[::-1] for v in values]
            items = [int(own[k]) for k in range(_REDRAWN) for own in surest if k < len(own)]
            items = items[:_REDRAWN] or [0]
            drawn = pictures.traversal(self.trained, self.code, concept, items)
            inferred = reading.classes[items]
            redrawn = [
                row._replace(
                    tiles=[
                        picture_tile(
                            images[value], f"{self.images.ids[i]}, redrawn", bool(own == value)
                        )
                        for i, images, own in zip(items, drawn, inferred, strict=True)
                    ]
                )
                for row, value in zip(rows, values, strict=True)
            ]
            blocks.insert(
                0, Block("Traversal", [Row("Image", "", list(map(self._real, items))), *redrawn])
            )
        return ConceptCard(concept.id, concept.column, concept.information, in_rules, blocks)

    def _reconstructions(self) -> list[tuple[Tile, Tile]]:
        if not self.trained.can_decode:
            return []
        items = self._sample(_RECONSTRUCTED, 0)
        drawn = self.trained.decode(self.code.values[items])
        return [
            (self._real(i), picture_tile(image, f"{self.images.ids[i]}, reconstructed"))
            for i, image in zip(items, drawn, strict=True)
        ]

    def _named(self, names: Sequence[str]) -> list[Concept]:
        return [concept for concept in self.concepts.concepts if concept.column in names]

    def _real(self, item: int | np.integer) -> Tile:
        return picture_tile(self.images.images[item], self.images.ids[int(item)])

    def _sample(self, count: int, seed: int) -> list[int]:
        return np.random.default_rng(seed).permutation(len(self.images.ids))[:count].tolist()
