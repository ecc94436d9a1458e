"""How well the learner finds planted tastes: sums of numbers, and priorities over chairs."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from dvae.concepts.encode import encode
from dvae.evaluation.rule_accuracy import TEST_PAIRS, as_choices, simulated_tasks
from dvae.evaluation.simulated import agreement
from dvae.learning.calls import learn_preferences
from dvae.tables.items import take_items
from dvae.tables.labels import table_labels
from experiments.studies.planted_sums import as_table, noisy_pairs, sparse_weights

SUMS_HEADER = ("taste", "choices", "learner", "accuracy", "worst", "processor seconds")
CHAIRS_HEADER = ("run", "objective", "exactly two firm rules", "more than two", "median accuracy")
_SEEN, _UNSEEN = 500, 1000


def sums_table(seeds: Sequence[int], peer: bool) -> Iterator[tuple[str, ...]]:
    """Noisy choices among 500 items, scored on pairs of others against the noise-free taste."""
    for used, columns, count in ((5, 60, 100), (5, 60, 1000), (8, 8, 300)):
        found: dict[str, list[tuple[float, float]]] = {}
        for seed in seeds:
            random = np.random.default_rng([seed, count])
            values = random.normal(size=(_SEEN + _UNSEEN, columns))
            utilities = values @ sparse_weights(columns, used, random)
            pairs = noisy_pairs(utilities[:_SEEN], count, random)
            test = noisy_pairs(utilities[_SEEN:], TEST_PAIRS, random, 0) + _SEEN
            everything = as_table(values)
            items = take_items(everything, range(_SEEN))
            for name, folds in (("dvae", 0), ("dvae, with 5 folds", 5)):
                start = time.process_time()
                learnt = learn_preferences(
                    items, as_choices(items.ids, pairs), folds=folds, max_conditions=used
                )
                seconds = time.process_time() - start
                found.setdefault(name, []).append(
                    (agreement(learnt.rules.ranks(everything), test)[0], seconds)
                )
            if peer:
                weights, seconds = _faster_risk(values[pairs[:, 0]] - values[pairs[:, 1]], used)
                found.setdefault("FasterRisk", []).append(
                    (agreement(-values @ weights, test)[0], seconds)
                )
        for name, figures in found.items():
            accuracy, times = np.transpose(figures)
            spread = f"{accuracy.mean():.3f} ± {accuracy.std() / max(1, len(seeds) - 1) ** 0.5:.3f}"
            yield (
                f"{used} of {columns}",
                f"{count:,}",
                name,
                spread,
                f"{accuracy.min():.3f}",
                f"{times.mean():.2f}",
            )


def _faster_risk(differences: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """Its best model, with every other pair turned round so that both classes occur."""
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    signs = np.resize([1.0, -1.0], len(differences))
    start = time.process_time()
    optimizer = RiskScoreOptimizer(X=differences * signs[:, None], y=signs, k=size)
    optimizer.optimize()
    return optimizer.get_models(0)[2], time.process_time() - start


def chairs_table(workdirs: Sequence[str], seed: int) -> Iterator[tuple[str, ...]]:
    """20 two-part tastes over the true factors, each from 100 choices, as `evaluate` makes them."""
    for number, workdir in enumerate(workdirs):
        encoded = encode(workdir)
        assert encoded.images.factors is not None, "generated chairs come with their factors"
        items, factors = encoded.items, table_labels(encoded.images.factors)
        for objective in ("evidence", "score"):
            firm, accuracies = [], []
            for training, test in simulated_tasks(factors, 20, seed):
                choices = as_choices(items.ids, training)
                rules = learn_preferences(items, choices, folds=0, objective=objective).rules
                firm.append(rules.guesses.count(False))
                accuracies.append(agreement(rules.ranks(items), test)[0])
            counts = (f"{count} of 20" for count in (firm.count(2), sum(n > 2 for n in firm)))
            yield str(number), objective, *counts, f"{np.median(accuracies):.3f}"
