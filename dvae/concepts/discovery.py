"""Finds a checkpoint's concepts: first without labels, and then from any that the run has."""

from dataclasses import replace

import numpy as np

from dvae.concepts import pictures
from dvae.concepts.components import independent_components
from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.cuts import Space
from dvae.concepts.latents import descriptive_latents
from dvae.concepts.probes import probe, saying_something_else
from dvae.concepts.twins import merge_twins
from dvae.concepts.views import constrained_concepts
from dvae.concepts.words.discovery import word_concepts
from dvae.models.code import Code, Images, take_code
from dvae.models.interface import Supervised
from dvae.models.migration import has_stored_readout, unwrapped
from dvae.models.trained import TrainedModel
from dvae.models.vae import Vae
from dvae.models.words.model import WordsModel

_SAMPLE = 16_384
_PIXELS = 2048 * 64 * 64 * 3
_LEAST_VISIBLE = 0.002  # The share of the drawings' variance under which a change is not seen.


def default_selection(trained: TrainedModel) -> str:
    """The survey's models are there to be compared, so each of their latents stands alone."""
    return "merged" if isinstance(unwrapped(trained.model), Vae) else "information"


def discover(trained: TrainedModel, code: Code, images: Images, selection: str) -> Concepts:
    """The concepts of a checkpoint, from the code of all its training images."""
    config, supervision = trained.model.config, trained.supervision
    rows = np.random.default_rng(config.seed).permutation(len(images))[:_SAMPLE]
    sample, threshold, subject = take_code(code, rows), 0.0, ""
    categories = getattr(config, "categories", 2)
    # Such a model's first latents are the named factors.
    leads = isinstance(unwrapped(trained.model), Supervised) or has_stored_readout(trained.model)
    if isinstance(trained.model, WordsModel):
        subject, found = word_concepts(sample, trained.model.encoder.phrases)
    elif sample.values.shape[1]:
        threshold, found = descriptive_latents(
            sample,
            selection == "variance",
            categories,
            trained.class_counts(),
            supervision.named * leads,
        )
    else:
        found = independent_components(sample, config.latents, categories, config.seed)
    named = [concept for concept in found if concept.origin == "labels"]
    found = [concept for concept in found if concept.origin != "labels"]
    if selection == "merged" and sample.values.shape[1]:
        found = merge_twins(sample, images[rows[: max(2, _PIXELS // images[0].size)]], found)
    if supervision and not leads:
        named = _supervised(trained, code, Space(sample), categories)
        names = {concept.name for concept in named} - {""}
        found = [c for c in saying_something_else(found, named, sample) if c.name not in names]
    if trained.can_decode:
        named, found = ([pictures.with_typical(c, sample) for c in own] for own in (named, found))
        found = [
            concept
            for concept in found
            if (concept.cut is None and selection != "merged")
            or pictures.visible_share(trained, sample, concept) > _LEAST_VISIBLE
        ]
    empty = Concepts(trained.step, trained.weights, selection, threshold, (), subject)
    return empty.with_concepts([*named, *found], sample.values.shape[1])


def _supervised(trained: TrainedModel, code: Code, space: Space, categories: int) -> list[Concept]:
    constraints = trained.supervision.constraints
    if constraints is None:
        return [probe(factor, code, space) for factor in trained.supervision.factors]
    concepts = constrained_concepts(constraints, code, space, categories)
    for k, name in enumerate(constraints.names):
        concepts[k] = replace(concepts[k], name=name, origin="labels")
    return concepts
