"""Turns phrases into concepts of one set of images, and keeps those that are true of it.

A phrase's vector is a noisy direction among images: most of it points where the set does not vary.
So it is grounded: shrunk along the set's minor principal components, as a Wiener filter would. The
result must then pass for its name again, at both of its ends. This gains accuracy, and drifts less
from the phrase than the mean of its top images would.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.concepts.concept import PRESENCE, Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.concepts.tuning import LEVELS
from dvae.concepts.words.dictionary import CAPTION, Embed
from dvae.concepts.words.lists import Scale, Words
from dvae.models.code import Code, features_of
from dvae.models.measures import MEASURES, usable
from dvae.models.words.features import vectors_and_measures

_ANYTHING = "a picture"  # The other end of a lone phrase.
# A component with the variance of this one is shrunk by half. With 10, unlike words drift to the
# same few components and replace each other in rules. With 60, few choices find no rule.
_KEPT_COMPONENTS = 30
# The spread of unit vectors along a scale, under which its ends were seldom true of the images.
_LEAST_SPREAD = 0.025
LEAST_FIT = 0.7
_LEAST_SHARE, _LEAST_IMAGES, _MOST_SHARE = 0.015, 4, 0.9
_LOGITS = 100.0  # For a cosine of 1. SigLIP learns about this temperature.


def end_rows(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the lowest tenth of the scores, and those of the highest."""
    parts = np.array_split(np.argsort(scores), min(LEVELS, len(scores)))
    return parts[0], parts[-1]


class Grounding:
    """Fits concepts to the code of a run's images."""

    def __init__(self, code: Code, embed: Embed) -> None:
        self.code, self.embed, self.space = code, embed, Space(code, rescale=False)
        self._levels = self.space.level_count(fewest=3)
        self.vectors, self.measures = vectors_and_measures(features_of(code))
        self.centred = self.space.points[:, : self.vectors.shape[1]]
        # Some phrases are near every image. Going halfway to centring evens that out, and still
        # keeps a phrase that fits no image from winning any.
        self.evened = (self.vectors + self.centred) / 2
        variances, self.axes = np.linalg.eigh(self.centred.T @ self.centred / len(self.centred))
        self.variances = np.maximum(variances, 0)
        knee = max(self.variances[-min(_KEPT_COMPONENTS + 1, len(variances))], 1e-9)
        self.gains = self.variances / (self.variances + knee)

    def concepts(self, words: Words) -> list[Concept]:
        """A user's phrases. Scales are kept whatever their fit, which they still carry."""
        ends = [end or _ANYTHING for scale in words.scales for end in scale]
        told = dict(zip(ends, self.embed(ends) if ends else (), strict=True))
        found = [self.scale(s, told[s.high] - told[s.low or _ANYTHING]) for s in words.scales]
        for rivals in words.groups.values():
            found += self.things(rivals)
        return list({concept.name: concept for concept in found if concept}.values())

    def measured(self) -> list[Concept]:
        concepts = []
        for k in usable(self.measures):
            direction = np.eye(1, self.space.points.shape[1], self.vectors.shape[1] + k)[0]
            name, low, high, _ = MEASURES[k]
            concept = measured_concept(self.code, self.space.even_steps(direction, self._levels))
            concepts.append(
                replace(concept, name=name, phrases=(low, high), origin="measure", fit=1)
            )
        return concepts

    def levels(self, direction: np.ndarray) -> Concept:
        """An unnamed concept along a direction among the images' vectors."""
        return measured_concept(
            self.code, self.space.even_steps(self._whole(direction), self._levels)
        )

    def grounded(self, raw: np.ndarray) -> np.ndarray:
        """A direction between phrases, shrunk along the set's minor components."""
        return self.axes @ (self.gains * (raw @ self.axes))

    def promise(self, raw: np.ndarray) -> float:
        """A unit direction's cosine with the covariance of the images and its grounded score."""
        along = raw @ self.axes
        covariance = self.variances * self.gains * along
        return float(covariance @ along / max(np.linalg.norm(covariance), 1e-12))

    def scale(self, scale: Scale, raw: np.ndarray) -> Concept | None:
        """`raw` points from the low end's phrase to the high end's.

        The fit is the correlation with the phrases' own score, times the share of the images at
        the weaker end that are nearer to that end's phrase than to the other's. It is less
        if the images barely vary along the scale.
        """
        raw = raw / max(np.linalg.norm(raw), 1e-9)
        direction = self.grounded(raw)
        own, scores = self.evened @ raw, self.centred @ direction
        if not scores.std():
            return None
        low, high = (own[rows] for rows in end_rows(scores))
        agreement = min(np.mean(low < 0) if scale.low else 1, np.mean(high > 0))
        agreement *= min(1, own.std() / _LEAST_SPREAD)
        fit = round(float(np.corrcoef(own, scores)[0, 1] * agreement), 3)
        return replace(
            self.levels(direction), name=scale.high, phrases=scale, origin="words", fit=fit
        )

    def things(self, rivals: Sequence[str]) -> list[Concept]:
        """A thing is present where it beats its rivals.

        The fit is its mean probability there, with and without evening, whichever is less. It must
        be likelier than not.
        """
        told = self.captions(rivals)
        weights = _LOGITS * np.pad(told.T, [(0, self.measures.shape[1]), (0, 0)])
        group = self.space.classifier(weights, self.space.mean @ weights / 2)
        logits = [_LOGITS * vectors @ told.T for vectors in (self.evened, self.vectors)]
        odds, concepts = np.exp(logits - np.max(logits, axis=-1, keepdims=True)), []
        chances = odds / odds.sum(-1, keepdims=True)
        for k, phrase in enumerate(rivals):
            present = logits[0].argmax(1) == k
            if max(_LEAST_SHARE, _LEAST_IMAGES / len(present)) <= present.mean() <= _MOST_SHARE:
                fit = round(float(chances[:, present, k].mean(1).min()), 3)
                if fit >= 0.5:
                    concept = measured_concept(self.code, replace(group, present=k))
                    concepts.append(
                        replace(concept, name=phrase, values=PRESENCE, origin="words", fit=fit)
                    )
        return concepts

    def captions(self, things: Sequence[str]) -> np.ndarray:
        return self.embed([CAPTION.format(thing) for thing in things])

    def _whole(self, direction: np.ndarray) -> np.ndarray:
        return np.pad(direction, (0, self.measures.shape[1]))
