"""How features become a score, and a score becomes classes. Every concept is read here."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import entr, expit, softmax

from dvae.concepts import tuning
from dvae.models.code import Code, Features, features_of

_TINY = 1e-9
_END_SHARE, _END_IMAGES = 0.04, 4


class Reading(NamedTuple):
    """One concept of some images. With two classes or with levels, classes rise with the score."""

    scores: Float[np.ndarray, " image"]
    classes: Int[np.ndarray, " image"]
    probabilities: Float[np.ndarray, "image category"]

    @property
    def sureness(self) -> Float[np.ndarray, " image"]:
        """The probability of each image's own class."""
        return self.probabilities[np.arange(len(self.classes)), self.classes]

    @property
    def shares(self) -> tuple[float, ...]:
        counts = np.bincount(self.classes, minlength=self.probabilities.shape[1])
        return tuple((counts / len(self.classes)).round(4).tolist())

    @property
    def information(self) -> float:
        """The mutual information of image and class, H(mean p) - mean H(p), in nats."""
        p = np.clip(self.probabilities.astype(np.float64), 0, 1)
        return max(float(entr(p.mean(0)).sum() - entr(p).sum(1).mean()), 0.0)


@dataclass(frozen=True, eq=False)
class Cut:
    """Scores that are linear in the features, in logits, and where the classes meet.

    Attributes:
        weights: [feature, score], with the bias as one more row.
        edges: Rising thresholds on the one score. Without any, there is a score for each class,
            and the highest wins.
        present: If given, the classes are only whether this score loses or wins.
    """

    weights: Float[np.ndarray, "feature score"]
    edges: tuple[float, ...] = ()
    present: int | None = None

    @functools.cached_property
    def key(self) -> str:
        """Names the weights, which rivals share."""
        return hashlib.sha256(self.weights.tobytes()).hexdigest()[:16]

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.key} {self.edges} {self.present}".encode()).hexdigest()[:16]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cut) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def scores(self, features: Features) -> Float[np.ndarray, "image score"]:
        return features @ self.weights[:-1] + self.weights[-1]

    def classes(self, scores: Float[np.ndarray, "image score"]) -> Int[np.ndarray, " image"]:
        if self.present is not None:
            return (scores.argmax(1) == self.present).astype(np.intp)
        return np.searchsorted(self.edges, scores[:, 0]) if self.edges else scores.argmax(1)

    def read(self, features: Features) -> Reading:
        scores = self.scores(features)
        if self.present is not None:
            lead = scores[:, self.present] - np.delete(scores, self.present, 1).max(1)
            chance = expit(lead)
            return Reading(lead, self.classes(scores), np.stack([1 - chance, chance], axis=1))
        if not self.edges:
            score = scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores.max(1)
            return Reading(score, self.classes(scores), softmax(scores, axis=1))
        below = expit(np.array(self.edges) - scores)  # An ordered logit.
        return Reading(scores[:, 0], self.classes(scores), np.diff(below, prepend=0, append=1))


def own_class(code: Code, latent: int, count: int | None = None) -> Reading:
    """The cut that a latent has from its prior. `count` is its number of classes, if not all."""
    assert code.classes is not None and code.probabilities is not None  # noqa: PT018
    probabilities = code.probabilities[:, latent, :count]
    if probabilities.shape[1] == 2:
        scores = np.diff(np.log(np.maximum(probabilities, 1e-30)))[:, 0]
    else:
        scores = probabilities @ np.arange(probabilities.shape[1])
    return Reading(scores, code.classes[:, latent], probabilities)


class Space:
    """The standardised features of a run's images. Cuts fitted here apply to the raw features."""

    def __init__(self, code: Code, *, rescale: bool = True) -> None:
        """A feature that barely varies stays small, so that its noise is not blown up."""
        raw, self._latents = features_of(code), code.values.shape[1]
        self.mean, spread = raw.mean(0, dtype=np.float64), raw.std(0, dtype=np.float64)
        floor = max(tuning.MIN_FEATURE_SCALE * np.sqrt(np.mean(spread**2)), 1e-6)
        self.scale = np.maximum(spread, floor) if rescale else np.ones_like(spread)
        self.points: Features = self.standardise(raw)

    def standardise(self, raw: Features) -> Features:
        return (raw - self.mean) / self.scale

    def level_count(self, fewest: int) -> int:
        """How many levels a scale gets among these images."""
        return int(np.clip(len(self.points) // tuning.IMAGES_PER_LEVEL, fewest, tuning.LEVELS))

    def features_of_latent(self, latent: int) -> slice:
        """The columns of `points` that belong to one latent."""
        width = self.points.shape[1] // self._latents
        return slice(latent * width, (latent + 1) * width)

    def classifier(self, weights: np.ndarray, bias: np.ndarray, edges: Sequence[float] = ()) -> Cut:
        """From weights of [feature, score] on the standardised features."""
        raw = weights / self.scale[:, None]
        stacked = np.vstack([raw, bias - self.mean @ raw]).astype(np.float32)
        return Cut(stacked, tuple(round(float(edge), 5) for edge in edges))

    def thresholds(self, direction: np.ndarray, edges: Sequence[float], gain: float = 0) -> Cut:
        """Cuts `points @ direction`. `gain` turns that score into logits."""
        gain = gain or tuning.LOGITS_PER_DEVIATION / max((self.points @ direction).std(), _TINY)
        return self.classifier(gain * direction[:, None], np.zeros(1), gain * np.array(edges))

    def quantiles(self, direction: np.ndarray, levels: int) -> Cut:
        """Levels with equal shares of the images, and fewer where many scores are equal."""
        scores = np.sort(self.points @ direction)
        steps = np.flatnonzero(np.diff(scores) > 1e-4 * scores.std()) + 1
        if not len(steps):
            return self.thresholds(direction, [scores[-1] + 1], 1.0)
        wanted = np.arange(1, levels) * len(scores) / levels
        at = np.unique(steps[np.abs(steps[:, None] - wanted).argmin(0)])
        return self.thresholds(direction, (scores[at - 1] + scores[at]) / 2)

    def even_steps(self, direction: np.ndarray, levels: int) -> Cut:
        """Levels of equal width, between two ends that each hold a few of the images.

        With equal shares, most steps of a rare quality would lie among the images that lack it.
        """
        scores = self.points @ direction
        share = min(max(_END_SHARE, _END_IMAGES / len(scores)), 1 / levels)
        low, high = np.quantile(scores, [share, 1 - share])
        if min(low - scores.min(), scores.max() - high) <= 1e-4 * scores.std():
            return self.quantiles(direction, levels)  # An end would cut through equal scores.
        return self.thresholds(direction, np.linspace(low, high, levels - 1).tolist())

    def k_means(self, direction: np.ndarray, categories: int) -> Cut:
        """Classes by k-means along one direction. Those that no image needs come last."""
        from sklearn.cluster import KMeans

        scores = self.points @ direction
        spread = max(scores.std(), _TINY)
        distinct = np.unique(np.round(scores / spread, 3)) * spread
        if len(distinct) <= categories:
            spare = distinct[-1] + spread * np.arange(1, categories - len(distinct) + 1)
            centres = np.concatenate([distinct, spare])
        else:
            start = np.quantile(distinct, (np.arange(categories) + 0.5) / categories)
            fitted = KMeans(categories, init=start[:, None], n_init=1).fit(scores[:, None])
            centres = np.sort(fitted.cluster_centers_[:, 0])
        within = max(np.square(scores[:, None] - centres).min(1).mean(), 1e-3 * spread**2)
        edges = (centres[1:] + centres[:-1]) / 2
        return self.thresholds(direction, edges, np.diff(centres).mean() / within)
