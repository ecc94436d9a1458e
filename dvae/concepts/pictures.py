"""What a concept looks like: redrawn images and real examples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import UInt8
from numpy.typing import NDArray

from dvae.concepts import tuning
from dvae.concepts.concept import Concept
from dvae.concepts.cuts import Reading
from dvae.concepts.features import kept_features
from dvae.models.code import Code, Images, take_code

if TYPE_CHECKING:
    from dvae.models.trained import TrainedModel


def with_typical(concept: Concept, code: Code) -> Concept:
    """Finds the code that stands for each class, unless the model has its own levels for it."""
    if concept.cut is None and not concept.twins:
        return concept
    reading, values = concept.read(code), code.values
    own = values[:, concept.latents] if concept.latents else values - values.mean(0)
    typical = np.zeros((len(concept.shares), *own.shape[1:]), np.float32)
    for value in np.unique(reading.classes):
        if not concept.latents:
            typical[value] = own[reading.classes == value].mean(0)
            continue
        # The medoid, since the median of several need not be a code that occurs.
        members = own[_surer_half(reading, value, 1)]
        typical[value] = members[np.abs(members - np.median(members, 0)).sum((1, 2)).argmin()]
    return replace(concept, typical=typical)


def redraw(
    trained: "TrainedModel",
    code: Code,
    items: Sequence[int],
    changes: Mapping[Concept, np.ndarray | int],
) -> Images:
    """Draws the items with each concept set to a class, one for all or one an item."""
    known, code = code, take_code(code, np.asarray(items, np.intp))
    values = code.values.copy()
    for concept, wanted in sorted(changes.items(), key=lambda change: change[0].latent):
        if concept.typical is None:
            values[:, concept.latent] = trained.levels()[concept.latent, wanted]
        elif concept.latents:
            values[:, concept.latents] = concept.typical[wanted]
        elif not trained.supervision.teacher:
            values += concept.typical[wanted] - concept.typical[concept.read(code).classes]
    if trained.supervision.teacher:
        free = {concept: wanted for concept, wanted in changes.items() if not concept.latents}
        kept = kept_features(trained.folder, trained.weights) if free else None
        values = moved_among(kept.code if kept else known, code._replace(values=values), free)
    return trained.decode(values)


def moved_among(known: Code, code: Code, changes: Mapping[Concept, np.ndarray | int]) -> np.ndarray:
    """Each item's values, replaced by the mean of its nearest neighbours in the wanted classes.

    A word is spread over many latents, and a straight step along it leaves the codes that the
    decoder knows. The neighbours are among the `known` images that show those classes most surely.
    Where no image has all of them, the earlier concepts come first.
    """
    values, points = code.values.copy(), known.values.reshape(len(known.values), -1)
    scale = np.maximum(points.std(0), 1e-6)
    readings = {concept: concept.read(known) for concept in changes}
    own = {concept: concept.read(code).classes for concept in changes}
    for item in range(len(values)):
        wanted = {c: int(np.broadcast_to(to, len(values))[item]) for c, to in changes.items()}
        if all(own[concept][item] == value for concept, value in wanted.items()):
            continue
        members = np.arange(len(points))
        for concept, value in wanted.items():
            sure = _surer_half(readings[concept], value, tuning.NEIGHBOURS)
            both = np.intersect1d(members, sure)
            members = both if len(both) else members
        distances = np.square((points[members] - values[item].ravel()) / scale).sum(1)
        values[item] = known.values[members[np.argsort(distances)[: tuning.NEIGHBOURS]]].mean(0)
    return values


def reads_back(
    trained: "TrainedModel", concept: Concept, drawn: Images, wanted: np.ndarray | int
) -> NDArray[np.bool_]:
    """Whether the encoder finds the wanted class in each drawing, or a level near to it."""
    slack = len(concept.shares) // 4 if concept.kind == "levels" else 0
    return np.abs(concept.read(trained.encode(drawn)).classes - wanted) <= slack


def traversal(
    trained: "TrainedModel", code: Code, concept: Concept, items: Sequence[int]
) -> UInt8[np.ndarray, "item category row column channel"]:
    """Redraws each item with the concept set to each of its classes, and all else kept."""
    count = len(concept.shares)
    classes = np.tile(np.arange(count), len(items))
    pictures = redraw(trained, code, np.repeat(items, count).tolist(), {concept: classes})
    return pictures.reshape(len(items), count, *pictures.shape[1:])


def visible_share(trained: "TrainedModel", code: Code, concept: Concept) -> float:
    """The share of the drawings' variance that lies along the concept's traversal."""
    items = range(min(tuning.VISIBILITY_IMAGES, len(code.values)))
    drawn = traversal(trained, code, concept, items)
    drawn = drawn[:, np.array(concept.shares) > 0].astype(np.float32)
    return float(drawn.var(1).mean() / max(drawn.var((0, 1)).mean(), 1e-9))


def examples(reading: Reading, value: int, count: int) -> NDArray[np.intp]:
    """Up to `count` items of one class, drawn at random from its surer half.

    The very surest would be near copies of each other, and hide what varies within the class.
    """
    return np.random.default_rng(value).permutation(_surer_half(reading, value, count))[:count]


def _surer_half(reading: Reading, value: int, least: int) -> NDArray[np.intp]:
    members = np.flatnonzero(reading.classes == value)
    order = np.argsort(-reading.probabilities[members, value], kind="stable")
    return members[order[: max(least, len(members) // 2)]]


def faithful(
    trained: "TrainedModel", code: Code, concept: Concept, values: Sequence[int]
) -> tuple[list[int], np.ndarray]:
    """Random items, redrawn [item, value] in these classes, that the encoder reads back as such.

    The clearest come first. There are none if most drawings fail, since the decoder then cannot
    draw the concept.
    """
    items = np.random.default_rng(0).permutation(len(code.values))[: tuning.READ_BACK_IMAGES]
    wanted = np.tile(values, len(items))
    drawn = redraw(trained, code, np.repeat(items, len(values)).tolist(), {concept: wanted})
    right = reads_back(trained, concept, drawn, wanted)
    is_faithful = right.reshape(len(items), len(values)).all(axis=1)
    drawn = drawn.reshape(len(items), len(values), *drawn.shape[1:])
    if is_faithful.mean() < tuning.MIN_READ_BACK:
        return [], drawn[:0]
    items, drawn = items[is_faithful], drawn[is_faithful]
    change = np.square(np.ptp(drawn, axis=1), dtype=float).sum(axis=(1, 2, 3))
    order = np.argsort(-change, kind="stable")
    return items[order].tolist(), drawn[order]
