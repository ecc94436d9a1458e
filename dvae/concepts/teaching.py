"""Asks the words model about a sample of a run's images, so that it can teach a VAE."""

import dataclasses
import itertools
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from dvae.concepts import tuning
from dvae.concepts.concept import Concept
from dvae.concepts.words.dictionary import embedder
from dvae.concepts.words.discovery import word_concepts
from dvae.data.decoding import decode_chunks
from dvae.data.image_set import ImageSet
from dvae.data.load import is_built_in, open_source
from dvae.errors import DvaeError
from dvae.models.code import Code, Images, features_of
from dvae.models.request import Request
from dvae.models.words.encoder import DEFAULT, Encoder
from dvae.models.words.features import describe, vectors_and_measures
from dvae.models.words.merging import suitable_tokens
from dvae.networks.precision import fastest_precision
from dvae.supervision.stored import Supervision
from dvae.supervision.teacher import NO_TEACHER, WORDS, TeacherScores, read_teacher
from dvae.tables.items import SUGGESTED
from dvae.training import hosts

_KEPT_FIELDS = ("name", "values", "phrases", "origin", "fit", "shares")

logger = logging.getLogger(__name__)


def with_teacher(
    supervision: Supervision, run: Path | None, request: Request, images: ImageSet
) -> Supervision:
    """Adds the teacher's scores if the request has a teacher. An existing `run` has its own."""
    teacher = request.options.get("teacher", NO_TEACHER)
    if teacher == NO_TEACHER:
        return supervision
    if supervision and request.options["steer"]:
        raise DvaeError(
            "--teacher and your own answers cannot both steer a run. Add --steer=0 to read the "
            "answers off the taught VAE, or leave out one of them."
        )

    def scores() -> dict[str, Any]:
        kept = read_teacher(run) if run else None
        return (kept or ask_teacher(teacher, request.data, images)).to_json()

    shared = TeacherScores.from_json(hosts.from_leader(scores))
    return dataclasses.replace(supervision, teacher=shared)


def teacher_encoder(teacher: str) -> Encoder:
    """The SigLIP that a value of `--teacher` stands for."""
    if teacher != WORDS and "/" not in teacher and not os.path.isdir(teacher):
        raise DvaeError(
            f"--teacher={teacher} is not known. Use words, or a SigLIP's folder or its name on "
            "the hub."
        )
    return Encoder(DEFAULT if teacher == WORDS else teacher, fastest_precision())


def ask_teacher(teacher: str, source: str, images: ImageSet) -> TeacherScores:
    """Embeds a sample of the images, and finds the concepts that a words run would.

    The sample is the same for every seed and model, so that a sweep's runs share its vectors.
    """
    if len(images.ids) < tuning.FEWEST_TEACHER_IMAGES:
        raise DvaeError(
            f"{source}: {len(images.ids)} images are too few to teach a VAE and test it. Give "
            f"{tuning.FEWEST_TEACHER_IMAGES} or more, or use --model=words."
        )
    encoder = teacher_encoder(teacher)
    drawn = np.random.default_rng(0).permutation(len(images.ids))[: tuning.TEACHER_IMAGES]
    rows = np.sort(drawn)
    logger.info("The teacher looks at %d of the %d images.", len(rows), len(images.ids))
    sample = _as_it_sees_them(encoder, source, images, rows)
    code = describe(encoder, sample, suitable_tokens(encoder, sample))
    subject, concepts = word_concepts(code, embedder(encoder))
    classes = [concept.read(code).classes for concept in concepts]
    return TeacherScores(
        rows,
        held_out=np.isin(rows, drawn[: round(tuning.HELD_OUT_SHARE * len(rows))]),
        targets=_targets(code, concepts),
        classes=np.array(classes, np.int16).reshape(len(concepts), len(rows)).T,
        concepts=[{name: getattr(c, name) for name in _KEPT_FIELDS} for c in concepts],
        subject=subject,
    )


def _as_it_sees_them(encoder: Encoder, source: str, images: ImageSet, rows: np.ndarray) -> Images:
    """Prepared from their files as in a words run, which can then reuse their vectors.

    A VAE that sees no colour must not be taught any, so its teacher gets the VAE's own images.
    """
    if is_built_in(source) or images.images.shape[-1] == 1:
        return encoder.resized(images.images[rows])
    places = {images.ids[row]: place for place, row in enumerate(rows.tolist())}
    opened, preparation = open_source(source)[1], encoder.preparation
    sample = dataclasses.replace(
        opened, entries=lambda: (entry for entry in opened.entries() if entry.name in places)
    )
    pixels = np.empty((len(rows), *preparation.shape, 3), np.uint8)
    for outcome in itertools.chain.from_iterable(decode_chunks(sample, 0, preparation)):
        if outcome.pixels is not None and outcome.name in places:
            pixels[places.pop(outcome.name)] = outcome.pixels
    for place in places.values():  # Its file can no longer be read.
        pixels[place] = encoder.resized(images.images[rows[place]][None])[0]
    return pixels


def _targets(code: Code, concepts: list[Concept]) -> np.ndarray:
    """Each concept's score or a thing's probability, and then the leading principal components."""
    readings = [(concept.kind, concept.read(code)) for concept in concepts]
    scores = [own.probabilities[:, 1] if k == "presence" else own.scores for k, own in readings]
    vectors = vectors_and_measures(features_of(code))[0]
    components = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)[0]
    targets = np.column_stack([*scores, components[:, : tuning.TEACHER_COMPONENTS]])
    targets = (targets - targets.mean(0)) / np.maximum(targets.std(0), 1e-9)
    reserve = [k for k, concept in enumerate(concepts) if concept.origin == SUGGESTED]
    targets[:, reserve] *= tuning.RESERVE_SCALE
    return targets.astype(np.float32)
