"""The concepts of a words run: names, measures, and descriptions of what neither covers."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.words.choice import beside, named_concepts
from dvae.concepts.words.descriptions import described
from dvae.concepts.words.dictionary import Embed
from dvae.concepts.words.grounding import LEAST_FIT, Grounding
from dvae.concepts.words.lists import Words
from dvae.concepts.words.read_back import ReadBack
from dvae.concepts.words.subject import MIXED, find_subject
from dvae.errors import DvaeError
from dvae.models.code import Code
from dvae.symbolic.language.english import counted
from dvae.tables.items import SUGGESTED

_COMPONENTS = 12
_LEAST_VARIANCE = 5.0  # Times the mean over all directions.
_COVERED = 0.7  # The share of a score's variance that a few named concepts must explain.
_FEW = 2  # With more, stand-ins together hide a feature that none of them names.

logger = logging.getLogger(__name__)


def word_concepts(code: Code, embed: Embed) -> tuple[str, list[Concept]]:
    """The noun for one of the images, and their concepts."""
    grounding = Grounding(code, embed)
    if not grounding.centred.any():
        raise DvaeError("The images all have the same features. Check what --data holds.")
    subject, reader = find_subject(grounding.vectors, embed), ReadBack(grounding)
    worded = named_concepts(grounding, reader, subject)
    named = list({c.name: c for c in (*worded, *grounding.measured())}.values())
    usual = [concept for concept in named if concept.origin != SUGGESTED]
    features = uncovered(grounding, usual)
    rest = beside(grounding, usual, (described(f, grounding, reader, subject) for f in features))
    reserve = [concept for concept in named if concept.origin == SUGGESTED]
    logger.info(
        "%s Found %d concepts with a name and %d with a description. "
        "The reserve has %s, for a rule to use if the judgements call for it.",
        "The images have no one subject."
        if subject == MIXED
        else f"The subject is: {subject.noun}.",
        len(usual),
        len(rest),
        counted(len(reserve), "more words"),
    )
    return subject.noun, [*usual, *rest, *reserve]


def uncovered(grounding: Grounding, named: Sequence[Concept]) -> list[np.ndarray]:
    """The leading principal components that no few named concepts explain."""
    points, count = grounding.centred, min(_COMPONENTS, len(grounding.centred) // 10)
    above_noise = grounding.variances > _LEAST_VARIANCE * grounding.variances.mean()
    axes = grounding.axes.T[above_noise][::-1][:count]
    known = np.reshape([c.read(grounding.code).scores for c in named], (-1, len(points))).T
    found = []
    for axis in axes:
        axis = axis if np.mean((points @ axis) ** 3) > 0 else -axis  # A thing is in the long tail.
        scores = points @ axis
        if _explained(known - known.mean(0), scores) < _COVERED:
            found.append(axis)
    return found


def _explained(columns: np.ndarray, target: np.ndarray) -> float:
    """The R² of forward selection of a few centred columns."""
    left = target
    for _ in range(min(_FEW, columns.shape[1])):
        lengths = np.maximum(np.linalg.norm(columns, axis=0), 1e-6)
        best = np.abs(left @ columns / lengths).argmax()
        unit = columns[:, best] / lengths[best]
        left, columns = left - unit * (unit @ left), columns - np.outer(unit, unit @ columns)
    return float(1 - left.var() / target.var())


def with_words(concepts: Concepts, grounding: Grounding, words: Words) -> Concepts:
    """Adds a user's phrases. One that is there already replaces its namesake, and keeps its id."""
    if lone := [name for name, rivals in words.groups.items() if len(rivals) < 2]:
        raise DvaeError(
            f"The group [{lone[0]}] has one phrase. Add its rivals, or drop the heading."
        )
    found = {concept.name: concept for concept in grounding.concepts(words)}
    for phrase in {p for rivals in words.groups.values() for p in rivals} - found.keys():
        logger.warning("%r is left out: it beats its rivals in too few images, or in all.", phrase)
    for concept in found.values():
        if concept.kind == "levels" and (concept.fit or 0) < LEAST_FIT:
            logger.warning(
                "%r may not be true of these images. Look at its pictures.", concept.name
            )
    if words.alone and not found:
        raise DvaeError("None of these words describes the images. Add others, or remove [only].")
    for old in concepts.concepts:  # What people have checked is not undone by its own phrases.
        if (
            old.wording.is_borne_out
            and old.name in found
            and found[old.name].phrases == old.phrases
        ):
            found[old.name] = replace(old, hidden=False)
    kept = [
        replace(found.pop(old.name), id=old.id)
        if old.name in found
        else replace(old, hidden=old.hidden or words.alone)
        for old in concepts.concepts
    ]
    return concepts.with_concepts([*kept, *found.values()])
