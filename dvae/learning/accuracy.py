"""Held-out accuracy with an interval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

MODEL_NAMES = {
    "rules": "rules alone",
    "tie_broken": "rules, ties broken by Bradley–Terry",
    "bradley_terry": "Bradley–Terry, a black box",
    "black_box": "logistic regression, a black box",
    "commonest": "the commonest class",
    "tree": "decision tree",
}
_Z = float(ndtri(0.975))
_MANY_CLUSTERS = 10  # So many of one accuracy, other than 0 or 1, show that clusters are alike.


class Estimate(NamedTuple):
    """An accuracy and its 95% interval."""

    accuracy: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.accuracy:.3f} (95% interval {low:.2f} to {high:.2f})"


@dataclass(frozen=True)
class CrossValidation:
    """Held-out accuracy of the rules and of the models beside them.

    Attributes:
        folds: How many folds were tested.
        hold_out: "pairs", "items" or "groups".
        tested: How many examples were tested.
        models: By the keys of `MODEL_NAMES`.
        ties: For preferences, the share of tested choices on which the rules tie.
        by_size: The accuracy of sums of 1, 2, ... conditions, to some beyond the limit.
    """

    folds: int
    hold_out: str
    tested: int
    models: dict[str, Estimate]
    ties: float | None = None
    by_size: tuple[float, ...] = ()

    @property
    def chance(self) -> float:
        """What guessing gets: a half, or for labels the commonest class."""
        return self.models["commonest"].accuracy if "commonest" in self.models else 0.5

    @property
    def beats_chance(self) -> bool:
        return self.models["rules"].interval[0] > self.chance

    def to_json(self) -> dict[str, Any]:
        models = {
            key: {"name": MODEL_NAMES[key], "accuracy": e.accuracy, "interval": list(e.interval)}
            for key, e in self.models.items()
        }
        chance = self.chance if self.ties is not None or "commonest" in self.models else None
        return {**vars(self), "models": models, "by_size": list(self.by_size), "chance": chance}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "CrossValidation":
        models = {
            key: Estimate(
                float(own["accuracy"]), (float(own["interval"][0]), float(own["interval"][1]))
            )
            for key, own in record["models"].items()
        }
        by_size = tuple(map(float, record.get("by_size", ())))
        return cls(
            int(record["folds"]),
            record["hold_out"],
            int(record["tested"]),
            models,
            record["ties"],
            by_size,
        )


def estimate(
    credit: np.ndarray, weights: np.ndarray, *clusterings: np.ndarray, inflation: float = 1.0
) -> Estimate:
    """The weighted mean of each example's credit in [0, 1], with Wilson's interval.

    Examples of one cluster, such as a repeated pair or one person's answers, are not independent.
    So the sample size is cut to what the variance between clusters supports (Kish's design effect),
    for the clustering that cuts it most, and then by `inflation`. A clustering numbers the
    examples, or is [side, example] for pairs, which share a cluster if they share an item.
    """
    share = weights / weights.sum()
    mean = float(np.average(credit, weights=weights))
    size, residuals = 1 / float(share @ share), share * (credit - mean)
    for clusters in clusterings:
        cluster = np.unique(clusters, return_inverse=True)[1].ravel()
        count, sides = int(cluster.max()) + 1, len(cluster) // len(credit)
        totals = np.bincount(cluster, np.tile(residuals, sides))
        variance = float(totals @ totals - (sides - 1) * residuals @ residuals)
        if variance > 1e-12:
            size = min(size, mean * (1 - mean) / variance * max(1, count - sides) / count)
        elif count < _MANY_CLUSTERS or not 1e-9 < mean < 1 - 1e-9:
            size = min(
                size,
                sides / float(np.square(np.bincount(cluster, np.tile(share, sides))).sum()) * sides,
            )
    size /= inflation
    pull = _Z**2 / size
    centre = (mean + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return Estimate(mean, (max(0.0, centre - reach), min(1.0, centre + reach)))


def mean_over_people(each: Sequence[CrossValidation]) -> CrossValidation | None:
    """The plain means of several people's figures."""
    if not each:
        return None
    models = {key: student_mean([cv.models[key].accuracy for cv in each]) for key in each[0].models}
    ties, tested = float(np.mean([cv.ties or 0 for cv in each])), sum(cv.tested for cv in each)
    return CrossValidation(each[0].folds, each[0].hold_out, tested, models, ties)


def student_mean(accuracies: Sequence[float]) -> Estimate:
    """The mean, with Student's interval."""
    mean, count = float(np.mean(accuracies)), len(accuracies)
    if count < 2:
        return Estimate(mean, (0.0, 1.0))
    reach = float(stdtrit(count - 1, 0.975) * np.std(accuracies, ddof=1) / math.sqrt(count))
    return Estimate(mean, (max(0.0, mean - reach), min(1.0, mean + reach)))


def clearly_best(credit: np.ndarray, allowance: float = 0.0) -> int:
    """The row of credit [option, example] that beats row 0 by most, or else 0.

    A row's total gain counts for less by half its standard error, and by `allowance`.
    """
    gains = credit - credit[0]
    margins = gains.sum(axis=1) - gains.std(axis=1) * np.sqrt(gains.shape[1]) / 2
    margins[1:] -= allowance
    return int(np.argmax(margins.round(9)))
