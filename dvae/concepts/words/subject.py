"""What a set of images is of, and which of the dictionary's words may be said of it."""

from typing import NamedTuple

import numpy as np

from dvae.concepts.words.dictionary import CAPTION, NO_FILE, Embed, dictionary
from dvae.concepts.words.lists import Scale, Words, fill, shipped_words

_MOST = 0.6  # The share of the images that a subject must cover.
_NEAR = 5  # A noun is near an image if it is among its best so many.

# Pictures of people get only words for what is plainly seen. No word for a colour, a condition or
# an animal is ever tried on them.
_PEOPLE = "portraits"
_KINDS_FOR_PEOPLE = ("a face", "hair", "clothing", "an accessory", "jewellery", "a photograph")
_TOPICS = {
    _PEOPLE: ("light", "layout", "expression"),
    # What is drawn or laid out has no material, condition or setting of its own.
    "art": ("pattern", "colour", "light", "layout", "mood", "style"),
    "graphics": ("colour", "layout", "style"),
    "screens": ("colour", "layout", "style"),
    # A scene has no one shape, material or expression.
    "scenes": ("colour", "light", "layout", "mood", "condition", "style", "setting"),
}
# These go only to the reserve. Among mixed images, a word for a surface mostly tells one kind of
# thing from another. In art, a word for a shape may mean the canvas or what is on it.
_UNUSUAL_TOPICS = {"scenes": ("surface", "pattern"), "art": ("shape",)}


class Subject(NamedTuple):
    """The noun for one of the images, and the vocabulary's file for it, if there is one."""

    noun: str
    file: str

    @property
    def phrase(self) -> str:
        """Such as "a shoe". It is true of all the images, so it cannot tell them apart."""
        return fill("a {}", self.noun)

    @property
    def is_people(self) -> bool:
        return self.file == _PEOPLE

    def words(self) -> Words:
        """Those that were written for this subject."""
        return Words() if self.file == NO_FILE else shipped_words(self.file, self.noun)

    def scales(self) -> dict[Scale, tuple[float, bool]]:
        """The dictionary's scales that suit it: how narrow each is, and whether it is usual.

        Narrowness, from 0 to 1, is its place in its topic, where the broad words come first.
        """
        topics, unusual = dictionary().scales, _UNUSUAL_TOPICS.get(self.file, ())
        return {
            scale: (k / len(topics[topic]), topic not in unusual)
            for topic in (*_TOPICS.get(self.file, topics), *unusual)
            for k, scale in enumerate(topics[topic])
        }

    def things(self) -> dict[str, list[str]]:
        """The dictionary's things that may be said of it, by kind."""
        kinds = dictionary().things
        return {kind: kinds[kind] for kind in (_KINDS_FOR_PEOPLE if self.is_people else kinds)}


MIXED = Subject("scene", "scenes")


def find_subject(vectors: np.ndarray, embed: Embed) -> Subject:
    """The noun that is best for most images, or else the first noun of the file that is.

    Failing those, it is a noun that is near most images. Otherwise they have no one subject.
    """
    nouns = dictionary().nouns
    known = [Subject(noun, file) for file, own in nouns.items() for noun in own]
    similar = vectors @ embed([CAPTION.format(subject.phrase) for subject in known]).T
    best = np.argsort(-similar, axis=1)[:, :_NEAR]
    wins, near = (
        np.bincount(places.ravel(), minlength=len(known)) / len(vectors)
        for places in (best[:, 0], best)
    )
    if wins.max() >= _MOST:
        return known[wins.argmax()]
    for file, own in nouns.items():
        if file != NO_FILE and wins[[subject.file == file for subject in known]].sum() >= _MOST:
            return Subject(own[0], file)
    if near.max() >= _MOST:
        return known[np.where(near >= _MOST, similar.mean(0), -np.inf).argmax()]
    return MIXED
