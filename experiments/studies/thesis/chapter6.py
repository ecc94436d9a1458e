"""The thesis's preference tasks, with simulated choosers in place of its one person."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from tqdm import trange

from dvae.concepts.encode import Encoded, encode
from dvae.evaluation.concept_accuracy import best_match
from dvae.evaluation.rule_accuracy import TEST_PAIRS, TRAINING_PAIRS, as_choices
from dvae.evaluation.simulated import (
    HiddenPreference,
    Pairs,
    agreement,
    choose,
    random_preference,
)
from dvae.learning.calls import learn_preferences
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.labels import Labels, column_labels, table_labels
from experiments.studies.thesis.plan import FACTORS, FRESH_CHAIRS

NOISE, FOLDS = 0.1, 5
_WRITTEN_PAIRS, _WRITTEN_PENALTY = 16, 5
_MLP_EPOCHS = 200


def preference_tasks(runs: Mapping[str, Path], seed: int, choosers: int) -> dict[str, Any]:
    """Both tasks for one seed's runs, given by model name."""
    encoded = {model: encode(run, FRESH_CHAIRS, allow_empty=True) for model, run in runs.items()}
    known = encoded["gmm_full"].images.factors
    assert known is not None, "generated chairs come with their factors"
    factors = {name: labels for name, labels in table_labels(known).items() if name in FACTORS}
    truth = {n: tuple(f.names[k] for k in f.classes) for n, f in factors.items()}
    tables = {"true factors": ItemTable(known.ids, truth)}
    tables |= {model: found.items for model, found in encoded.items()}
    means = encoded["beta_vae"].code.values[..., 0]
    scores = [
        _unwritten(tables, means, factors, np.random.default_rng([seed, number]))
        for number in trange(choosers, desc=f"Table 6.1, seed {seed}", leave=False, disable=None)
    ]
    return {
        "written": _written(encoded["gmm_full"], factors, np.random.default_rng(seed)),
        "unwritten": {
            name: np.mean([s[name] for s in scores], axis=0).tolist() for name in scores[0]
        },
    }


def _written(
    encoded: Encoded, factors: Mapping[str, Labels], random: np.random.Generator
) -> dict[str, Any]:
    """Wheels over legs, from 16 pairs: as in the thesis, and again without its overwriting."""
    items, wheels = encoded.items, factors["leg_style"].names.index("wheels")
    code = np.stack([column_labels(cells).classes for cells in items.columns.values()], axis=1)
    names = list(items.columns)
    matched = {n: names[best_match(code, f.classes).concept or 0] for n, f in factors.items()}
    legs = matched["leg_style"]
    on_wheels = np.array(items.columns[legs], int)[factors["leg_style"].classes == wheels]
    liked = int(np.bincount(on_wheels).argmax())

    rows = random.choice(len(items.ids), 2 * _WRITTEN_PAIRS, replace=False)
    columns = {name: tuple(items.columns[name][i] for i in rows) for name in matched.values()}
    columns[legs] = (str(liked), str(1 - liked)) * _WRITTEN_PAIRS
    ids = tuple(items.ids[i] for i in rows)
    choices = [Choice(*pair, _WRITTEN_PENALTY) for pair in zip(ids[::2], ids[1::2], strict=True)]
    rules = learn_preferences(ItemTable(ids, columns), choices, prove=True).rules
    ranks = rules.ranks(items)

    utilities = HiddenPreference((("leg_style", wheels),)).utilities(factors)
    seen, unseen = np.array_split(random.permutation(len(items.ids)), 2)
    pairs = choose(utilities, seen, _WRITTEN_PAIRS, random)
    plain = learn_preferences(items, as_choices(items.ids, pairs), penalty=_WRITTEN_PENALTY).rules
    return {
        "rules": rules.asp(),
        "recovered": bool(np.array_equal(ranks == 1, np.array(items.columns[legs], int) == liked)),
        "accuracy": agreement(plain.ranks(items), choose(utilities, unseen, TEST_PAIRS, random))[0],
    }


def _unwritten(
    tables: Mapping[str, ItemTable],
    means: NDArray[np.floating],
    factors: Mapping[str, Labels],
    random: np.random.Generator,
) -> dict[str, Sequence[float]]:
    """Mean accuracy over folds: on the held-out noisy answers, and on fresh noise-free pairs."""
    utilities = random_preference(factors, random).utilities(factors)
    seen, unseen = np.array_split(random.permutation(len(means)), 2)
    pairs = choose(utilities, seen, TRAINING_PAIRS, random, NOISE)
    fresh = choose(utilities, unseen, TEST_PAIRS, random)
    scores: dict[str, list[list[float]]] = {name: [] for name in [*tables, "MLP"]}
    for fold in np.array_split(np.arange(len(pairs)), FOLDS):
        training, tests = np.delete(pairs, fold, axis=0), (pairs[fold], fresh)
        for name, items in tables.items():
            ranks = learn_preferences(
                items, as_choices(items.ids, training), objective="score"
            ).rules.ranks(items)
            scores[name].append([agreement(ranks, test)[0] for test in tests])
        scores["MLP"].append(mlp_accuracies(means, training, tests))
    return {name: np.mean(folds, axis=0).tolist() for name, folds in scores.items()}


def mlp_accuracies(
    means: NDArray[np.floating], training: Pairs, tests: Sequence[Pairs]
) -> list[float]:
    """The network of Table C.2 on two stacked codes. It sees each pair in both orders."""

    def stacked(pairs: Pairs) -> tuple[NDArray[np.floating], NDArray[np.int64]]:
        both = np.concatenate([pairs, pairs[:, ::-1]])
        return means[both].reshape(len(both), -1), np.repeat([0, 1], len(pairs))

    network = MLPClassifier(
        (10,), alpha=0, batch_size=10, learning_rate_init=5e-4, max_iter=_MLP_EPOCHS, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(*stacked(training))
    return [float(network.score(*stacked(test))) for test in tests]
