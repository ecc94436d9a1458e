"""The broad dictionary, and its vectors. Those of the default encoder ship with dvae."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dvae.concepts.words.lists import ANY, Scale, fill, sections, shipped_words
from dvae.models.words.encoder import Encoder
from dvae.runs.arrays import read_arrays, write_arrays

Embed = Callable[[Sequence[str]], np.ndarray]

CAPTION = "this is a photo of {}."  # As SigLIP's authors advise for telling classes apart.
VECTORS_FILE = Path(__file__).with_name("vocabulary") / "vectors.npz"
VECTORS_VERSION = 1
NO_FILE = "none"  # The heading of the nouns that have no file of their own.


class Dictionary(NamedTuple):
    """Words for any subject.

    Attributes:
        things: Visible things, under the broad word for their kind.
        scales: By topic. `{}` stands for the subject's noun.
        nouns: What one image of a set may be called, under the file with more words for it.
    """

    things: dict[str, list[str]]
    scales: dict[str, list[Scale]]
    nouns: dict[str, list[str]]

    def phrases(self) -> list[str]:
        """Every text to embed that does not depend on a set's subject."""
        things = [
            *self.all_things(),
            *(fill("a {}", n) for own in self.nouns.values() for n in own),
        ]
        scales = [scale for own in self.scales.values() for scale in own]
        for file in ("scenes", *(file for file in self.nouns if file != NO_FILE)):
            words = shipped_words(file, ANY)
            things += [thing for rivals in words.groups.values() for thing in rivals]
            scales += words.scales
        ends = [fill(end, ANY) for scale in scales for end in scale]
        return list(dict.fromkeys([*map(CAPTION.format, things), *ends]))

    def all_things(self) -> list[str]:
        """Each broad word, and then its things."""
        return [thing for kind, own in self.things.items() for thing in (kind, *own)]


@functools.cache
def dictionary() -> Dictionary:
    scales = {
        topic: [Scale(*entry.split(" | ")) for entry in entries]
        for topic, entries in sections("scales").items()
    }
    return Dictionary(sections("things"), scales, sections("nouns"))


def embedder(encoder: Encoder) -> Embed:
    """Gives unit vectors of phrases. The encoder is asked only for those that are not shipped."""
    stored = read_arrays(VECTORS_FILE, VECTORS_VERSION)
    if stored is None or stored["encoder"].tobytes() != encoder.digest:
        return encoder.phrases
    known = dict(
        zip(stored["phrases"].tobytes().decode().split("\n"), stored["vectors"], strict=True)
    )

    def embed(phrases: Sequence[str]) -> np.ndarray:
        if missing := [phrase for phrase in phrases if phrase not in known]:
            known.update(zip(missing, encoder.phrases(missing), strict=True))
        return np.array([known[phrase] for phrase in phrases], np.float32)

    return embed


def write_vectors(encoder: Encoder, path: Path = VECTORS_FILE) -> int:
    """Embeds the dictionary, saves it in half precision, and returns the number of phrases."""
    phrases = dictionary().phrases()
    arrays = {
        "encoder": np.frombuffer(encoder.digest, np.uint8),
        "phrases": np.frombuffer("\n".join(phrases).encode(), np.uint8),
        "vectors": encoder.phrases(phrases).astype(np.float16),
    }
    write_arrays(path, VECTORS_VERSION, arrays)
    return len(phrases)
