"""Reads the two columns of a rate: the hits, and the trials that they are out of."""

import re
from dataclasses import replace

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.columns import Columns
from dvae.tables.judgements import MAX_TOTAL_WEIGHT
from dvae.tables.profile import Profile, known_kind
from dvae.tables.rankings import read_scores

_SAME = 0.999
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")  # A count has no decimals.
_MOST_VALUES, _BY_CHANCE = 20, 4.0  # The second is in standard errors.


def hits_and_trials(columns: Columns) -> np.ndarray:
    """[2, row], with NaN where a cell is empty."""
    sheet, found = columns.sheet, []
    named = [*columns.named("hits"), *columns.named("out_of")]
    if len(named) < 2:
        raise DvaeError("--hits and --out_of go together, as in --hits=clicks --out_of=views.")
    for column, role in zip(named, ("hits", "out_of"), strict=True):
        columns.use(role, column)
        cells = [
            c.replace(",", "") if _THOUSANDS.fullmatch(c) else c for c in sheet.columns[column]
        ]
        plain = replace(
            sheet, columns=[*sheet.columns[:column], cells, *sheet.columns[column + 1 :]]
        )
        counts = read_scores(plain, column, columns.roles.skip_code)
        wrong = (counts < 0) | (counts > MAX_TOTAL_WEIGHT) | (counts % 1 > 0)
        if wrong.any():
            raise DvaeError(
                f"{sheet.place(int(wrong.argmax()), column)}: {counts[wrong][0]:g} is not a count "
                f"from 0 to {MAX_TOTAL_WEIGHT:,}. Give --{role} a column of whole numbers."
            )
        found.append(counts)
    hits, trials = found
    if (beyond := hits > trials).any():
        raise DvaeError(
            f"{sheet.place(int(beyond.argmax()), named[0])}: {hits[beyond][0]:,.0f} hits out of "
            f"only {trials[beyond][0]:,.0f}. Mend the row, or swap --hits and --out_of."
        )
    return np.array(found)


def refuse_unlike_rows(
    columns: Columns, column: int, items: np.ndarray, hits: np.ndarray, trials: np.ndarray
) -> None:
    """Raises if the same items have other rates under this column's values, as in two placements.

    Adding up their rows would credit each item with where it happened to be shown.
    """
    name, own = columns.sheet.names[column], Profile(columns.sheet.texts(column))
    if not own.is_grouping or own.count > _MOST_VALUES or own.is_time or known_kind(name) == "time":
        return
    rates = (np.bincount(items, hits) / np.bincount(items, trials))[items]
    excess = np.bincount(own.codes, hits - rates * trials)
    if (
        np.abs(excess) > _BY_CHANCE * np.bincount(own.codes, trials * rates * (1 - rates)) ** 0.5
    ).any():
        test = f"{name}={next(filter(None, own.values))}"
        raise DvaeError(
            f"{columns.sheet.source}: the same items have other rates under each {name!r}, which "
            f'would change the result. Keep one with --where="{test}", or add them all up with '
            f"--unused={columns.flag(column)}."
        )


def restates(columns: Columns, column: int, rates: np.ndarray) -> bool:
    """Whether a column is the rate itself, as an export's column of percentages is."""
    own = Profile([text.removesuffix("%").strip() for text in columns.sheet.texts(column)])
    if own.numbers is None or own.count < 2 or not own.filled.all() or not np.ptp(rates):
        return False
    return bool(np.corrcoef(own.floats, rates)[0, 1] > _SAME)
