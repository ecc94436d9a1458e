"""Names a run's concepts from measures, words or labels, and adds a user's words. No training."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dvae.concepts import tuning
from dvae.concepts.checking import Check, check
from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.encode import Encoded
from dvae.concepts.matching import Candidate, named_by_candidates, named_by_labels
from dvae.concepts.names import latest
from dvae.concepts.pictures import with_typical
from dvae.concepts.stored import make_current
from dvae.concepts.words.choice import named_concepts
from dvae.concepts.words.dictionary import embedder
from dvae.concepts.words.discovery import with_words
from dvae.concepts.words.grounding import Grounding
from dvae.concepts.words.lists import Words, read_words
from dvae.concepts.words.read_back import ReadBack
from dvae.concepts.words.subject import find_subject
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.models.code import Images, take_code
from dvae.models.measures import MEASURES, measure, usable
from dvae.models.words.encoder import DEFAULT, Encoder, run_encoder
from dvae.models.words.features import describe
from dvae.models.words.merging import suitable_tokens
from dvae.networks.precision import fastest_precision
from dvae.supervision.label_table import gather_factors
from dvae.tables.items import CHECKED
from dvae.tables.read_judgements import read_without_flags

NO_ENCODER = "none"

logger = logging.getLogger(__name__)


def add_words(encoded: Encoded, given: PathLike | Words, *, passing: bool = False) -> Concepts:
    """Makes concepts of phrases or their file, in a words run. `encoded` holds its own images.

    A `passing` set is recorded for the rules that will refer to it, but the run keeps its own.
    """
    if not encoded.capabilities.takes_phrases:
        raise DvaeError(
            f"{encoded.folder}: a {encoded.config.model} run cannot look for new words. Use "
            "--model=words, or let them name its concepts with `dvae name --auto --words=FILE`."
        )
    noun = encoded.concepts.subject or "picture"
    words = given if isinstance(given, Words) else read_words(given, noun)
    grounding = Grounding(encoded.described.code, run_encoder(encoded.config).phrases)
    grounding.concepts(words)  # Embeds the phrases, which is too slow to do under the lock.

    def change(concepts: Concepts) -> Concepts:
        return replace(with_words(concepts, grounding, words), passing=passing or concepts.passing)

    return _changed(encoded, change)


def name_automatically(
    encoded: Encoded, encoder: str = DEFAULT, words: PathLike | None = None
) -> Concepts:
    """Names the unnamed concepts that a measure, or a phrase that is true of the set, follows."""
    own = read_words(words) if words else None
    rows = np.sort(
        np.random.default_rng(0).permutation(len(encoded.items.ids))[: tuning.NAMING_IMAGES]
    )
    images = encoded.images.images[rows]
    values = measure(images)
    candidates = [Candidate(*MEASURES[k][:3], "measure", values[:, k]) for k in usable(values)]
    if encoder != NO_ENCODER:
        try:
            candidates += _phrases(images, Encoder(encoder, fastest_precision()), own)
        except DvaeError as error:
            logger.warning("Naming from measures alone. %s", error)
    code = take_code(encoded.described.code, rows)
    return _changed(encoded, lambda concepts: named_by_candidates(concepts, code, candidates))


def name_from_labels(encoded: Encoded, labels: PathLike) -> Concepts:
    """Names the concepts that follow the columns of a table of a few labelled images."""
    factors, code = gather_factors(labels, encoded.items.ids), encoded.described.code

    def change(concepts: Concepts) -> Concepts:
        named = named_by_labels(concepts, code, factors)
        drawn = [with_typical(c, code) if c.typical is None else c for c in named.concepts]
        return replace(named, concepts=tuple(drawn)) if code.values.shape[1] else named

    return _changed(encoded, change)


def check_by_ratings(encoded: Encoded, concept: Concept, table: Any) -> Check:
    """Checks a name against a table of ratings of that quality, and saves the improved concept."""
    judged = read_without_flags(table, encoded.items)
    if len(judged.shown) != 1:
        raise DvaeError("--check needs ratings, not choices. Give the columns id and rating.")
    if concept.origin == CHECKED:
        logger.warning("%r was checked before. Only new images are a fair test.", concept.name)
    rows, places = np.unique(judged.shown[0], return_inverse=True)
    means = np.bincount(places, judged.outcomes) / np.bincount(places)
    found = check(concept, encoded.described.code, rows, means)

    def change(concepts: Concepts) -> Concepts:
        return concepts.with_concepts(
            [found.concept if old.id == concept.id else old for old in concepts.concepts]
        )

    _changed(encoded, change)
    return found


def _phrases(images: Images, encoder: Encoder, own: Words | None) -> list[Candidate]:
    large = encoder.resized(images)
    logger.info("Looking at %d images for words that describe them.", len(images))
    code = describe(encoder, large, suitable_tokens(encoder, large))
    grounding, concepts = Grounding(code, embedder(encoder)), []
    if not (own and own.alone):
        subject = find_subject(grounding.vectors, grounding.embed)
        concepts = named_concepts(grounding, ReadBack(grounding), subject)
    concepts += grounding.concepts(own) if own else []
    candidates = []
    for concept in concepts:
        wording, scores = concept.wording, concept.read(grounding.code).scores
        low = wording.low or wording.phrases.get("no") or f"less of {concept.name}"
        candidates.append(Candidate(concept.name, low, concept.name, "words", scores))
    return candidates


def _changed(encoded: Encoded, change: Callable[[Concepts], Concepts]) -> Concepts:
    return make_current(encoded.folder, lambda known: change(latest(known, encoded.concepts)))
