"""Runs on a catalogue's photographs, scored by the catalogue protocol."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dvae
from dvae.concepts.encode import Encoded
from dvae.errors import DvaeError
from dvae.evaluation.catalogue import TASTES, catalogue_accuracy
from dvae.files import kept_json
from dvae.present.markdown import spread
from dvae.tables.labels import Labels, column_labels

FORMAT_VERSION = 1
FACTORS = ("type", "colour")
HEADER = ("images", "model", "seeds", "concepts", "rule", "black box", "seconds")
TAUGHT = "taught"
# Any other name is a model with its defaults.
VARIANTS: dict[str, dict[str, Any]] = {
    TAUGHT: {"model": "gmm_full", "teacher": "words"},
    "drawings_recipe": {"model": "gmm_full", "network": "light"},
    "pca_scales": {"model": "pca", "latents": 32, "select": "scales"},
}


@dataclass(frozen=True)
class Catalogue:
    """A folder with `images.zip` and `factors.csv`, and where its runs are kept."""

    source: Path
    runs: Path

    def __post_init__(self) -> None:
        if not (self.images.is_file() and (self.source / "factors.csv").is_file()):
            raise DvaeError(
                f"{self.source}: it lacks images.zip or factors.csv. Check --photographs."
            )

    @property
    def images(self) -> Path:
        return self.source / "images.zip"

    def folder(self, variant: str, seed: int) -> Path:
        return self.runs / f"{self.source.name}-{variant}-seed{seed}"

    def run(self, variant: str, seed: int) -> Encoded:
        """No label reaches it."""
        options = VARIANTS.get(variant, {"model": variant})
        dvae.train(self.folder(variant, seed), data=self.images, seed=seed, **options)
        return dvae.encode(self.folder(variant, seed))

    def factors(self, encoded: Encoded) -> dict[str, Labels]:
        """In the order of the run's images."""
        table = dvae.read_labels(self.source / "factors.csv", encoded.items)
        cells = {name: dict(zip(table.ids, table.columns[name], strict=True)) for name in FACTORS}
        return {
            name: column_labels([own.get(item) for item in encoded.items.ids])
            for name, own in cells.items()
        }

    def scores(self, variant: str, seed: int) -> dict[str, Any]:
        """Each seed has its own 20 tastes, which are the same for every model."""

        def compute() -> dict[str, Any]:
            trained_before, started = self.folder(variant, seed).exists(), time.process_time()
            encoded = self.run(variant, seed)
            seconds = None if trained_before else time.process_time() - started
            tastes = range(TASTES * seed, TASTES * (seed + 1))
            accuracy = catalogue_accuracy(encoded.items, self.factors(encoded), tastes)
            return accuracy._asdict() | {"concepts": len(encoded.items.columns), "seconds": seconds}

        return kept_json(self.folder(variant, seed) / "catalogue.json", FORMAT_VERSION, compute)


def accuracy_rows(
    catalogue: Catalogue, variants: Sequence[str], seeds: Sequence[int]
) -> Iterator[list[str]]:
    for variant in variants:
        scores = [catalogue.scores(variant, seed) for seed in seeds]
        columns = {"concepts": 0, "rule": 3, "black_box": 3, "seconds": 0}
        cells = [spread([s[k] for s in scores if s[k] is not None], n) for k, n in columns.items()]
        yield [f"`{catalogue.source.name}`", f"`{variant}`", str(len(seeds)), *cells]
