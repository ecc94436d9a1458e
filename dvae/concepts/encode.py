"""From a run and images to the item table. The run's own images need no JAX."""

import contextlib
import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.cuts import Reading
from dvae.concepts.features import Described, drop_other_features, keep_features, kept_features
from dvae.concepts.following import followed, note_images
from dvae.concepts.names import latest
from dvae.concepts.stored import make_current, read_concepts
from dvae.data.changes import are_files, read_listing
from dvae.data.generated import is_generated
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.in_memory import as_source
from dvae.data.load import canonical_source, load_images
from dvae.data.originals import Originals
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.models.code import Code, Images, features_of, own_classes
from dvae.models.request import SELECTIONS
from dvae.models.table import Capabilities, capabilities
from dvae.options import check_choice
from dvae.runs.config import RunConfig, read_config
from dvae.runs.steps import saved_steps
from dvae.tables.items import ItemTable

if TYPE_CHECKING:
    from dvae.models.trained import TrainedModel

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Encoded:
    """Images as a run sees them. The pixels and the model are opened when first used.

    Attributes:
        folder: The run folder.
        data: Where the images came from.
        described: Their ids, and what the model said of them.
        skipped: The files among them that could not be used.
    """

    folder: Path
    config: RunConfig
    data: str
    described: Described
    concepts: Concepts
    _images: Callable[[], ImageSet] = field(compare=False)
    _trained: Callable[[], "TrainedModel"] = field(compare=False)
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        counts = f"{len(self.described.ids):,} images, {len(self.concepts.shown)} concepts"
        return f"Encoded({counts}, fingerprint={self.fingerprint!r})"

    @property
    def images(self) -> ImageSet:
        return self._images()

    @functools.cached_property
    def originals(self) -> Originals:
        """The images as a person should see them."""
        grey = self.config.image_shape[-1] == 1
        return Originals(self.data, self.described.ids, self._images, grey)

    @property
    def trained(self) -> "TrainedModel":
        return self._trained()

    @property
    def capabilities(self) -> Capabilities:
        return capabilities(self.config.model)

    @property
    def can_draw(self) -> bool:
        """Whether the run has a decoder. A model that is known to have none is not opened."""
        return self.capabilities.may_draw and self.trained.can_decode

    @property
    def fingerprint(self) -> str:
        """Names these very concepts. Saved rules carry it."""
        return self.concepts.fingerprint

    @property
    def was_supervised(self) -> bool:
        """Whether training had labels or constraints on these very images."""
        same = self.images.fingerprint == self.config.data_fingerprint
        return same and bool(self.trained.supervision)

    @functools.cached_property
    def items(self) -> ItemTable:
        """One row an image, one column a concept that is not hidden."""
        shown, features = self.concepts.shown, features_of(self.described.code)
        columns = {c.column: tuple(np.array(c.cells, object)[self.classes(c)]) for c in shown}
        wordings = {concept.column: concept.wording for concept in shown}
        source = f"the images of {self.data}"
        return ItemTable(self.described.ids, columns, source, (), wordings, features, self.skipped)

    @property
    def scores(self) -> ItemTable:
        """The item table with continuous scores, which rise with the levels or the two classes.

        They are as the concept gives them for any images. Several classes have no one score.
        """
        columns = dict(self.items.columns)
        for concept in self.concepts.shown:
            if concept.kind == "levels" or len(concept.shares) == 2:
                scores = self.read(concept).scores.tolist()
                columns[concept.column] = tuple(f"{score:.5g}" for score in scores)
        return ItemTable(self.described.ids, columns, self.items.source)

    @functools.cached_property
    def code(self) -> Code:
        """Every latent. One without classes of its own has its concept's, if it leads one.

        For an encoder that has no latents, the concepts stand in for them.
        """
        code, concepts = self.described.code, self.concepts.concepts
        count, latents = code.values.shape[:2]
        if latents and own_classes(code) == latents:
            return code
        leading = {c.latent if latents else k: c for k, c in enumerate(concepts)}
        width = max((len(concept.shares) for concept in concepts), default=1)
        classes = np.zeros((count, latents or len(concepts)), int)
        probabilities = np.zeros((*classes.shape, width), np.float32)
        probabilities[..., 0] = 1
        values = code.values if latents else np.zeros((*classes.shape, 1), np.float32)
        for place in leading.keys() - {-1}:
            scores, classes[:, place], own = self.read(leading[place])
            probabilities[:, place, : own.shape[1]] = own
            if not latents:
                values[:, place, 0] = scores
        return code._replace(values=values, classes=classes, probabilities=probabilities)

    def read(self, concept: Concept) -> Reading:
        """Every image's continuous score, class and class probabilities."""
        return concept.read(self._exact)

    def classes(self, concept: Concept) -> np.ndarray:
        if concept.cut is None:
            return self.read(concept).classes
        if concept.cut.key not in self._scores:
            self._scores[concept.cut.key] = concept.cut.scores(features_of(self._exact))
        return concept.cut.classes(self._scores[concept.cut.key])

    def described_by(self, concepts: Concepts) -> "Encoded":
        """The same images, with these concepts of the same checkpoint as the table's columns."""
        return replace(self, concepts=concepts)

    @functools.cached_property
    def _scores(self) -> dict[str, np.ndarray]:
        return {}

    @functools.cached_property
    def _exact(self) -> Code:
        """In double precision, so that an image's class does not depend on its neighbours."""
        code = self.described.code
        return code._replace(features=features_of(code).astype(np.float64))


def encode(
    workdir: PathLike,
    data: Any = None,
    *,
    fingerprint: str | None = None,
    select: str | None = None,
    embeddings: PathLike | None = None,
    allow_empty: bool = False,
) -> Encoded:
    """Describes images by a run's concepts.

    Args:
        workdir: The run folder.
        data: The images, as a path, an array or a list. By default, those it was trained on.
        fingerprint: Use the concepts that a rule was learnt from, even if training has gone on.
        select: Choose the concepts anew: "merged" makes one concept of each set of twins, while
            "information" and "variance" keep every latent that passes that test.
        embeddings: Vectors for new images, if the run was made from such. It keeps them.
        allow_empty: Give a table without columns, not an error, if there is no concept.

    Example:
        >>> seen = encode("runs/demo")  # doctest: +SKIP
        >>> seen.items.columns["wheels"][:3]  # doctest: +SKIP
        ('yes', 'no', 'yes')
    """
    folder = Path(workdir).expanduser()
    config = read_config(folder)
    concepts = _by_fingerprint(folder, fingerprint) if fingerprint else current(folder, select)
    if not concepts.concepts and not allow_empty:
        raise DvaeError(f"{folder}: no concept was found. {collapse_remedy(config)}")
    if not fingerprint and concepts.step < (steps := config.options.get("steps", 0)):
        logger.warning("%s has trained for only %d of %d steps.", folder, concepts.step, steps)
    source = config.data if data is None else canonical_source(as_source(data))
    images = functools.cache(lambda: load_images(source, Preparation(**config.preparation)))
    trained = functools.cache(lambda: _open(folder, concepts))
    if embeddings is not None:
        from dvae.models.backbone.embeddings import add_embeddings

        add_embeddings(folder, config, embeddings, images())

    def code_of(pixels: Images) -> Code:
        return trained().encode(pixels)

    if source == config.data:
        described = _own_images(folder, config, concepts.weights, images, code_of)
    else:
        described = Described(tuple(images().ids), code_of(images().images))
    skipped = images().skipped_ids if images.cache_info().currsize else ()
    return Encoded(folder, config, source, described, concepts, images, trained, skipped)


def current(folder: Path, select: str | None = None, images: ImageSet | None = None) -> Concepts:
    """The concepts of the run's newest checkpoint, under their latest names.

    New ones are found and recorded. Given the training `images`, the checkpoint itself is checked.
    """
    if select is not None:
        check_choice("--select", select, SELECTIONS)
    known = read_concepts(folder)
    newest = known and known[-1].step == max(saved_steps(folder), default=None)
    if newest and images is None and select in (None, known[-1].selection):
        return known[-1]

    from dvae.concepts.discovery import default_selection, discover  # Imports JAX.
    from dvae.models.trained import open_model

    trained, config = open_model(folder), read_config(folder)
    selection = select or default_selection(trained)
    if known and not select:
        trained_further = known[-1].weights != trained.weights
        if capabilities(config.model).keeps_selection or not trained_further:
            selection = known[-1].selection
    fitting = [c for c in known if (c.weights, c.selection) == (trained.weights, selection)]
    if fitting:
        concepts = fitting[-1]
    else:
        images = images or load_images(config.data, Preparation(**config.preparation))
        own = images.fingerprint == config.data_fingerprint
        kept = kept_features(folder, trained.weights) if own else None
        code = kept.code if kept else trained.encode(images.images)
        concepts = discover(trained, code, images.images, selection)
        if own and not kept:
            keep_features(folder, trained.weights, images.ids, code)
        drop_other_features(folder, [other.weights for other in (*known, concepts)])
    if known[-1:] == [concepts]:
        return concepts
    return make_current(folder, lambda now: latest(now, concepts))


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


def _own_images(
    folder: Path,
    config: RunConfig,
    weights: str,
    images: Callable[[], ImageSet],
    code_of: Callable[[Images], Code],
) -> Described:
    """Images that are gone count as unchanged, since the run remembers what they were like."""
    now = None
    if not is_generated(config.data):
        with contextlib.suppress(DvaeError):
            now = images()
    if now and now.fingerprint != config.data_fingerprint:
        return followed(folder, config, weights, now, code_of)
    if now and are_files(config.data, now.ids):
        note_images(folder, config, now)
    listing = None if now else read_listing(folder)
    if listing and (last := kept_features(folder, weights, listing.fingerprint)):
        return last
    if (described := kept_features(folder, weights)) is None:
        described = Described(tuple(images().ids), code_of(images().images))
        keep_features(folder, weights, *described)
    return described


def _by_fingerprint(folder: Path, fingerprint: str) -> Concepts:
    for concepts in reversed(read_concepts(folder)):
        if concepts.fingerprint == fingerprint:
            return concepts
    raise _other_concepts(folder, fingerprint)


def _open(folder: Path, concepts: Concepts) -> "TrainedModel":
    from dvae.models.trained import open_model  # Imports JAX.

    trained = open_model(folder, concepts.step)
    if trained.weights != concepts.weights:
        raise _other_concepts(folder, concepts.fingerprint)
    return trained


def _other_concepts(folder: Path, fingerprint: str) -> DvaeError:
    return DvaeError(
        f"{folder}: the rules were learnt from other concepts (fingerprint {fingerprint}) than "
        "any in this run. Give the run that they came from, or learn them again from this one."
    )
