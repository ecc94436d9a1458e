"""Held-out accuracy with an interval."""

import math
from typing import NamedTuple

import numpy as np

_Z = 1.959964


class Estimate(NamedTuple):
    """An accuracy and its 95% interval."""

    accuracy: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.accuracy:.3f} (95% interval {low:.2f} to {high:.2f})"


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
        else:
            size = min(
                size,
                sides / float(np.square(np.bincount(cluster, np.tile(share, sides))).sum()) * sides,
            )
    size /= inflation
    pull = _Z**2 / size
    centre = (mean + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return Estimate(mean, (max(0.0, centre - reach), min(1.0, centre + reach)))


def mean_over_people(accuracies: list[float]) -> Estimate:
    """The plain mean, with Student's interval over people."""
    from scipy.special import stdtrit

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
