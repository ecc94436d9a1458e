"""What a concept looks like: traversals, real examples and reconstructions."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import UInt8
from numpy.typing import NDArray

from dvae.concepts.stored import Concept
from dvae.models.interface import Code, Images
from dvae.models.trained import TrainedModel


def traversal(
    trained: TrainedModel, code: Code, concept: Concept, items: Sequence[int]
) -> UInt8[np.ndarray, "item category row column channel"]:
    """Redraws each item with the concept set to each of its classes, and all else kept.

    The class that the model infers for an item is `code.classes[item, concept.latent]`.
    """
    levels = trained.levels()[concept.latent, : len(concept.shares)]
    values = np.repeat(code.values[list(items), None], len(levels), axis=1)
    values[:, :, concept.latent] = levels
    pictures = trained.decode(values.reshape(-1, *values.shape[2:]))
    return pictures.reshape(len(items), len(levels), *pictures.shape[1:])


def reconstructions(trained: TrainedModel, code: Code, items: Sequence[int]) -> Images:
    return trained.decode(code.values[list(items)])


def examples(code: Code, concept: Concept, value: int, count: int) -> NDArray[np.intp]:
    """Up to `count` items of one class, drawn at random from its surer half.

    The very surest would be near copies of each other, and hide what varies within the class.
    """
    members = np.flatnonzero(code.classes[:, concept.latent] == value)
    order = np.argsort(-code.probabilities[members, concept.latent, value], kind="stable")
    surer = members[order[: max(count, len(members) // 2)]]
    return np.random.default_rng([concept.latent, value]).permutation(surer)[:count]
