"""From a run and images to the item table."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

from dvae.concepts.discovery import current_concepts, item_table
from dvae.concepts.stored import Concepts, read_concepts
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.load import canonical_source, load_images
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.models.backbone.embeddings import keep_embeddings
from dvae.models.backbone.store import OWN_EMBEDDINGS
from dvae.models.interface import Code
from dvae.models.trained import TrainedModel, open_model
from dvae.runs.config import RunConfig, read_config
from dvae.tables.items import ItemTable
from dvae.training.compilation import compilation_cache

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoded:
    """Images as a run sees them.

    Attributes:
        items: One row an image, one column a concept.
        data: Where the images came from.
        code: Every latent of every image, descriptive or not.
    """

    items: ItemTable
    data: str
    images: ImageSet
    code: Code
    concepts: Concepts
    trained: TrainedModel

    @property
    def fingerprint(self) -> str:
        """Names these very concepts. Saved rules carry it."""
        return self.concepts.fingerprint

    @property
    def was_told(self) -> bool:
        """Whether training had labels or constraints on these very images."""
        same = self.images.fingerprint == self.trained.config.data_fingerprint
        return same and bool(self.trained.supervision)

    def described_by(self, concepts: Concepts) -> "Encoded":
        """The same images, with these concepts of the same checkpoint as the table's columns."""
        items = item_table(self.items.ids, self.code, concepts, self.items.source)
        return replace(self, items=items, concepts=concepts)


def encode(
    workdir: PathLike,
    data: PathLike | None = None,
    *,
    fingerprint: str | None = None,
    select: str | None = None,
    embeddings: PathLike | None = None,
    allow_empty: bool = False,
) -> Encoded:
    """Describes images by a run's concepts.

    Args:
        workdir: The run folder.
        data: The images, prepared as in training. By default, those it was trained on.
        fingerprint: Use the concepts that a rule was learnt from, even if training has gone on.
        select: Choose the concepts anew, by "information" or by posterior "variance".
        embeddings: Vectors for new images, if the run was made from such. It keeps them.
        allow_empty: Give a table without columns, not an error, if there is no concept.
    """
    folder = Path(workdir).expanduser()
    with compilation_cache():
        trained, concepts = (
            _by_fingerprint(folder, fingerprint) if fingerprint else _current(folder, select)
        )
        if not concepts.concepts and not allow_empty:
            raise DvaeError(f"{folder}: no concept was found. {collapse_remedy(trained.config)}")
        config = trained.config
        source = config.data if data is None else canonical_source(os.fspath(data))
        images = _load(config, source)
        if data is None and images.fingerprint != config.data_fingerprint:
            logger.warning("%s has changed since training. Encoding it as it is now.", source)
        if embeddings is not None:
            if config.options.get("encoder") != OWN_EMBEDDINGS:
                raise DvaeError(f"{folder}: this run was made without --embeddings. Leave it out.")
            keep_embeddings(folder, embeddings, images)
        code = trained.encode(images.images)
    items = item_table(images.ids, code, concepts, f"the images of {source}")
    return Encoded(items, source, images, code, concepts, trained)


def collapse_remedy(config: RunConfig) -> str:
    """What to do when a run has found nothing."""
    beta = config.options.get("beta")
    if beta is None:
        return "The images may be too alike: check what --data holds."
    auto = "" if "beta" in config.chosen else ", or without --beta to have one chosen"
    return (
        f"The code has collapsed: β={beta:g} is too high for these images, or the run too short. "
        f"Train a new run with a lower --beta, such as {beta / 5:.2g}{auto}."
    )


def _load(config: RunConfig, source: str) -> ImageSet:
    return load_images(source, Preparation(**config.preparation))


def _current(folder: Path, select: str | None) -> tuple[TrainedModel, Concepts]:
    trained = open_model(folder)
    config = trained.config
    concepts = current_concepts(trained, lambda: _load(config, config.data).images, select)
    if trained.step < config.options.get("steps", 0):
        logger.warning(
            "%s has trained for only %d of %d steps.", folder, trained.step, config.options["steps"]
        )
    return trained, concepts


def _by_fingerprint(folder: Path, fingerprint: str) -> tuple[TrainedModel, Concepts]:
    read_config(folder)
    for concepts in read_concepts(folder):
        if concepts.fingerprint == fingerprint:
            trained = open_model(folder, concepts.step)
            if trained.weights == concepts.weights:
                return trained, concepts
    raise DvaeError(
        f"{folder}: the rules were learnt from other concepts (fingerprint {fingerprint}) than "
        "any in this run. Give the run that they came from, or learn them again from this one."
    )
