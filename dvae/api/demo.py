"""The whole flow on the built-in chairs, with a simulated chooser."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dvae.api.name import name_concepts
from dvae.api.train import train
from dvae.concepts.encode import Encoded, encode
from dvae.evaluation.rule_accuracy import TEST_PAIRS, TRAINING_PAIRS, as_choices
from dvae.evaluation.simulated import HiddenPreference, agreement, choose
from dvae.files import PathLike, write_json
from dvae.learning.calls import learn_preferences
from dvae.learning.rank import rank
from dvae.learning.result import Result
from dvae.present.write import write_report
from dvae.runs.config import FILE_NAME
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable
from dvae.tables.labels import Labels, table_labels
from dvae.tables.write import write_choices, write_items, write_table

TASTE = "wheels first, then a tall back"
UNSEEN = "chairs:count=2000,seed=1"
NOISE = 0.05
LABELLED = 40
# On the chairs this finds about as good concepts as the defaults, in two thirds of their steps.
_QUICK: dict[str, Any] = {"steps": 2000, "learning_rate": 3e-3}
# For each factor: its column in the table of labels, and what its values are called there.
_LABELS = {
    "leg_style": ("wheels", {"legs": "no", "wheels": "yes"}),
    "armrests": ("armrests", {"none": "no", "arms": "yes"}),
    "back_height": ("back", {"low": "a low back", "high": "a tall back"}),
    "width": ("seat", {"low": "a narrow seat", "high": "a wide seat"}),
    "hue": ("colour", {"low": "a warm colour", "high": "a cool colour"}),
    "azimuth": ("facing", {"low": "a chair facing left", "high": "a chair facing right"}),
}


@dataclass(frozen=True)
class Demo:
    """`accuracy` is on pairs of unseen chairs, against the noise-free taste."""

    learnt: Result[PreferenceRules]
    accuracy: float
    report: Path


def demo(workdir: PathLike, steps: int | None = None, seed: int = 0) -> Demo:
    """Trains, names the concepts, learns from 100 choices, ranks unseen chairs and reports."""
    new = steps is None and not (Path(workdir).expanduser() / FILE_NAME).exists()
    recipe = _QUICK if new else {"steps": steps}
    folder = train(workdir, model="gmm_full", beta=250, seed=seed, **recipe).workdir
    write_items(folder / "labelled.csv", _labelled(encode(folder)))
    name_concepts(folder, labels=folder / "labelled.csv")
    seen, random = encode(folder), np.random.default_rng(seed)
    pairs = choose(_taste(seen), np.arange(len(seen.items.ids)), TRAINING_PAIRS, random, NOISE)
    choices = as_choices(seen.items.ids, pairs)
    learnt = learn_preferences(seen.items, choices, fingerprint=seen.fingerprint, folds=5)

    unseen = encode(folder, UNSEEN)
    fresh = choose(_taste(unseen), np.arange(len(unseen.items.ids)), TEST_PAIRS, random)
    write_items(folder / "items.csv", seen.items)
    write_choices(folder / "pairs.csv", choices)
    learnt.rules.save(folder / "rules.lp")
    write_json(folder / "rules.json", learnt.to_json())
    write_table(folder / "ranking.csv", *rank(learnt.rules, unseen.items))
    report = write_report(folder / "report.html", learnt, encoded=seen, new=unseen)
    return Demo(learnt, agreement(learnt.rules.ranks(unseen.items), fresh)[0], report)


def _factors(encoded: Encoded) -> dict[str, Labels]:
    assert encoded.images.factors is not None, "generated chairs come with their factors"
    return table_labels(encoded.images.factors)


def _labelled(encoded: Encoded) -> ItemTable:
    """The first few chairs, which are in random order, with the words that a person might give."""
    factors, columns = _factors(encoded), {}
    for factor, (name, words) in _LABELS.items():
        classes, values = factors[factor]
        columns[name] = tuple(words[values[k]] for k in classes[:LABELLED])
    return ItemTable(encoded.items.ids[:LABELLED], columns)


def _taste(encoded: Encoded) -> np.ndarray:
    factors, likes = _factors(encoded), (("leg_style", "wheels"), ("back_height", "high"))
    indexed = tuple((name, factors[name].names.index(value)) for name, value in likes)
    return HiddenPreference(indexed).utilities(factors)
