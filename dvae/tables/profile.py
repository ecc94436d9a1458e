"""What a column holds, whatever it is called; and the few names that say that one is harmless."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dvae.tables.cells import BLANKS
from dvae.targets.folds import number_groups

_TIME = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|.*\b\d{1,2}:\d\d")
_KNOWN = {
    "time": "rt time timestamp date datetime duration latency elapsed seconds secs ms msec started "
    "stopped onset offset created updated",
    "note": "note notes comment comments feedback remark remarks",
    "bookkeeping": "control correct corr confidence annotations predictions project inner progress "
    "split fold",
    "trait": "age sex gender handedness education country language site browser device",
    "order": "trial trials block index idx order rep repetition this ran draw",
    "session": "session run day wave",
    "of the item": "category class type folder label labels caption prompt title description url "
    "price width height size sd std stdev se sem variance",
    "question": "attribute dimension criterion measure trait aspect question",
}
_KIND_OF = {word: kind for kind, words in _KNOWN.items() for word in words.split()}
_RATER = re.compile(r"(subj|particip|rater|user|worker|judge|annotator|person|respondent).*")


def words_of(name: str) -> list[str]:
    """The words of a heading, or of the last part of one such as key_resp.rt."""
    last = re.sub(r".*\.(?=[^\W\d]\w)", "", name)
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", last)]


def known_kind(name: str) -> str:
    """Such as "time" for a heading that is plainly one, or "" for most."""
    words = words_of(name)
    kinds = [_KIND_OF[word] for word in words if word in _KIND_OF]
    kind = next((kind for kind in _KNOWN if kind in kinds), "")
    return "" if kind in ("order", "session") and _RATER.fullmatch(words[0]) else kind


def combined(*codes: np.ndarray) -> np.ndarray:
    """Numbers each combination of these codes, from 0."""
    together = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        own = own - own.min()
        together = np.unique(together * (own.max() + 1) + own, return_inverse=True)[1]
    return together


def count_of(*codes: np.ndarray) -> int:
    """How many combinations occur."""
    return int(combined(*codes).max()) + 1


def mostly_repeated(codes: np.ndarray) -> bool:
    """Whether at least half of the rows share their code with another."""
    return bool(len(codes) and np.mean(np.bincount(codes)[codes] > 1) >= 0.5)


def _float(text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


class Profile:
    """Facts about some cells of one column.

    Attributes:
        values: The distinct cells, in order of first appearance. All blanks are "".
        codes: Each cell's place in `values`.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        spelt = ["" if text.casefold() in BLANKS else text for text in dict.fromkeys(texts)]
        self.values = list(dict.fromkeys(spelt))
        self.codes = number_groups(spelt)[number_groups(texts)]
        self.count = len(self.values) - ("" in self.values)

    @cached_property
    def filled(self) -> np.ndarray:
        return np.array(list(map(bool, self.values)))[self.codes]

    @cached_property
    def words(self) -> set[str]:
        return {value.casefold() for value in self.values}

    @cached_property
    def floats(self) -> np.ndarray:
        """Each cell as a number, or NaN."""
        return np.array(list(map(_float, self.values)))[self.codes]

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """`floats`, if every cell that is filled in is a number."""
        return self.floats if self.count and not np.isnan(self.floats[self.filled]).any() else None

    @property
    def mostly_numbers(self) -> bool:
        return bool(self.count and np.isnan(self.floats[self.filled]).mean() <= 0.5)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds only counts or codes: 0, 1, 2 and so on."""
        own = None if self.numbers is None else self.numbers[self.filled]
        return own is not None and own.min() >= 0 and not (own % 1).any()

    @property
    def is_time(self) -> bool:
        return all(_TIME.match(value[:60]) for value in self.values[:100] if value)

    @property
    def is_unique(self) -> bool:
        return self.count == len(self.codes)

    @cached_property
    def is_grouping(self) -> bool:
        """Whether it could name people or occasions: words or codes, which repeat."""
        labels = self.numbers is None or self.is_whole
        return labels and self.count > 1 and mostly_repeated(self.codes[self.filled])

    def follows(self, *codes: np.ndarray) -> bool:
        """Whether these codes determine it."""
        return count_of(self.codes, *codes) == count_of(*codes)

    def is_crossed_with(self, other: "Profile") -> bool:
        """Whether each combination of the two columns has exactly one row."""
        return count_of(self.codes, other.codes) == len(self.codes) == self.count * other.count

    def counts_up(self, within: np.ndarray) -> bool:
        """Whether it numbers the rows in their order, within each of these groups."""
        if self.numbers is None:
            return False
        order = np.argsort(within, kind="stable")
        steps = np.diff(self.numbers[order])[np.diff(within[order]) == 0]
        return len(steps) > 1 and (steps > 0).all() and (len(steps) > 8 or not np.ptp(steps))

    @property
    def is_permutation(self) -> bool:
        """Whether it numbers the rows in any order."""
        return self.is_whole and self.is_unique and np.ptp(self.floats) + 1 == self.count > 4
