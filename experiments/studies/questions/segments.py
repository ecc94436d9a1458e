"""Are planted kinds of taste found, is one taste left whole, and what do real kinds gain?"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from tqdm import tqdm

import dvae
from dvae.learning.result import Result
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from experiments.studies.machine import peak_bytes
from experiments.studies.planted_sums import noisy_pairs
from experiments.studies.words.findings import PHOTOGRAPHS
from experiments.studies.words.taste import Row, Sets, row

PLANTED_HEADER = ("simulated people", "trials", "the right number", "placed rightly")
FOOD_HEADER = ("", "kinds", "their rules", "one rule", "gain")


class Crowd(NamedTuple):
    """So many people of so many kinds, who each give so many choices or ratings."""

    kinds: int
    people: int
    answers: int
    rated: bool

    def __str__(self) -> str:
        tastes = f"{self.kinds} kinds" if self.kinds > 1 else "one noisy taste"
        answers = "ratings" if self.rated else "choices"
        return f"{tastes}, {self.people} people, {self.answers} {answers} each"


CROWDS = (
    Crowd(2, 30, 40, False),
    Crowd(3, 45, 60, False),
    Crowd(3, 45, 30, True),
    Crowd(1, 30, 40, False),
    Crowd(1, 30, 40, True),
)


def simulate(items: ItemTable, crowd: Crowd, random: np.random.Generator) -> Judgements:
    """Person k is of kind k modulo their number. Each kind follows two random scales.

    Every image also has an appeal of its own, and some people are thrice as noisy as others.
    """
    scales = [
        n for n in items.columns if n not in items.wordings or items.wordings[n].kind == "levels"
    ]
    values = np.array([items.columns[name] for name in scales], float)
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    liked = values[random.permutation(len(values))[: 2 * crowd.kinds].reshape(-1, 2)]
    tastes = (liked * random.choice([-1, 1], (crowd.kinds, 2, 1))).sum(axis=1)
    tastes = 1.5 * tastes / tastes.std(axis=1, keepdims=True) + random.normal(
        0, 0.5, len(items.ids)
    )
    choices, ids, ratings, raters = [], [], [], []
    for person in range(crowd.people):
        taste, noise = tastes[person % crowd.kinds], random.uniform(0.5, 1.5)
        if crowd.rated:
            shown = random.permutation(len(taste))[: crowd.answers]
            felt = 4 + (taste[shown] + 1.3 * noise * random.normal(size=len(shown))) * 0.7
            ids += [items.ids[k] for k in shown]
            ratings += (felt + random.normal(0, 0.5)).round().clip(1, 7).tolist()
            raters += [str(person)] * len(shown)
        else:
            pairs = noisy_pairs(taste, crowd.answers, random, noise)
            choices += [Choice(items.ids[a], items.ids[b], group=str(person)) for a, b in pairs]
    if crowd.rated:
        return Judgements.of_ratings(items, ids, ratings, groups=raters)
    return Judgements.of_choices(items, choices)


def placed_rightly(result: Result, crowd: Crowd) -> float:
    """The share of people, under the best matching of found segments to planted kinds."""
    found = [list(map(int, own.members)) for own in result.segments] or [[*range(crowd.people)]]
    table = np.array(
        [np.bincount(np.mod(own, crowd.kinds), minlength=crowd.kinds) for own in found]
    )
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / crowd.people)


def planted_rows(sets: Sets, trials: int, seed: int) -> Iterator[Row]:
    """On the concepts of real photographs. One taste gets five times as many trials."""
    items = sets.run(PHOTOGRAPHS).items
    for number, crowd in enumerate(CROWDS):
        outcomes = []
        for trial in tqdm(
            range(trials * (5 if crowd.kinds == 1 else 1)), str(crowd), leave=False, disable=None
        ):
            judged = simulate(items, crowd, np.random.default_rng([seed, number, trial]))
            result = dvae.learn_preferences(items, judged, folds=2)
            outcomes.append(
                [max(1, len(result.segments)) == crowd.kinds, placed_rightly(result, crowd)]
            )
        right, placed = np.transpose(outcomes)
        yield [str(crowd), str(len(right)), f"{right.sum():.0f}", f"{placed.mean():.2f}"]


def food_rows(sets: Sets, seeds: Sequence[int]) -> Iterator[Row]:
    items, figures = sets.run("food_choices").items, []
    for seed in seeds:
        own = dvae.learn_preferences(
            items, sets.judged("food_choices", items), seed=seed
        ).segmentation
        assert own is not None
        accuracy, one_rule = own.accuracy or 0, own.one_rule or 0
        figures.append([own.kinds, accuracy, one_rule, accuracy - one_rule])
    yield row("`food_choices`", figures)


def speed_rows(sets: Sets) -> Iterator[Row]:
    """Each time includes the rule for everybody. The memory is the peak of this process so far."""
    items = sets.run(PHOTOGRAPHS).items
    ratings = sets.judged(PHOTOGRAPHS, items)
    for label, options in (
        ("segments", {}),
        ("`--segments=4`", {"segments": 4}),
        ("`--by`", {"by_group": True}),
    ):
        started, worked = time.monotonic(), time.process_time()
        result = dvae.learn_preferences(items, ratings, **options)
        worked = time.process_time() - worked
        seconds, peak = time.monotonic() - started, peak_bytes()
        rules = len(result.parts) or len(result.segments) or 1
        yield [label, f"{seconds:.0f} s", f"{worked:.0f} s", f"{peak / 2**30:.2f} GB", str(rules)]
