"""Measures the `.las` learner: on the thesis's tasks, the MONK's problems and any task files."""

import statistics
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder

from dvae.errors import DvaeError
from dvae.learning.tasks import LearntTask, learn_task
from experiments.studies import las_examples
from experiments.studies.las_examples import Robot

Row = tuple[str, ...]

HEADER = (
    "task",
    "candidates",
    "score",
    "proved",
    "found (s)",
    "solved (s)",
    "CPU (s)",
    "in all (s)",
)
MONKS_HEADER = (*HEADER, "test accuracy", "MLP")


def thesis_table(repeats: int, time_limit: float) -> Iterator[Row]:
    tasks = {
        "working from home": las_examples.HOME,
        "bicycle": las_examples.bicycle(),
        "leg style (D.1)": las_examples.leg_style(),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, text in tasks.items():
            yield _measure(name, _saved(folder, text), repeats, time_limit)[1]


def file_table(paths: Sequence[Path], repeats: int, time_limit: float) -> Iterator[Row]:
    for path in paths:
        try:
            yield _measure(f"`{path.name}`", path, repeats, time_limit)[1]
        except DvaeError as error:
            cause = str(error).removeprefix(str(path)).lstrip(",: ").partition(". ")[0]
            yield (f"`{path.name}`", "", f"refused: {cause}", *[""] * (len(HEADER) - 3))


def monks_table(data: Path, repeats: int, time_limit: float) -> Iterator[Row]:
    """Problem 1 has the bias of D.2 and no noise. The others have that of D.3 and penalty 3."""
    with tempfile.TemporaryDirectory() as folder:
        for problem in (1, 2, 3):
            train, test = (
                las_examples.read_robots(data / f"monks-{problem}.{part}")
                for part in ("train", "test")
            )
            constants = problem > 1
            text = las_examples.monks(train, constants=constants, penalty=3 if constants else None)
            result, row = _measure(f"Monk's {problem}", _saved(folder, text), repeats, time_limit)
            accuracy = monks_accuracy(result.rules or [], test, constants=constants)
            network = [_mlp_accuracy(train, test, seed) for seed in range(repeats)]
            yield (*row, f"{accuracy:.3f}", _spread(network, 3))


def monks_accuracy(rules: Sequence[str], robots: Sequence[Robot], *, constants: bool) -> float:
    """With the rules as background and no candidate, plain clingo charges 1 for each mistake."""
    text = las_examples.monks(robots, constants=constants, penalty=1)
    with tempfile.TemporaryDirectory() as folder:
        result = learn_task(_saved(folder, "\n".join([*rules, text])), max_rule_length=0)
    return 1 - len(result.uncovered) / len(robots)


def _mlp_accuracy(train: Sequence[Robot], test: Sequence[Robot], seed: int) -> float:
    encoder = OneHotEncoder(sparse_output=False).fit([robot.values for robot in test])
    seen, unseen = (encoder.transform([robot.values for robot in part]) for part in (train, test))
    network = MLPClassifier((32,), solver="lbfgs", alpha=0.1, max_iter=2000, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(seen, [robot.monk for robot in train])
    return float(np.mean(network.predict(unseen) == [robot.monk for robot in test]))


def _measure(name: str, path: Path, repeats: int, time_limit: float) -> tuple[LearntTask, Row]:
    results, totals = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        results.append(learn_task(path, time_limit=time_limit))
        totals.append(time.perf_counter() - start)
    worst = max(results, key=lambda result: np.inf if result.score is None else result.score)
    times = ("found_after", "seconds", "cpu_seconds")
    return worst, (
        name,
        f"{worst.space.get('candidates', 0):,}",
        str(worst) if worst.score is None else str(worst.score),
        "yes" if all(result.optimal or result.unsatisfiable for result in results) else "no",
        *(_spread([getattr(result, key) for result in results], 2) for key in times),
        _spread(totals, 1),
    )


def _spread(values: Sequence[float | None], digits: int) -> str:
    """The median, with the range."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return ""
    low, middle, high = (f"{f(known):.{digits}f}" for f in (min, statistics.median, max))
    return middle if low == high else f"{middle} ({low}–{high})"


def _saved(folder: str, text: str) -> Path:
    path = Path(folder) / "task.las"
    path.write_text(text, encoding="utf-8")
    return path
