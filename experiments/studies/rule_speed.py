"""How the time to learn grows with the task, beside clingo alone on every candidate."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dvae.learning.by_score import MOST_RULES
from dvae.learning.calls import learn_preferences
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import read_columns
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.symbolic.ranking import search as ranking_search
from dvae.symbolic.ranking.pool import PairBits, Pool
from dvae.symbolic.ranking.task import Limits
from dvae.tables.judgements import Judgements
from experiments.studies.machine import peak_bytes
from experiments.studies.planted_rules import planted_task

Size = tuple[int, int, int]
"""Attributes, values an attribute, and pairs."""

SIZES = ((4, 2, 100), (8, 2, 100), (10, 3, 1_000), (16, 4, 3_000), (32, 5, 10_000))
HEADER = (
    "attributes × values, pairs",
    "search",
    "seconds",
    "CPU seconds",
    "MB",
    "reached",
    "proved",
)
_PLAIN_CELLS = 2_000_000  # Bodies times pairs. More would fill the memory while grounding.


class Run(NamedTuple):
    """One search. `reached` says that its score is no worse than the planted rules'."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    reached: bool
    proved: bool


def run_dvae(size: Size, seed: int, max_rules: int | None) -> Run:
    """All of `learn_preferences`. Without `max_rules` it also chooses that by validation."""
    task = planted_task(*size, seed)
    start = _clocks()
    result = learn_preferences(
        task.items,
        task.choices,
        max_literals=2,
        max_levels=3,
        max_rules=max_rules,
        objective="score",
    )
    wall, cpu = _clocks() - start
    return Run(wall, cpu, peak_bytes() / 2**20, result.score <= task.score, result.optimal)


def run_plain_clingo(size: Size, seed: int, limit: float) -> Run | None:
    """The same encoding on every candidate, with equal ones merged. None if too large to try."""
    task = planted_task(*size, seed)
    start, deadline = _clocks(), Deadline(limit)
    choices = Judgements.of_choices(task.items, task.choices)
    choices = choices.among(choices.judged)
    items, orderings = choices.items, choices.orderings
    candidates = Vocabulary(items, read_columns(items)).candidates(2)
    if len(candidates.lengths) * len(orderings) > _PLAIN_CELLS:
        return None
    pool = Pool(PairBits(candidates, orderings), np.arange(len(candidates.lengths)))
    limits = Limits(MOST_RULES, 3)
    states, proved = ranking_search.choose(
        pool, range(len(pool)), limits, pool.score(()), None, deadline, answers=1
    )
    reached = any(pool.score(state) <= task.score for state in states)
    wall, cpu = _clocks() - start
    return Run(wall, cpu, peak_bytes() / 2**20, reached, proved)


def speed_table(
    sizes: Sequence[Size], seeds: Sequence[int], limit: float
) -> Iterator[tuple[str, ...]]:
    """Rows under `HEADER`: median and longest time, peak memory, and counts of seeds."""
    searches: list[tuple[str, Callable[..., Run | None], float | None, float | None]] = [
        ("dvae", run_dvae, MOST_RULES, None),
        ("dvae, size validated", run_dvae, None, None),
        ("plain clingo", run_plain_clingo, limit, 1.5 * limit),
    ]
    for size in sizes:
        label = "{} × {}, {:,}".format(*size)
        for name, search, option, patience in searches:
            runs = []
            for seed in seeds:
                if (run := _in_a_child(search, (size, seed, option), patience)) is None:
                    break
                runs.append(run)
            if len(runs) < len(seeds):
                yield label, name, f"no answer in {patience:g} s, or too large", "", "", "", ""
                continue
            yield (
                label,
                name,
                _spread([run.seconds for run in runs]),
                _spread([run.cpu_seconds for run in runs]),
                f"{max(run.megabytes for run in runs):.0f}",
                f"{sum(run.reached for run in runs)}/{len(runs)}",
                f"{sum(run.proved for run in runs)}/{len(runs)}",
            )


def _in_a_child(
    search: Callable[..., Run | None], arguments: tuple[object, ...], patience: float | None
) -> Run | None:
    """A fresh process has its own peak memory, and can be ended while clingo grounds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(search, arguments).get(patience)
        except multiprocessing.TimeoutError:
            return None


def _spread(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):.2f} ({max(seconds):.2f})"


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])
