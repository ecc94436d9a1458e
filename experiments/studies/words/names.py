"""Are the names in the rules true? It draws sheets to look at, and asks a second encoder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.matching import concordance
from dvae.models.words.encoder import Encoder
from dvae.networks.precision import fastest_precision
from experiments.studies.words.taste import Row, Sets

SECOND = "google/siglip-base-patch16-224"
_EACH_END, _SIDE, _ROWS, _AGREES = 6, 104, 12, 0.8


def ends(encoded: Encoded, concept: Concept) -> np.ndarray:
    """Random images of the lowest class, and then of the highest."""
    classes, random = encoded.classes(concept), np.random.default_rng(0)
    sides = (np.flatnonzero(classes == end) for end in (classes.min(), classes.max()))
    return np.concatenate([np.resize(random.permutation(side), _EACH_END) for side in sides])


def checked_names(sets: Sets) -> Iterator[Row]:
    """For each set: the conditions used, those without a name, and the second encoder's view."""
    second = Encoder(SECOND, fastest_precision())
    for name, columns in sets.used.items():
        encoded = sets.run(name)
        used = [concept for concept in encoded.concepts.concepts if concept.column in columns]
        named = [concept for concept in used if concept.origin != "description"]
        for start in range(0, len(named), _ROWS):
            _draw(sets.folder / f"{name}-{start // _ROWS}.png", encoded, named[start:][:_ROWS])
        worded = [concept for concept in named if concept.origin == "words"]
        vectors = [second.images(encoded.images.images[ends(encoded, c)]) for c in worded]
        agreed = 0
        for concept, own in zip(worded, vectors, strict=True):
            high, *low = second.phrases([concept.name, *filter(None, concept.phrases[:1])])
            scores = own @ (high - sum(low))
            agreed += concordance(np.repeat([0, 1], _EACH_END), scores) >= _AGREES
        yield [
            f"`{name}`",
            str(len(used)),
            str(len(used) - len(named)),
            f"{agreed} of {len(worded)}",
        ]


def _draw(path: Path, encoded: Encoded, concepts: list[Concept]) -> None:
    sheet = Image.new("RGB", (_SIDE * (2 * _EACH_END) + 24, (_SIDE + 22) * len(concepts)), "white")
    for place, concept in enumerate(concepts):
        top, (low, high) = place * (_SIDE + 22), concept.phrases or ("absent", concept.name)
        for text, left in ((low, 0), (high, _SIDE * _EACH_END + 24)):
            ImageDraw.Draw(sheet).text((left, top), text, "black", font_size=17)
        for k, item in enumerate(ends(encoded, concept)):
            picture = Image.fromarray(encoded.images.images[item]).resize((_SIDE, _SIDE))
            sheet.paste(picture, (k * _SIDE + 24 * (k >= _EACH_END), top + 21))
    sheet.save(path)
