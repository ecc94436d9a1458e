"""Do the intervals of effects cover what was planted, and do null concepts stay quiet?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

import dvae
from dvae.learning.figures import NO_SIGN
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import as_table

HEADER = ("design", "trials", "covered", "covered, adjusted", "a null matters", "found")
IMAGES, NULLS, EFFECT = 200, 10, 0.25


class Design(NamedTuple):
    """Simulated raters, each of whom rates a random `share` of the images."""

    name: str
    raters: int
    share: float


DESIGNS = (
    Design("20 raters rate every image", 20, 1.0),
    Design("60 raters each rate a tenth", 60, 0.1),
    Design("5 raters rate every image", 5, 1.0),
    Design("one rating an image", 1, 1.0),
)


def simulate(design: Design, random: np.random.Generator) -> Judgements:
    """Ratings of unit variance. x0 has the planted effect, x1 a larger one, and the rest none.

    Each image has an appeal of its own. Each rater has an offset, and leanings on every column.
    """
    values = random.normal(size=(IMAGES, 2 + NULLS))
    appeal = values[:, :2] @ [EFFECT, 0.4] + random.normal(0, 0.45, IMAGES)
    leanings = random.normal(0, 0.08 if design.raters > 1 else 0, (design.raters, 2 + NULLS))
    felt = appeal + leanings @ values.T + random.normal(0, 0.3, (design.raters, 1))
    felt += random.normal(0, 0.64 if design.raters > 1 else 0.76, felt.shape)
    raters, images = np.nonzero(random.random(felt.shape) < design.share)
    items = as_table(values)
    ids, people = [items.ids[k] for k in images], list(map(str, raters))
    return Judgements.of_ratings(items, ids, 4 + felt[raters, images], groups=people)


def effect_rows(trials: int, seed: int) -> Iterator[list[str]]:
    """The planted concept is tested together with the ten null ones."""
    tested = ["x0", *(f"x{k}" for k in range(2, 2 + NULLS))]
    for number, design in enumerate(DESIGNS):
        outcomes = []
        for trial in tqdm(range(trials), design.name, leave=False, disable=None):
            ratings = simulate(design, np.random.default_rng([seed, number, trial]))
            planted, *nulls = dvae.learn_preferences(
                ratings.items, ratings, folds=0, test=tested
            ).effects
            intervals = planted.interval or (0, 0), planted.adjusted_interval or (0, 0)
            covered = [low <= EFFECT * planted.step <= high for low, high in intervals]
            false = any(null.answer != NO_SIGN for null in nulls)
            outcomes.append([*covered, false, planted.answer != NO_SIGN])
        yield [design.name, str(trials), *map(str, np.sum(outcomes, axis=0))]
