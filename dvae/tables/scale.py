"""The scale of some ratings, and cells that lie off it, such as 99 for no answer."""

import math
import re
from collections.abc import Sequence

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.cells import plain_number
from dvae.tables.sheet import Sheet

_CODE = re.compile(r"-?(9+|9+[78]|88+|77+)")
_MOST_POINTS, _FEWEST_RATINGS = 101, 10
_FAR = 3  # Lengths of the scale, from which a value is not on it.
_NEAR_CODES, _FEWEST_AT_A_GAP = (-9, -2, -1, 8, 9), 3
_LEAST_SHARE_OF_AN_END = 0.03


def check_scale(sheet: Sheet, column: int, ratings: np.ndarray, given: Sequence[str]) -> None:
    """Refuses a rating off the `given` scale, or far off the one that the others plainly have.

    `ratings` has one entry a row, with NaN where there is none.
    """
    values = ratings[~np.isnan(ratings)]
    if (ends := _given(given) if given else _plain_scale(values)) is None:
        return
    for position in np.flatnonzero((ratings < ends[0]) | (ratings > ends[1]))[:1].tolist():
        value = ratings[position]
        wider = f"{min(ends[0], values.min()):.15g},{max(ends[1], values.max()):.15g}"
        raise DvaeError(
            f"{sheet.place(position, column)}: {value:.15g} is off the scale of {ends[0]:g} to "
            f"{ends[1]:g}. Mend the cell. If it means no answer, add --skip_code={value:.15g}; "
            f"if it is a real rating, use --scale={wider}."
        )


def _given(scale: Sequence[str]) -> tuple[float, float]:
    ends = [float(plain_number(end) or math.nan) for end in scale]
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise DvaeError(
            f"--scale is {','.join(scale)}. Give the lowest rating and the highest, such as 1,7."
        )
    return ends[0], ends[1]


def _plain_scale(values: np.ndarray) -> tuple[float, float] | None:
    """The ends of the other ratings, if one or two values lie far from all of them.

    Counts such as likes thin out towards their largest values, whereas a scale's end is in use.
    """
    distinct, counts = np.unique(values, return_counts=True)
    few = len(values) < _FEWEST_RATINGS
    for below, above in ((0, 1), (1, 0), (1, 1), (0, 2), (2, 0)):
        bulk = slice(below, len(distinct) - above)
        rest, used = distinct[bulk], counts[bulk]
        if len(rest) < 2 or used.sum() < len(values) / 2:
            continue
        reach, outside = _FAR * (rest[-1] - rest[0]), np.delete(distinct, bulk)
        far = (outside < rest[0] - reach) | (outside > rest[-1] + reach)
        coded = all(_CODE.fullmatch(f"{value:g}") for value in outside)
        end = used[-1] if above else used[0]
        repeated = len(rest) <= min(_MOST_POINTS, used.sum() / 3)
        bounded = repeated and end >= max(2, _LEAST_SHARE_OF_AN_END * used.sum())
        if few:  # Only the plainest case: a long code beside ratings of one digit.
            coded, bounded = (
                coded and np.abs(outside).min() > 50 and np.abs(rest).max() <= 10,
                False,
            )
        if (far.all() and (coded or bounded)) or _is_past_a_gap(distinct, counts, bulk):
            return float(rest[0]), float(rest[-1])
    return None


def _is_past_a_gap(distinct: np.ndarray, counts: np.ndarray, bulk: slice) -> bool:
    """As 9 is, where ratings take every value from 1 to 7, and none is 8."""
    rest, outside = distinct[bulk], np.delete(distinct, bulk)
    if len(rest) < 3 or (np.diff(rest) != 1).any() or not np.isin(outside, _NEAR_CODES).all():
        return False
    gaps = np.maximum(rest[0] - outside, outside - rest[-1])
    end = counts[bulk][-1 if outside.max() > rest[-1] else 0]
    return bool((gaps > 1).all() and min(end, np.delete(counts, bulk).sum()) >= _FEWEST_AT_A_GAP)
