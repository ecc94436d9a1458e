"""How long the learner takes on large inputs, with held-out accuracy included."""

import csv
import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from dvae.learning.calls import learn_preferences
from dvae.tables.items import ItemTable
from dvae.tables.read_judgements import read_judgements
from experiments.studies.machine import peak_bytes
from experiments.studies.planted_sums import as_table, noisy_choices, sparse_weights
from experiments.studies.rule_accuracy import read_cars

HEADER = ("input", "seconds", "processor seconds", "peak MB so far")


def timing_table(cars: Path | None, ratings: Path | None, seed: int) -> Iterator[tuple[str, ...]]:
    """From tables in memory to the result. The real sets are left out unless they are given."""
    random = np.random.default_rng(seed)
    if cars:
        each = functools.partial(learn_preferences, *read_cars(cars), by_group=True, folds=10)
        yield _timed("the cars' 60 people, 10 folds", each)
        yield _timed("the same, --time_limit=2", each, time_limit=2)
    if ratings:
        with ratings.open(encoding="utf-8") as stream:
            ids = tuple(dict.fromkeys(row["id"] for row in csv.DictReader(stream)))
        judged = read_judgements(ratings, ItemTable(ids, {"x": ("0",) * len(ids)}))
        # The columns are made up, but follow the ratings a little, so that there is a rule to find.
        means = np.bincount(judged.shown[0], judged.outcomes) / np.bincount(judged.shown[0])
        values = random.normal(size=(len(ids), 200)) + np.outer(means, random.normal(0, 0.2, 200))
        items = ItemTable(ids, as_table(values).columns)
        yield _timed(f"{len(judged):,} ratings, 200 columns", learn_preferences, items, judged)
    for pairs, count, columns in (
        (300, 600, 2000),
        (1000, 2000, 8),
        (10_000, 2000, 8),
        (100_000, 2000, 8),
    ):
        values = random.normal(size=(count, columns))
        items = as_table(values)
        choices = noisy_choices(items, values @ sparse_weights(columns, 5, random), pairs, random)
        name = f"{pairs:,} pairs, {columns:,} columns"
        yield _timed(name, learn_preferences, items, choices)
    yield _timed("the same, --time_limit=2", learn_preferences, items, choices, time_limit=2)


def _timed(
    name: str, learn: Callable[..., object], *arguments: object, **options: object
) -> tuple[str, ...]:
    wall, processor = time.perf_counter(), time.process_time()
    learn(*arguments, **options)
    times = time.perf_counter() - wall, time.process_time() - processor
    peak = peak_bytes() / 2**20
    return name, *(f"{seconds:.1f}" for seconds in times), f"{peak:.0f}"
