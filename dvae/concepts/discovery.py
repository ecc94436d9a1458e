"""Finds a checkpoint's concepts: first without labels, and then from any that the run has."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning

from dvae.concepts import pictures, tuning
from dvae.concepts.concept import Concept, Concepts, measured_concept
from dvae.concepts.cuts import Space
from dvae.concepts.latents import descriptive_latents
from dvae.concepts.probes import is_copy, probe
from dvae.concepts.scales import in_levels
from dvae.concepts.taught import taught_concepts
from dvae.concepts.twins import merge_twins
from dvae.concepts.views import constrained_concepts
from dvae.concepts.words.dictionary import embedder
from dvae.concepts.words.discovery import word_concepts
from dvae.errors import DvaeError
from dvae.models.code import Code, Images, take_code
from dvae.models.table import capabilities
from dvae.models.trained import TrainedModel
from dvae.models.words.encoder import run_encoder
from dvae.supervision.teacher import FILE_NAME as TEACHER_FILE
from dvae.supervision.teacher import NO_TEACHER, TeacherScores


def default_selection(trained: TrainedModel) -> str:
    """The survey's models are there to be compared, so each of their latents stands alone."""
    if not trained.is_vae:
        return "information"
    if trained.model.config.teacher != NO_TEACHER:
        return "taught"
    return "scales" if trained.model.config.network == "conv" else "merged"


def discover(trained: TrainedModel, code: Code, images: Images, selection: str) -> Concepts:
    """The concepts of a checkpoint, from the code of all its training images."""
    config, supervision = trained.model.config, trained.supervision
    rows = np.random.default_rng(config.seed).permutation(len(images))[: tuning.DISCOVERY_IMAGES]
    sample = take_code(code, rows)
    latent_count, categories = code.values.shape[1], getattr(config, "categories", 2)

    threshold, subject = 0.0, ""
    if selection == "taught":
        teacher = _teacher(trained)
        subject, found = teacher.subject, taught_concepts(code, teacher)
    elif capabilities(trained.config.model).takes_phrases:
        subject, found = word_concepts(sample, embedder(run_encoder(trained.config)))
    elif latent_count:
        factors = supervision.named if trained.names_first_latents else ()
        threshold, found = descriptive_latents(
            sample, selection == "variance", categories, trained.class_counts(), factors
        )
    else:
        found = independent_components(sample, config.latents, categories, config.seed)
    named = [concept for concept in found if concept.origin == "labels"]
    found = [concept for concept in found if concept.origin != "labels"]

    if selection == "merged" and latent_count:
        compared = max(2, tuning.TWIN_PIXEL_VALUES // images[0].size)
        found = merge_twins(sample, images[rows[:compared]], found)
    if selection == "scales" and latent_count:
        found = in_levels(sample, found)
    if supervision and not trained.names_first_latents:
        named = _supervised(trained, code, Space(sample), categories)
        names = {concept.name for concept in named if concept.name}
        found = [c for c in found if c.name not in names and not is_copy(c, named, sample)]
    if trained.can_decode:
        named = [pictures.with_typical(concept, sample) for concept in named]
        found = [pictures.with_typical(concept, sample) for concept in found]
        found = [c for c in found if c.name or _is_visible(trained, sample, c, selection)]
    empty = Concepts(trained.step, trained.weights, selection, threshold, (), subject)
    return empty.with_concepts([*named, *found], latent_count)


def _teacher(trained: TrainedModel) -> TeacherScores:
    if trained.supervision.teacher is None:
        raise DvaeError(
            f"{trained.folder}: it has no {TEACHER_FILE}. Run `train` again if the run had a "
            "--teacher, and otherwise use another --select."
        )
    return trained.supervision.teacher


def independent_components(code: Code, count: int, categories: int, seed: int) -> list[Concept]:
    """Concepts for an encoder without latents: FastICA on its whitened principal components."""
    space = Space(code)
    if not space.points.any():
        raise DvaeError("The images all have the same features. Check what --data holds.")
    pca = PCA(min(count, *space.points.shape), svd_solver="covariance_eigh").fit(space.points)
    varies = pca.explained_variance_ratio_ > 1e-6
    whiten = pca.components_[varies].T / np.sqrt(pca.explained_variance_[varies])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Gaussian directions never settle.
        ica = FastICA(whiten=False, max_iter=500, random_state=seed).fit(space.points @ whiten)
    directions = ica.components_ @ whiten.T
    return [measured_concept(code, space.k_means(w, categories)) for w in directions]


def _supervised(trained: TrainedModel, code: Code, space: Space, categories: int) -> list[Concept]:
    constraints = trained.supervision.constraints
    if constraints is None:
        return [probe(factor, code, space) for factor in trained.supervision.factors]
    concepts = constrained_concepts(constraints, code, space, categories)
    for k, name in enumerate(constraints.names):
        concepts[k] = replace(concepts[k], name=name, origin="labels")
    return concepts


def _is_visible(trained: TrainedModel, code: Code, concept: Concept, selection: str) -> bool:
    """Whether its traversal changes the picture. A latent's own class is tested only in merging."""
    if concept.cut is None and selection != "merged":
        return True
    return pictures.visible_share(trained, code, concept) > tuning.MIN_VISIBLE_SHARE
