"""How often a rule comes back when the examples are drawn again."""

from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np

from dvae.symbolic.deadline import Deadline


def reappearance(
    wanted: Sequence[Hashable],
    refit: Callable[[np.ndarray], Collection[Hashable]],
    groups: np.ndarray,
    *,
    resamples: int,
    seed: int,
    deadline: Deadline,
) -> list[float] | None:
    """The share of bootstrap samples in which each wanted rule is learnt again.

    Whole groups (numbered from 0) are drawn. `refit` gets how often each example was drawn, and
    returns the rules that it learns. The result is None if the deadline cuts the work short.
    """
    random = np.random.default_rng(seed)
    count = int(groups.max()) + 1
    hits = np.zeros(len(wanted))
    for _ in range(resamples):
        found = refit(np.bincount(random.integers(count, size=count), minlength=count)[groups])
        if deadline.passed():
            return None
        hits += [rule in found for rule in wanted]
    return list((hits / resamples).tolist()) if resamples else None
