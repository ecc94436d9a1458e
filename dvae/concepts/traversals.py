"""Draws each concept's traversal: the same images with that concept set to each of its classes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.pictures import traversal
from dvae.concepts.stored import read_concepts
from dvae.errors import DvaeError
from dvae.models.code import Images

if TYPE_CHECKING:
    from dvae.models.trained import TrainedModel


def chosen_concepts(trained: "TrainedModel", names: Sequence[str] | str = ()) -> list[Concept]:
    """The checkpoint's concepts with these names or ids, or all that are shown."""
    known = [own for own in read_concepts(trained.folder) if own.weights == trained.weights]
    if not known or not known[-1].shown:
        raise DvaeError(f"{trained.folder}: it has no concepts to draw. Run `train` to the end.")
    shown = known[-1].shown
    by_name = {name: concept for concept in shown for name in (concept.id, concept.column)}
    names = [names] if isinstance(names, str) else names
    for name in names:
        if name not in by_name:
            columns = ", ".join(repr(concept.column) for concept in shown)
            raise DvaeError(f"{trained.folder}: no concept {name!r}. Use any of {columns}.")
    return [by_name[name] for name in names] or shown


def traversals(
    trained: "TrainedModel", images: Images, names: Sequence[str] | str = ()
) -> dict[str, np.ndarray]:
    """For each concept's column, uint8 [image, class, row, column, channel]."""
    if not trained.can_decode:
        raise DvaeError(
            f"{trained.folder}: a {trained.config.model} model cannot draw images. Train a VAE, "
            "such as --model=gmm_full --teacher=words."
        )
    concepts, code = chosen_concepts(trained, names), trained.encode(images)
    return {c.column: traversal(trained, code, c, range(len(images))) for c in concepts}
