"""Gives unnamed concepts the names of things that are known to follow them.

A name is used only if it fits. Each goes to one concept, the one that it fits best.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import binom, rankdata

from dvae.concepts.concept import Concepts
from dvae.concepts.cuts import Reading, Space
from dvae.concepts.probes import probe
from dvae.models.code import Code
from dvae.supervision.labels import Factor

_LEAST_CONCORDANCE = 0.9
_LEAST_ACCURACY = 0.8
_LEVEL = 0.05  # Of the test that labels fit by more than chance, over all the concepts.

logger = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A name with a phrase for each end, and its score for each image."""

    name: str
    low: str
    high: str
    origin: str
    scores: np.ndarray


def concordance(classes: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve of `scores`, for the upper classes against the lower."""
    edges = np.arange(classes.max())
    if not len(edges) or classes.min() == classes.max():
        return 0.5
    upper = classes > edges[np.abs((classes > edges[:, None]).mean(1) - 0.5).argmin()]
    return float((rankdata(scores)[upper].mean() - (upper.sum() + 1) / 2) / (~upper).sum())


def named_by_candidates(
    concepts: Concepts, code: Code, candidates: Sequence[Candidate]
) -> Concepts:
    """`code` is that of the images which the candidates have scored."""
    named, taken = list(concepts.concepts), {concept.name for concept in concepts.concepts}
    fits = [
        (concordance(classes, candidate.scores), place, candidate)
        for place, classes in enumerate(concept.read(code).classes for concept in named)
        if not (named[place].name or named[place].values)
        for candidate in candidates
    ]
    for area, place, candidate in sorted(fits, key=lambda found: -abs(found[0] - 0.5)):
        concept, fit, way = named[place], max(area, 1 - area), 1 if area > 0.5 else -1
        if fit < _LEAST_CONCORDANCE or concept.name or candidate.name in taken:
            continue
        words = ("low", "high") if candidate.origin == "measure" else ("no", "yes")
        named[place] = replace(
            concept,
            name=candidate.name,
            values=words[::way] if len(concept.shares) == 2 else (),
            phrases=(candidate.low, candidate.high)[::way],
            origin=candidate.origin,
            fit=round(fit, 3),
        )
        taken.add(candidate.name)
    return replace(concepts, concepts=tuple(named))


def named_by_labels(concepts: Concepts, code: Code, factors: Sequence[Factor]) -> Concepts:
    """A factor that no concept follows becomes a new one, if the features can tell it.

    `code` is that of all the run's images.
    """
    found = list(concepts.concepts)
    for factor in factors:
        # An earlier probe was fitted to such labels, so they cannot judge it. It is made again.
        old = [c for c in found if (c.name, c.origin, c.latent) == (factor.name, "labels", -1)]
        found = [c.unnamed() if c.name == factor.name else c for c in found if c not in old]
        readings = {k: c.read(code) for k, c in enumerate(found) if not c.name}
        matches = [(*_match(reading, factor), k) for k, reading in readings.items()]
        accuracy, values, place = max(matches, default=(0.0, (), 0))
        if _beats_chance(accuracy, factor, 2 * len(matches)):
            named = replace(found[place], name=factor.name, values=values, origin="labels")
            found[place] = replace(named, fit=round(accuracy, 3))
        elif _beats_chance((new := probe(factor, code, Space(code))).fit or 0, factor, 1):
            found.append(replace(new, id=old[0].id if old else ""))
        else:
            logger.warning(
                "Nothing is named %r: the best guess is right on %.0f%% of its %d labels. Label "
                "more images, or try another model.",
                *(factor.name, 100 * max(accuracy, new.fit or 0), len(factor.rows)),
            )
    return concepts.with_concepts(found, code.values.shape[1])


def _match(reading: Reading, factor: Factor) -> tuple[float, tuple[str, ...]]:
    """The accuracy and the value of each class, if classes and values go one to one."""
    counts = np.zeros((reading.probabilities.shape[1], len(factor.values)))
    np.add.at(counts, (reading.classes[list(factor.rows)], factor.classes()), 1)
    if sorted(counts.argmax(1)) != list(range(len(factor.values))):
        return 0.0, ()
    return counts.max(1).sum() / counts.sum(), tuple(factor.values[k] for k in counts.argmax(1))


def _beats_chance(accuracy: float, factor: Factor, tries: int) -> bool:
    count, commonest = len(factor.rows), np.bincount(factor.classes()).max() / len(factor.rows)
    chance = binom.sf(round(accuracy * count) - 1, count, commonest)
    return accuracy >= _LEAST_ACCURACY and chance * tries <= _LEVEL
