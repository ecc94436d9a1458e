"""Picks what a participant sees next, so that the images are shown about equally often."""

from collections.abc import Iterable, Sequence

import numpy as np

from dvae.answers.study import Trial

REPEAT_EVERY = 7  # Every such trial repeats an earlier one.
_GAP = 3  # Trials, at least, between one and its repeat.


class Dealer:
    """Counts how often each image has been dealt.

    Args:
        ids: Of the images.
        count: How many a trial shows.
        earlier: Everybody's trials so far.
    """

    def __init__(self, ids: Sequence[str], count: int, earlier: Iterable[Trial]) -> None:
        self._ids, self._count, self._rows = ids, count, {item: k for k, item in enumerate(ids)}
        self._dealt, self._random = self._times_shown(earlier), np.random.default_rng()

    def knows(self, trial: Trial) -> bool:
        return all(item in self._rows for item in trial.images)

    def next_trial(self, own: Sequence[Trial]) -> Trial:
        """A repeat has its sides swapped, so that keeping to one side is not consistent."""
        if (len(own) + 1) % REPEAT_EVERY == 0:
            done = {trial.repeats for trial in own}
            fresh = [
                k
                for k, trial in enumerate(own[:-_GAP])
                if trial.repeats is None and k not in done and self.knows(trial)
            ]
            if fresh:
                number = int(self._random.choice(fresh))
                return Trial(own[number].images[::-1], number)
        # A person sees every image before any twice, and first those that others saw least.
        order = np.lexsort(
            (self._random.random(len(self._ids)), self._dealt, self._times_shown(own))
        )
        rows = self._random.permutation(order[: self._count])
        self._dealt[rows] += 1
        return Trial([self._ids[row] for row in rows])

    def _times_shown(self, trials: Iterable[Trial]) -> np.ndarray:
        shown = (item for trial in trials if trial.repeats is None for item in trial.images)
        rows = [self._rows[item] for item in shown if item in self._rows]
        return np.bincount(np.array(rows, int), minlength=len(self._ids))
