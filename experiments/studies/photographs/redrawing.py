"""Does another encoder see the change in an image that a taught VAE has redrawn?"""

from collections.abc import Iterator, Sequence

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.pictures import redraw
from dvae.concepts.words.dictionary import CAPTION
from dvae.evaluation.catalogue import common_classes
from dvae.models.words.encoder import Encoder
from dvae.networks.precision import fastest_precision
from dvae.present.markdown import spread
from experiments.studies.photographs.catalogues import FACTORS, TAUGHT, Catalogue

READER = "google/siglip-base-patch16-224"
HEADER = (
    *("redrawn in another", "read as that", "real images are", "ratio"),
    *("the other attribute is read as before", "in a plain reconstruction"),
)
_IMAGES_A_CLASS = 10


def redrawing_rows(catalogue: Catalogue, seeds: Sequence[int]) -> Iterator[list[str]]:
    reader = Encoder(READER, fastest_precision())
    found = [dict(_shares(catalogue, reader, seed)) for seed in seeds]
    for name in FACTORS:
        yield [name, *(spread(own, 2) for own in np.transpose([f[name] for f in found]).tolist())]


def _shares(catalogue: Catalogue, reader: Encoder, seed: int) -> Iterator[tuple[str, list[float]]]:
    """Every common class counts, even one for which the run has no word."""
    encoded, random = catalogue.run(TAUGHT, seed), np.random.default_rng(seed)
    factors, code, images = (
        catalogue.factors(encoded),
        encoded.described.code,
        encoded.images.images,
    )
    common = {name: np.array(common_classes(labels)) for name, labels in factors.items()}
    nouns = {"type": "{}", "colour": f"a {{}} {encoded.concepts.subject}"}
    captions = {
        name: reader.phrases(
            [CAPTION.format(nouns[name].format(factors[name].names[k])) for k in own]
        )
        for name, own in common.items()
    }

    def read(pictures: np.ndarray, name: str) -> np.ndarray:
        return common[name][(reader.images(pictures) @ captions[name].T).argmax(1)]

    for name, other in (FACTORS, FACTORS[::-1]):
        shares = []
        for wanted in common[name]:
            has = factors[name].classes == wanted
            concept, value = closest_class(encoded, has)
            lacking = np.flatnonzero(~has & (encoded.classes(concept) != value))
            rows = random.choice(lacking, _IMAGES_A_CLASS, replace=False)
            real = images[random.choice(np.flatnonzero(has), _IMAGES_A_CLASS, replace=False)]
            drawn = redraw(encoded.trained, code, rows.tolist(), {concept: value})
            before, plain = read(images[rows], other), encoded.trained.decode(code.values[rows])
            hits = (
                *(read(pictures, name) == wanted for pictures in (drawn, real)),
                *(read(pictures, other) == before for pictures in (drawn, plain)),
            )
            shares.append([np.mean(own) for own in hits])
        redrawn, usual, stays, at_best = np.mean(shares, axis=0).tolist()
        yield name, [redrawn, usual, redrawn / usual, stays, at_best]


def closest_class(encoded: Encoded, has: np.ndarray) -> tuple[Concept, int]:
    """The concept whose last class correlates most with a label, and that class."""

    def correlation(concept: Concept) -> float:
        last = encoded.classes(concept) == len(concept.shares) - 1
        return float(np.corrcoef(last, has)[0, 1]) if last.std() else -1.0

    concept = max(encoded.concepts.shown, key=correlation)
    return concept, len(concept.shares) - 1
