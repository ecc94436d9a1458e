"""Do simulated tastes over a catalogue's own labels come back in the right words?"""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import dvae
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import HiddenPreference, choose
from dvae.learning.result import Result
from dvae.tables.labels import table_labels
from experiments.studies.words.taste import Row, Sets

NAME, TASTES, CHOICES, NOISE = "fashion_products", 20, 200, 0.1
# Model-written: the phrases that count as each of the catalogue's words, beside the word itself.
_SYNONYMS = {
    "backpacks": ("a backpack",),
    "handbags": ("a handbag",),
    "wallets": ("a wallet",),
    "watches": ("a watch",),
    "heels": ("high heels",),
    "grey": ("a silver fashion item",),
}
_HUES = {"red": ("hue", 1), "blue": ("hue", -1), "green": ("green", 1)}  # The measures' ends.
_RISING = {"more": 1, ">=": 1, "less": -1, "<=": -1}

logger = logging.getLogger("dvae")


def _says(word: str, test: dict[str, Any], weight: int) -> bool:
    """Whether a literal, in a weak constraint of this weight, speaks for the type or colour."""
    phrases = (word.replace("_", " "), f"a {word} fashion item", *_SYNONYMS.get(word, ()))
    way = _RISING.get(test["operator"]) or (1 if test["value"] == "yes" else -1)
    said = test["attribute"], way if weight < 0 else -way
    return said in (_HUES.get(word), *((phrase, 1) for phrase in phrases))


def has_words(learnt: Result, words: Sequence[str], liked: str | None = None) -> tuple[bool, bool]:
    """Whether every word is preferred, and whether they are all that is firm.

    For rules about labels, `liked` is the class that the words must speak for.
    """
    said, firm = [], []
    for detail in learnt.rules.details():
        weight = (detail.get("weight") or -1) * (1 if detail.get("label") == liked else -1)
        said += [[_says(word, test, weight) for word in words] for test in detail["literals"]]
        firm += [not detail["guess"]] * len(detail["literals"])
    table = np.reshape(said, (-1, len(words))).astype(bool)
    return bool(table.any(axis=0).all()), bool(table[firm].any(axis=1).all())


def recovered_tastes(sets: Sets, seeds: Sequence[int]) -> Iterator[Row]:
    """For each seed, how many tastes gave both words, and no firm rule about anything else."""
    items = sets.run(NAME).items
    table = dvae.read_labels(sets.root / NAME / "factors.csv", items)
    factors, ids = table_labels(table), table.ids
    for seed in seeds:
        random, count = np.random.default_rng(seed), 0
        for _ in range(TASTES):
            likes = [(f, int(random.integers(len(factors[f].names)))) for f in ("type", "colour")]
            utilities = HiddenPreference(tuple(likes)).utilities(factors)
            pairs = choose(utilities, np.arange(len(ids)), CHOICES, random, NOISE)
            learnt = dvae.learn_preferences(items, as_choices(ids, pairs), folds=0)
            words = [factors[factor].names[value] for factor, value in likes]
            count += (right := all(has_words(learnt, words)))
            logger.info(
                "%s %s: %s", "right" if right else "WRONG", words, " ".join(learnt.rules.english())
            )
        yield [str(seed), str(count)]
