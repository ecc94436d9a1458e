"""How well a single concept tells each factor (the thesis's Table 5.4)."""

from typing import NamedTuple

import numpy as np

from dvae.tables.labels import Classes

CHOOSE_ON, SCORE_ON = 200, 2000


class Match(NamedTuple):
    """A factor's best concept.

    Attributes:
        concept: Its column in the code, or None if the code has none.
        accuracy: On items that had no part in the choice.
        majority: The accuracy of always giving the commonest label.
        ceiling: The most that any concept with this many classes could reach.
    """

    concept: int | None
    accuracy: float
    majority: float
    ceiling: float

    @property
    def discovered(self) -> bool:
        """Whether the concept gets at least halfway from the majority to the ceiling."""
        return self.majority < self.accuracy >= (self.majority + self.ceiling) / 2


def split(count: int) -> tuple[slice, slice]:
    """The first 200 items choose and the next 2,000 score. Under 400, half and half."""
    first = min(CHOOSE_ON, count // 2)
    return slice(first), slice(first, first + SCORE_ON)


def best_match(code: Classes, labels: Classes) -> Match:
    """Chooses one concept and a label for each of its classes, then scores them.

    Args:
        code: [item, concept], in random order of items.
        labels: [item].
    """
    choose, score = split(len(labels))
    categories, commonest = int(code.max(initial=0)) + 1, np.bincount(labels[choose]).argmax()
    best, predicted = None, np.full(len(labels), commonest)
    most = -1
    for concept, classes in enumerate(code.T):
        counts = np.zeros((categories, labels.max() + 1), np.int64)
        np.add.at(counts, (classes[choose], labels[choose]), 1)
        if (right := counts.max(1).sum()) > most:
            label_of = np.where(counts.any(1), counts.argmax(1), commonest)
            best, most, predicted = concept, right, label_of[classes]
    shares = np.sort(np.bincount(labels[score]))[::-1] / len(labels[score])
    accuracy = float(np.mean(predicted[score] == labels[score]))
    return Match(best, accuracy, float(shares[0]), float(shares[:categories].sum()))
