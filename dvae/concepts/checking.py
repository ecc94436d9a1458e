"""Checks a concept's name against people's ratings of that quality, and improves the concept."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata, spearmanr

from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Reading, Space
from dvae.errors import DvaeError
from dvae.models.code import Code
from dvae.tables.items import CHECKED

LEAST_IMAGES, USUAL_IMAGES = 12, 24
# The prior variance of a rating that comes from the concept's own score, from the features, and
# from noise. Other values did no better on `rocks`, with seeds from 100.
_OWN, _FEATURES, _NOISE = 1.0, 1.0, 0.2
_LEAST_REFIT = 0.25  # A refit that follows the ratings less than this may be noise.
_REVERSED = -0.3  # An interval that ends below this means that the ratings run the other way.
_Z95 = 1.96


class Check(NamedTuple):
    """How well a concept follows people's mean ratings, as Spearman's correlation.

    Attributes:
        concept: The concept as it now is. A scale is refitted, if it can then predict the ratings.
        images: How many were rated.
        correlation: That of the concept before the check.
        interval: Its 95% confidence interval.
        improved: That of the refitted scale, with each image left out in turn, if it was refitted.
    """

    concept: Concept
    images: int
    correlation: float
    interval: tuple[float, float]
    improved: float | None

    def __str__(self) -> str:
        low, high = self.interval
        text = (
            f"{self.concept.title!r} follows the ratings of {self.images} images with a rank "
            f"correlation of {self.correlation:.2f} (95% interval {low:.2f} to {high:.2f})."
        )
        if low <= 0:
            text += " That does not show the name to be true."
        if self.improved is None:
            return f"{text} The concept is read as before."
        text += f" Refitted to them, it follows those left out at {self.improved:.2f}."
        if high < 0:
            text += " It now runs the other way, so make sure that they rate this quality."
        return text


def obstacle_to_check(concept: Concept) -> str | None:
    """Why ratings cannot test this concept's name, if they cannot."""
    if not concept.name:
        return f"{concept.id} has no name to check. Give it one with --name."
    if len(concept.shares) > 2 and concept.kind != "levels":
        return f"{concept.title!r} has classes without an order. Name it with --labels."
    return None


def images_to_rate(reading: Reading, random: np.random.Generator) -> np.ndarray:
    """The rows of two dozen images in a random order, equally many of each class if there are."""
    rows = random.permutation(len(reading.classes))
    turns = np.zeros(len(rows))
    for value in np.unique(reading.classes):
        members = reading.classes[rows] == value
        turns[members] = np.arange(members.sum())
    return random.permutation(rows[np.argsort(turns, kind="stable")[:USUAL_IMAGES]])


def check(concept: Concept, code: Code, rows: np.ndarray, ratings: np.ndarray) -> Check:
    """`ratings` are of the images in `rows`, one each. A higher rating means more of the name."""
    if obstacle := obstacle_to_check(concept):
        raise DvaeError(obstacle)
    if len(rows) < LEAST_IMAGES:
        raise DvaeError(
            f"Only {len(rows)} images are rated. Rate {LEAST_IMAGES}, or better {USUAL_IMAGES}."
        )
    scores = concept.read(code).scores
    if concept.values in (("yes", "no"), ("high", "low")):  # Its classes fall as the quality rises.
        scores = -scores
    if not np.ptp(ratings) or not np.ptp(scores[rows]):
        raise DvaeError("These images do not differ in the quality. Rate some from each end.")
    correlation = float(spearmanr(scores[rows], ratings).statistic)
    ends = interval(correlation, len(rows))
    if ends[1] < _REVERSED:
        raise DvaeError(
            f"These ratings run against {concept.title!r}, with a rank correlation of "
            f"{correlation:.2f}. A higher rating must mean more of the name. Reverse the ratings, "
            "or rename the concept."
        )
    improved = None
    if concept.kind == "levels" and concept.cut and not concept.latents:
        space = Space(code, rescale=False)
        own = concept.cut.weights[:-1, 0] / scores.std()
        direction, left_out = refit(space.points, own, rows, ratings)
        refitted = float(spearmanr(left_out, ratings).statistic)
        if refitted >= _LEAST_REFIT:
            improved = refitted
            new = measured_concept(code, space.even_steps(direction, len(concept.shares)))
            concept = replace(concept, cut=new.cut, shares=new.shares, information=new.information)
    fit = round(max(0.0, correlation if improved is None else improved), 3)
    concept = replace(concept, origin=CHECKED, fit=fit)
    return Check(concept, len(rows), correlation, ends, improved)


def interval(correlation: float, count: int) -> tuple[float, float]:
    """By Fisher's transformation, with Bonett and Wright's (2000) variance for ranks."""
    centre = math.atanh(np.clip(correlation, -0.999, 0.999))
    half = _Z95 * math.sqrt((1 + correlation**2 / 2) / (count - 3))
    return math.tanh(centre - half), math.tanh(centre + half)


def refit(
    points: np.ndarray, own: np.ndarray, rows: np.ndarray, ratings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression of the ratings' ranks on centred features, and on one score of them.

    `own` is the direction of that score, which has unit variance. Returns the fitted direction, and
    each rated image's prediction from the others.
    """
    ranks = rankdata(ratings)
    target, rated = (ranks - ranks.mean()) / ranks.std(), points[rows]
    spread = np.square(points).sum(1).mean()
    covariances = _OWN * np.outer(own, rated @ own) + _FEATURES * rated.T / spread
    # The constant is the prior variance of the intercept.
    inverse = np.linalg.inv(rated @ covariances + 1 + _NOISE * np.eye(len(rows)))
    dual = inverse @ target
    return covariances @ dual, target - dual / np.diag(inverse)
