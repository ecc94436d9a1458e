"""Turns phrases into concepts of one set of images, and keeps those that are true of it.

A phrase's vector is a noisy direction among images: most of it points where the set does not vary.
So it is grounded: shrunk along the set's minor principal components, as a Wiener filter would. The
result must then pass for its name again, at both of its ends. This gains accuracy, and drifts less
from the phrase than the mean of its top images would.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvae.concepts.concept import PRESENCE, Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.concepts.words.lists import Scale, Words, shipped_words, subjects
from dvae.models.code import Code, features_of
from dvae.models.measures import MEASURES, usable
from dvae.models.words.features import vectors_and_measures

Embed = Callable[[Sequence[str]], np.ndarray]

LEVELS = 10
MIXED = "scene"  # The noun for an image of a set that has no one subject.
CAPTION = "this is a photo of {}."  # As SigLIP's authors advise for telling classes apart.
_ANYTHING = "a picture"  # The other end of a lone phrase.
_KEPT_COMPONENTS = 10  # A component with the variance of this one is shrunk by half.
_ONE_SUBJECT, _SIDE_SUBJECT = 0.6, 0.05  # Shares of the images.
# The spread of unit vectors along a scale, under which its ends were seldom true of the images.
# One that was written for the subject needs less.
_LEAST_SPREAD, _LEAST_SPECIFIC_SPREAD = 0.033, 0.025
LEAST_FIT = 0.7
_LEAST_SHARE, _LEAST_IMAGES, _MOST_SHARE = 0.015, 4, 0.9
_LOGITS = 100.0  # For a cosine of 1. SigLIP learns about this temperature.


class Vocabulary(NamedTuple):
    """`subject` is the noun for one of the images."""

    subject: str
    words: Words


def choose_vocabulary(vectors: np.ndarray, embed: Embed) -> Vocabulary:
    """Finds the set's subject. A subject that few images have adds only its things."""
    known = subjects()
    owners = np.repeat(np.arange(len(known)), [len(subject.phrases) for subject in known])
    told = embed([phrase for subject in known for phrase in subject.phrases])
    shares = np.bincount(owners[(vectors @ told.T).argmax(1)], minlength=len(known)) / len(vectors)
    noun = known[shares.argmax()].noun if shares.max() >= _ONE_SUBJECT else MIXED
    words = shipped_words("general", noun)
    if noun == MIXED:
        words.add(shipped_words("scenes", noun))
        del words.groups["colour"]  # A scene has no one colour. The measures have its hue.
    for subject, share in zip(known, shares, strict=True):
        own = shipped_words(subject.name, subject.noun)
        if share >= _ONE_SUBJECT:
            words.add(own)
            words.specific = own.scales
        elif share >= _SIDE_SUBJECT:
            words.add(Words({"thing": own.groups["thing"]}))
    return Vocabulary(noun, words)


class Grounding:
    """Fits concepts to the code of a run's images."""

    def __init__(self, code: Code, embed: Embed) -> None:
        self.code, self.embed, self.space = code, embed, Space(code, rescale=False)
        self.vectors, self.measures = vectors_and_measures(features_of(code))
        self.centred = self.space.points[:, : self.vectors.shape[1]]
        # Some phrases are near every image. Going halfway to centring evens that out, and still
        # keeps a phrase that fits no image from winning any.
        self.evened = (self.vectors + self.centred) / 2
        variances, self.axes = np.linalg.eigh(self.centred.T @ self.centred / len(self.centred))
        self.variances = np.maximum(variances, 0)
        knee = max(self.variances[-min(_KEPT_COMPONENTS + 1, len(variances))], 1e-9)
        self.gains = self.variances / (self.variances + knee)

    def concepts(self, words: Words, *, checked: bool = True) -> list[Concept]:
        """Unless `checked`, scales are kept whatever their fit, which they still carry."""
        ends = [end or _ANYTHING for scale in words.scales for end in scale]
        told = dict(zip(ends, self.embed(ends) if ends else (), strict=True))
        found = []
        for scale in words.scales:
            least = _LEAST_SPECIFIC_SPREAD if scale in words.specific else _LEAST_SPREAD
            found.append(self._scale(scale, told, least * checked, LEAST_FIT if checked else -1))
        for rivals in words.groups.values():
            found += self._things(rivals)
        return list({concept.name: concept for concept in found if concept}.values())

    def measured(self) -> list[Concept]:
        concepts = []
        for k in usable(self.measures):
            direction = np.eye(1, self.space.points.shape[1], self.vectors.shape[1] + k)[0]
            name, low, high, _ = MEASURES[k]
            concept = measured_concept(self.code, self.space.quantiles(direction, self._levels()))
            concepts.append(
                replace(concept, name=name, phrases=(low, high), origin="measure", fit=1)
            )
        return concepts

    def levels(self, direction: np.ndarray) -> Concept:
        """An unnamed concept along a direction among the images' vectors."""
        return measured_concept(
            self.code, self.space.quantiles(self._whole(direction), self._levels())
        )

    def likely_names(self, scores: np.ndarray, words: Words) -> Iterator[tuple[float, str]]:
        """From each group, the fit and the phrase that wins most images at the top of `scores`."""
        top = np.array_split(np.argsort(scores), self._levels())[-1]
        for rivals in words.groups.values():
            similar = self.vectors @ self._captions(rivals).T
            wins = np.bincount(similar[top].argmax(1)) / len(top)
            own = similar[:, wins.argmax()] - similar.mean(1)
            if own.std():
                yield (
                    round(float(wins.max() * np.corrcoef(own, scores)[0, 1]), 3),
                    rivals[wins.argmax()],
                )

    def _levels(self) -> int:
        return int(np.clip(len(self.vectors) // 4, 3, LEVELS))

    def _scale(
        self, scale: Scale, told: dict[str, np.ndarray], spread: float, least_fit: float
    ) -> Concept | None:
        """The fit is the correlation with the phrases' own score, times the share of the images at
        the weaker end that are nearer to that end's phrase than to the other's. It is less
        if the images barely vary along the scale."""
        low = told[scale.low or _ANYTHING]
        raw = (told[scale.high] - low) / max(np.linalg.norm(told[scale.high] - low), 1e-9)
        direction = self.axes @ (self.gains * (raw @ self.axes))
        own, scores = self.evened @ raw, self.centred @ direction
        if not scores.std() or own.std() < spread:
            return None
        ends = np.array_split(own[np.argsort(scores)], min(LEVELS, len(own)))
        agreement = min(np.mean(ends[0] < 0) if scale.low else 1, np.mean(ends[-1] > 0))
        agreement *= min(1, own.std() / _LEAST_SPECIFIC_SPREAD)
        fit = round(float(np.corrcoef(own, scores)[0, 1] * agreement), 3)
        if fit < least_fit:
            return None
        return replace(
            self.levels(direction), name=scale.high, phrases=scale, origin="words", fit=fit
        )

    def _things(self, rivals: Sequence[str]) -> list[Concept]:
        """A thing is present where it beats its rivals.

        The fit is its mean probability there, with and without evening, whichever is less. It must
        be likelier than not.
        """
        told = self._captions(rivals)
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

    def _captions(self, things: Sequence[str]) -> np.ndarray:
        return self.embed([CAPTION.format(thing) for thing in things])

    def _whole(self, direction: np.ndarray) -> np.ndarray:
        return np.pad(direction, (0, self.measures.shape[1]))
