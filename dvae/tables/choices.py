"""Pairwise choices between items."""

from typing import NamedTuple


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
