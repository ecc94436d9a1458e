"""Whether verdicts, intervals and comparisons of groups can be trusted, on simulated people."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from tqdm import trange

from dvae.evaluation.simulated import agreement
from dvae.learning.calls import learn_preferences
from dvae.learning.differences import compare_groups
from dvae.learning.driver import prepare
from dvae.learning.fit import EvidenceFit
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import as_table, noisy_choices, noisy_pairs, sparse_weights

HEADER = ("check", "trials", "count")


def trust_table(trials: int, seed: int) -> Iterator[tuple[str, ...]]:
    counts: Counter[str] = Counter()
    for trial in trange(trials, leave=False, disable=None):
        random = np.random.default_rng([seed, trial])
        rated = trial % 4 == 0
        noise = learn_preferences(*_noise(random, rated))
        assert noise.cv is not None
        low, high = noise.cv.models["rules"].interval
        counts["pure noise: a verdict other than none"] += noise.verdict != "none"
        counts["pure noise: a firm rule"] += not all(noise.rules.guesses)
        counts["pure noise: the interval covers 0.5"] += low <= 0.5 <= high
        counts["a real taste: the interval covers the rule's accuracy"] += _covers(random, rated)
        counts["random groups: --compare fires"] += _fires(random, 0.0)
        counts["groups that differ by one logit in one weight: it fires"] += _fires(random, 1.0)
    return ((name, str(trials), str(count)) for name, count in counts.items())


def _between(low: int, high: int, random: np.random.Generator) -> int:
    return round(float(np.exp(random.uniform(np.log(low), np.log(high)))))


def _mixed_values(items: int, columns: int, random: np.random.Generator) -> np.ndarray:
    """A third each of two-valued, five-valued and continuous columns."""
    values = random.normal(size=(items, columns))
    values[:, ::3] = values[:, ::3] > 0
    values[:, 1::3] = np.clip(values[:, 1::3].round(), -2, 2)
    return values


def _ratings(
    items: ItemTable, utilities: np.ndarray, people: int, random: np.random.Generator
) -> Judgements:
    """Each person rates every item, with an offset and a spread of their own."""
    stars = []
    for _ in range(people):
        offset, spread = random.normal(), random.uniform(0.5, 1.5)
        felt = offset + spread * (utilities + random.normal(size=len(utilities)))
        stars += np.clip(np.round(3 + felt / (1 + utilities.std())), 1, 5).tolist()
    raters = [str(person) for person in range(people) for _ in items.ids]
    return Judgements.of_ratings(items, items.ids * people, stars, groups=raters)


def _noise(random: np.random.Generator, rated: bool) -> tuple[ItemTable, Judgements]:
    """10 to 1,000 coin flips, or 1 to 30 people's random stars, over 5 to 400 columns."""
    items = as_table(_mixed_values(_between(20, 400, random), _between(5, 400, random), random))
    nothing = np.zeros(len(items.ids))
    if rated:
        return items, _ratings(items, nothing, _between(1, 30, random), random)
    return items, Judgements.of_choices(
        items, noisy_choices(items, nothing, _between(10, 1000, random), random)
    )


def _covers(random: np.random.Generator, rated: bool) -> bool:
    """The truth is the final rule's accuracy on new judgements of the kind that was held out."""
    count, columns = _between(40, 400, random), _between(5, 60, random)
    values = _mixed_values(count + 1000, columns, random)
    utilities = values @ sparse_weights(columns, 3, random) * random.uniform(0.2, 1)
    everything = as_table(values)
    items = take_items(everything, range(count))
    if rated:
        people = _between(1, 30, random)
        learnt = learn_preferences(items, _ratings(items, utilities[:count], people, random))
        means = np.reshape(
            _ratings(everything, utilities, people, random).outcomes, (people, -1)
        ).mean(axis=0)
        test = count + noisy_pairs(means[count:], 20_000, random, 0)
        test = test[means[test] @ [1, -1] > 0]
    else:
        choices = noisy_choices(items, utilities[:count], _between(20, 1000, random), random)
        learnt, test = (
            learn_preferences(items, choices),
            noisy_pairs(utilities[:count], 20_000, random),
        )
    assert learnt.cv is not None
    low, high = learnt.cv.models["rules"].interval
    return low <= agreement(learnt.rules.ranks(everything), test)[0] <= high


def _fires(random: np.random.Generator, difference: float) -> bool:
    """30 people of different tastes make 30 choices each, and half of them are one group."""
    values = random.normal(size=(100, 8))
    items, shared, choices, groups = as_table(values), sparse_weights(8, 3, random) / 2, [], []
    for person in range(30):
        weights = (
            shared + random.normal(0, 0.5, 8) + difference * (person % 2) * (np.arange(8) == 0)
        )
        own = noisy_choices(items, values @ weights, 30, random)
        choices += [choice._replace(group=str(person)) for choice in own]
        groups += [str(person % 2)] * len(own)
    driver, judgements = prepare(Judgements.of_choices(items, choices), Settings())
    fit = driver.learner.fit(judgements, Deadline())
    assert isinstance(fit, EvidenceFit)
    return compare_groups(fit.posterior, fit.learner.conditions, "half", groups, 0).differ
