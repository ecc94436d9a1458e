"""Reads the two columns of a rate: the hits, and the trials that they are out of."""

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.columns import Columns
from dvae.tables.judgements import MAX_TOTAL_WEIGHT
from dvae.tables.profile import Profile
from dvae.tables.rankings import read_scores

_SAME = 0.999


def hits_and_trials(columns: Columns) -> np.ndarray:
    """[2, row], with NaN where a cell is empty."""
    sheet, found = columns.sheet, []
    named = [*columns.named("hits"), *columns.named("out_of")]
    if len(named) < 2:
        raise DvaeError("--hits and --out_of go together, as in --hits=clicks --out_of=views.")
    for column, role in zip(named, ("hits", "out_of"), strict=True):
        columns.use(role, column)
        counts = read_scores(sheet, column, columns.roles.skip_code)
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


def restates(columns: Columns, column: int, rates: np.ndarray) -> bool:
    """Whether a column is the rate itself, as an export's column of percentages is."""
    own = Profile([text.removesuffix("%").strip() for text in columns.sheet.texts(column)])
    if own.numbers is None or own.count < 2 or not own.filled.all() or not np.ptp(rates):
        return False
    return bool(np.corrcoef(own.floats, rates)[0, 1] > _SAME)
