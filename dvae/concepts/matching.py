"""Gives unnamed concepts the names of things that are known to follow them.

A name is used only if it fits. Each goes to one concept, the one that it fits best.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest, mannwhitneyu

from dvae.concepts import tuning
from dvae.concepts.concept import Concepts
from dvae.concepts.cuts import Reading, Space
from dvae.concepts.probes import probe
from dvae.models.code import Code
from dvae.supervision.labels import Factor

logger = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A name with a phrase for each end, and its score for each image."""

    name: str
    low: str
    high: str
    origin: str
    scores: np.ndarray


def concordance(classes: np.ndarray, scores: np.ndarray) -> float:
    """The ROC AUC of `scores`, for the upper classes against the lower, split most evenly."""
    if classes.min() == classes.max():
        return 0.5
    edge = min(range(int(classes.max())), key=lambda k: abs(np.mean(classes > k) - 0.5))
    upper = classes > edge
    statistic = mannwhitneyu(scores[upper], scores[~upper], method="asymptotic").statistic
    return float(statistic / (upper.sum() * (~upper).sum()))


def named_by_candidates(
    concepts: Concepts, code: Code, candidates: Sequence[Candidate]
) -> Concepts:
    """Greedy matching, the best fit first. `code` is that of the images that were scored."""
    named = list(concepts.concepts)
    taken = {concept.name for concept in named}
    matches = []
    for place, concept in enumerate(named):
        if not (concept.name or concept.values):
            classes = concept.read(code).classes
            matches += [(concordance(classes, one.scores), place, one) for one in candidates]
    for area, place, candidate in sorted(matches, key=lambda match: -abs(match[0] - 0.5)):
        concept, fit = named[place], max(area, 1 - area)
        if fit < tuning.MIN_NAME_AUC or concept.name or candidate.name in taken:
            continue
        values = ("low", "high") if candidate.origin == "measure" else ("no", "yes")
        phrases = (candidate.low, candidate.high)
        if area < 0.5:  # The concept's classes fall as the candidate's score rises.
            values, phrases = values[::-1], phrases[::-1]
        named[place] = replace(
            concept,
            name=candidate.name,
            values=values if len(concept.shares) == 2 else (),
            phrases=phrases,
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
            continue
        new = probe(factor, code, Space(code))
        if _beats_chance(new.fit or 0, factor, 1):
            found.append(replace(new, id=old[0].id if old else ""))
        else:
            logger.warning(
                "Nothing is named %r: the best guess is right on %.0f%% of its %d labels. Label "
                "more images, or try another model.",
                factor.name,
                100 * max(accuracy, new.fit or 0),
                len(factor.rows),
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
    """A binomial test against guessing the commonest label, with Bonferroni's correction."""
    count = len(factor.rows)
    commonest = np.bincount(factor.classes()).max() / count
    test = binomtest(round(accuracy * count), count, commonest, alternative="greater")
    significant = test.pvalue * tries <= tuning.LABEL_SIGNIFICANCE
    return accuracy >= tuning.MIN_LABEL_ACCURACY and significant
