"""The concepts of a taught VAE: its teacher's, read from its code and tested on held-out images."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvae.concepts import tuning
from dvae.concepts.concept import PRESENCE, Concept, measured_concept
from dvae.concepts.cuts import Cut, Space
from dvae.concepts.features import kept_features
from dvae.models.code import Code
from dvae.supervision.teacher import TeacherScores, read_teacher

logger = logging.getLogger(__name__)


class Fidelity(NamedTuple):
    """How closely a VAE follows its teacher, on images whose scores it never saw.

    Attributes:
        agreements: By concept, from 0 for chance to 1: Spearman's correlation for a scale, and
            2·AUC - 1 for a thing. Concepts that those images cannot test are left out.
        mean: Over those that words name. Measures are left out, since pixels give them away.
        images: How many were held out.
    """

    agreements: dict[str, float]
    mean: float
    images: int

    @property
    def is_poor(self) -> bool:
        return self.mean < tuning.MIN_AGREEMENT

    def __str__(self) -> str:
        kept = sum(value >= tuning.MIN_AGREEMENT for value in self.agreements.values())
        return (
            f"On {self.images} images kept aside, the VAE follows its teacher's words with a mean "
            f"agreement of {self.mean:.2f} out of 1. It follows {kept} of {len(self.agreements)} "
            "concepts closely enough to keep their names."
        )


def run_fidelity(folder: Path, weights: str) -> Fidelity | None:
    """Of the checkpoint with this hash. None if the run has no teacher, or has lost its code."""
    teacher = read_teacher(folder)
    kept = kept_features(folder, weights) if teacher else None
    if teacher is None or kept is None:
        return None
    space = Space(kept.code)
    return _fidelity(space.points[teacher.rows] @ _directions(space, teacher), teacher)


def taught_concepts(code: Code, teacher: TeacherScores) -> list[Concept]:
    """Those that the code follows closely. A name's fit is the teacher's times the agreement."""
    space, concepts = Space(code), []
    directions = _directions(space, teacher)
    found = _fidelity(space.points[teacher.rows] @ directions, teacher)
    logger.info("%s", found)
    for told, direction in zip(teacher.concepts, directions.T, strict=True):
        agreement = found.agreements.get(told["name"], 0)
        if agreement >= tuning.MIN_AGREEMENT:
            concept = measured_concept(code, _cut(space, direction, told))
            words: dict[str, Any] = {key: tuple(told[key]) for key in ("values", "phrases")}
            fit = None if told["fit"] is None else round(told["fit"] * agreement, 3)
            concepts.append(
                replace(concept, name=told["name"], origin=told["origin"], fit=fit, **words)
            )
    return concepts


def _directions(space: Space, teacher: TeacherScores) -> np.ndarray:
    """[feature, concept], by ridge regression on the images that taught."""
    points = space.points[teacher.rows[~teacher.held_out]]
    targets = teacher.targets[~teacher.held_out, : len(teacher.concepts)]
    points = points - points.mean(0)
    ridge = tuning.TAUGHT_RIDGE * len(points) * np.eye(points.shape[1])
    return np.linalg.solve(points.T @ points + ridge, points.T @ targets)


def _cut(space: Space, direction: np.ndarray, told: dict[str, Any]) -> Cut:
    """The classes get the shares that they have for the teacher."""
    below = np.cumsum(told["shares"])[:-1].clip(0, 1)
    return space.thresholds(direction, np.quantile(space.points @ direction, below).tolist())


def _fidelity(scores: np.ndarray, teacher: TeacherScores) -> Fidelity:
    from scipy.stats import rankdata  # Slow to import, and most runs have no teacher.

    held_out, agreements, worded = teacher.held_out, {}, []
    for k, told in enumerate(teacher.concepts):
        ranks = rankdata(scores[held_out, k])
        if tuple(told["values"]) == PRESENCE:
            present = teacher.classes[held_out, k] == 1
            if min(present.sum(), (~present).sum()) < tuning.FEWEST_TESTED:
                continue
            agreement = 2 * (ranks[present].mean() - ranks[~present].mean()) / len(ranks)
        else:
            own = rankdata(teacher.targets[held_out, k])
            agreement = np.corrcoef(ranks, own)[0, 1] if ranks.std() and own.std() else 0
        agreements[told["name"]] = float(agreement)
        if told["origin"] == "words":
            worded.append(agreement)
    return Fidelity(agreements, float(np.mean(worded or 0)), int(held_out.sum()))
