"""Reads a concept back: which of the dictionary's words best account for the images at one end?

A word's account is the cosine between its vector and the mean of those images, after each has been
centred: the images on their set, and the word on words of its own sort. Accuracy cannot tell a true
name from a stand-in, but a stand-in is beaten by the words for what the images really show.
"""

from collections.abc import Sequence

import numpy as np

from dvae.concepts.words import tuning
from dvae.concepts.words.dictionary import dictionary
from dvae.concepts.words.grounding import Grounding
from dvae.concepts.words.lists import ANY, fill


def centred(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors of words, without what they have in common."""
    return unit(vectors - vectors.mean(0))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


class ReadBack:
    """The dictionary, as it bears on one set of images. `rows` always picks some of them.

    Attributes:
        captions: [thing, width], the vectors of its things.
        usual_spread: How much the images vary along the median scale, which is not about them.
    """

    def __init__(self, grounding: Grounding) -> None:
        self._grounding, self._things = grounding, dictionary().all_things()
        self.captions = grounding.captions(self._things)
        scales = [scale for own in dictionary().scales.values() for scale in own]
        phrases = [fill(end, ANY) for scale in scales for end in scale]
        ends = grounding.embed(phrases)
        self._words = np.vstack([centred(self.captions), centred(np.unique(ends, axis=0))])
        spreads = (grounding.centred @ unit(ends[1::2] - ends[::2]).T).std(0)
        self.usual_spread = float(np.median(spreads))
        ridge = tuning.WHITENING_RIDGE * np.eye(self._words.shape[1])
        self._whitening = np.linalg.inv(self._words.T @ self._words + ridge)

    def specificity(self, direction: np.ndarray, scores: np.ndarray) -> float:
        """How well the scores follow what sets a direction apart from the dictionary's other words.

        "Speckled" shares much with the words for animals, so it finds animals among scenes.
        Whitened by the covariance of all the words, it keeps only its own part, which does not.
        """
        own = self._grounding.centred @ (self._whitening @ direction)
        return float(np.corrcoef(own, scores)[0, 1]) if own.std() else 0.0

    def share_seen(self, phrase: np.ndarray, peers: np.ndarray, rows: np.ndarray) -> float:
        """The share of these images for which a phrase is among the nearest few of its peers."""
        images = self._grounding.evened[rows]
        nearer = images @ peers.T > (images @ phrase)[:, None] + 1e-6
        return float(np.mean(nearer.mean(1) < tuning.SEEN_SHARE))

    def share_of_best(self, word: np.ndarray, rows: np.ndarray) -> float:
        """A centred word's account of these images, as a share of the best in the dictionary."""
        mean = self._grounding.centred[rows].mean(0)
        return float(word @ mean / max((self._words @ mean).max(), 1e-9))

    def share_nearer(self, phrase: np.ndarray, peers: np.ndarray, rows: np.ndarray) -> float:
        """The share of its peers that are nearer than a phrase to these images, with no centring.

        Some rocks are more like leather than others, but none is near "a leather rock".
        """
        mean = self._grounding.vectors[rows].mean(0)
        return float(np.mean(peers @ mean > phrase @ mean + 1e-6))

    def likenesses(self, rows: np.ndarray, others: np.ndarray, allowed: Sequence[str]) -> list[str]:
        """The `allowed` things, by how much more often they are seen in `rows` than in `others`.

        A thing is seen in an image if it is among the few that are nearest to it.
        """
        places = np.flatnonzero(np.isin(self._things, allowed))

        def seen(which: np.ndarray) -> np.ndarray:
            similar = self._grounding.vectors[which] @ self.captions[places].T
            nearest = np.argsort(-similar, axis=1)[:, : tuning.SEEN_AMONG]
            return np.bincount(nearest.ravel(), minlength=len(places)) / len(which)

        accounts = self._words[places] @ self._grounding.centred[rows].mean(0)
        order = np.lexsort((-accounts, seen(others) - seen(rows)))
        return [self._things[place] for place in places[order]]
