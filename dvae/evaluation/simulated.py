"""Simulated choosers: a hidden preference over true factors, and the choices it makes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dvae.errors import DvaeError
from dvae.tables.labels import UNKNOWN, Labels

Pairs = NDArray[np.int64]  # [pair, 2]: the winner's row, then the loser's.


class HiddenPreference(NamedTuple):
    """Likes one class of each factor. An earlier factor outranks all later ones."""

    likes: tuple[tuple[str, int], ...]

    def utilities(self, factors: Mapping[str, Labels]) -> NDArray[np.float64]:
        """More is better. NaN where a label is missing."""
        total = np.zeros(len(next(iter(factors.values())).classes))
        for name, liked in self.likes:
            classes = factors[name].classes
            total = 2 * total + np.where(classes == UNKNOWN, np.nan, classes == liked)
        return total


def random_preference(
    factors: Mapping[str, Labels], random: np.random.Generator
) -> HiddenPreference:
    """Two random factors, one above the other."""
    names = [sorted(factors)[i] for i in random.permutation(len(factors))[:2]]
    return HiddenPreference(tuple((n, int(random.integers(len(factors[n].names)))) for n in names))


def choose(
    utilities: NDArray[np.float64],
    rows: NDArray[np.int64],
    count: int,
    random: np.random.Generator,
    noise: float = 0.0,
) -> Pairs:
    """Random pairs of `rows` that the preference decides. Each is reversed with chance `noise`."""
    rows = rows[~np.isnan(utilities[rows])]
    if len(np.unique(utilities[rows])) < 2:
        raise DvaeError("The simulated preference likes all these items equally. Label more.")
    pairs = np.empty((0, 2), np.int64)
    while len(pairs) < count:
        drawn = random.choice(rows, (2 * count, 2))
        pairs = np.concatenate([pairs, drawn[np.ptp(utilities[drawn], axis=1) > 0]])
    pairs = pairs[:count]
    swap = (utilities[pairs[:, 0]] < utilities[pairs[:, 1]]) ^ (random.random(count) < noise)
    return np.where(swap[:, None], pairs[:, ::-1], pairs)


def agreement(ranks: NDArray[np.int64], pairs: Pairs) -> tuple[float, float]:
    """The accuracy of a ranking (1 is best), with a tie as half right, and the share of ties."""
    signs = np.sign(ranks[pairs[:, 1]] - ranks[pairs[:, 0]])
    return float(np.mean(signs + 1) / 2), float(np.mean(signs == 0))
