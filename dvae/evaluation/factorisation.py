"""The survey's three signs of a factorial code (section 2.4.2), as numbers."""

from collections.abc import Collection, Mapping

import numpy as np

from dvae.evaluation.concept_accuracy import Match, best_match
from dvae.tables.labels import UNKNOWN, Classes

Columns = Mapping[str, Classes]


def factorisation(
    code: Columns, factors: Columns, supervised: Collection[str], baseline: Columns | None = None
) -> dict[str, float | None]:
    """Distillation, disentangling and cross-over.

    Args:
        code: Each concept's classes. A factor's own is the one with its name, or else its best.
        factors: Each factor's classes, for the same items in the same random order.
        supervised: The factors that the first two are means over. If none, all.
        baseline: A code learnt without supervision. Cross-over is the gain on it in the others.
    """
    distilled, leaked = [], []
    for name in supervised or factors:
        own = _own(code, name, factors[name])
        gains = {other: _gain(_match(own, labels)) for other, labels in factors.items()}
        distilled.append(gains.pop(name))
        leaked += [max(gains.values())] if gains else []
    free = [labels for name, labels in factors.items() if supervised and name not in supervised]
    crossed = [
        _gain(_match(list(code.values()), labels)) - _gain(_match(list(baseline.values()), labels))
        for labels in free
        if baseline is not None
    ]
    return {
        "distillation": float(np.mean(distilled)),
        "disentangling": 1 - float(np.mean(leaked)) if leaked else None,
        "cross_over": float(np.mean(crossed)) if crossed else None,
    }


def _own(code: Columns, name: str, labels: Classes) -> list[Classes]:
    if name in code:
        return [code[name]]
    columns = list(code.values())
    best = _match(columns, labels).concept
    return [] if best is None else [columns[best]]


def _match(columns: list[Classes], labels: Classes) -> Match:
    code = np.array(columns, np.int64).reshape(-1, len(labels)).T
    return best_match(code[labels != UNKNOWN], labels[labels != UNKNOWN])


def _gain(match: Match) -> float:
    """0 for the commonest label's accuracy or less, and 1 for no mistake."""
    return max(match.accuracy - match.majority, 0) / max(1 - match.majority, 1e-9)
