"""Are planted rates recovered, where some items have a handful of trials and others thousands?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit
from scipy.stats import spearmanr
from tqdm import tqdm

import dvae
from dvae.learning.result import Result
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from dvae.targets.rates import Rates
from experiments.studies.words.findings import PHOTOGRAPHS
from experiments.studies.words.taste import Row, Sets

HEADER = ("simulated rates", "read as", "trials", "a pattern", "firm", "correlation", "in range")
IMAGES, FEWEST, MOST, USUAL_RATE = 200, 5, 20_000, 0.03


def as_rates(
    items: ItemTable, rows: np.ndarray, hits: np.ndarray, trials: np.ndarray
) -> Judgements:
    return Judgements.of(
        items, Rates(), [[items.ids[k] for k in rows]], hits / trials, weights=trials
    )


def rate_rows(sets: Sets, trials: int, seed: int) -> Iterator[Row]:
    """Each image's log odds have a part of their own. What is scored is the images not shown."""
    items = sets.run(PHOTOGRAPHS).items
    scales = [name for name, own in items.wordings.items() if own.kind == "levels"]
    values = np.array([items.columns[name] for name in scales], float)
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    kinds = {
        "two planted scales": (0.2, False),
        "random": (0.0, False),
        "random, with more trials for one scale": (0.0, True),
    }
    for number, (kind, (size, favoured)) in enumerate(kinds.items()):
        outcomes = []
        for trial in tqdm(range(trials), kind, leave=False, disable=None):
            random = np.random.default_rng([seed, number, trial])
            first, second = values[random.permutation(len(values))[:2]]
            planted = size * (first - second)
            rates = expit(logit(USUAL_RATE) + planted + random.normal(0, 0.4, len(planted)))
            shown, unseen = np.split(random.permutation(len(rates)), [IMAGES])
            counts = np.sort(np.exp(random.uniform(np.log(FEWEST), np.log(MOST), IMAGES)).round())
            shown = shown[np.argsort(first[shown])] if favoured else shown
            hits = random.binomial(counts.astype(int), rates[shown])
            ratios = Judgements.of_ratings(items, [items.ids[k] for k in shown], hits / counts)
            results = (
                dvae.learn_preferences(items, own)
                for own in (as_rates(items, shown, hits, counts), ratios)
            )
            outcomes.append([_scored(own, items, unseen, planted, rates) for own in results])
        for reading, own in zip(("rates", "a rating"), np.swapaxes(outcomes, 0, 1), strict=True):
            patterns, firm = (f"{total:.0f}" for total in own[:, :2].sum(axis=0))
            correlation = f"{own[:, 2].mean():.2f}" if size else "-"
            yield [
                kind,
                reading,
                str(trials),
                patterns,
                firm,
                correlation,
                f"{own[:, 3].mean():.2f}",
            ]


def _scored(
    result: Result, items: ItemTable, unseen: np.ndarray, planted: np.ndarray, rates: np.ndarray
) -> list[float]:
    """The verdict; how the rule follows what was planted; and how often its range holds."""
    ranks, (_, low, high) = (
        result.rules.ranks(items)[unseen],
        result.rules.predictions(items)[:, unseen],
    )
    follows = -spearmanr(ranks, planted[unseen]).statistic if np.ptp(ranks) * np.ptp(planted) else 0
    inside = np.mean((low <= rates[unseen]) & (rates[unseen] <= high))
    return [result.verdict != "none", result.verdict == "clear", follows, float(inside)]
