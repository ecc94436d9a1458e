"""Pairwise choices between items, and the pairs that a ranking implies."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.tables import limits


class Choice(NamedTuple):
    """One answer: `winner` was preferred to `loser`, or neither if `tie`.

    Attributes:
        winner: An id exactly as the item table spells it.
        loser: Likewise.
        weight: The penalty for a rule that does not respect this choice.
        tie: True for "no preference".
        group: Who chose, when the choices are grouped by a column.
        row: The row of the user's file, for messages.
    """

    winner: str
    loser: str
    weight: int = 1
    tie: bool = False
    group: str | None = None
    row: int | None = None


class Ranking(NamedTuple):
    """Tiers of level items, best first. Each item has its row in the user's file."""

    tiers: Sequence[Sequence[tuple[str, int | None]]]
    group: str | None = None
    weight: int = 1


def ranked_pairs(rankings: Sequence[Ranking], source: str) -> list[Choice]:
    """Every pair that the rankings order. Level items yield no pair."""
    sizes = [list(map(len, ranking.tiers)) for ranking in rankings]
    count = sum(sum(tiers) ** 2 - sum(size**2 for size in tiers) for tiers in sizes) // 2
    if count > limits.MAX_CHOICES:
        raise DvaeError(
            f"{source}: its rankings make {count:,} pairs, and the limit is "
            f"{limits.MAX_CHOICES:,}. Keep fewer rows, or split lists with a `question` column. "
            "In Python, `read_judgements` reads ratings without making pairs of them."
        )
    return [
        Choice(winner, loser, weight, False, group, row)
        for tiers, group, weight in rankings
        if weight
        for better, worse in itertools.combinations(tiers, 2)
        for (winner, row), (loser, _) in itertools.product(better, worse)
    ]
