"""Which model `explain` uses for a set of images, and why."""

import logging
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from dvae.concepts.taught import run_fidelity
from dvae.concepts.tuning import TEACHER_IMAGES
from dvae.data.glance import count_pictures, sample_pictures
from dvae.data.image_set import Preparation
from dvae.data.load import is_built_in, load_images
from dvae.models.measures import measure
from dvae.runs.config import FILE_NAME
from dvae.supervision.teacher import WORDS

# Training costs about as much as embedding another 1,000 images, so from here on a taught VAE
# takes well under half the time (docs/results/photographs.md).
_ENOUGH_FOR_A_VAE = 5000
_GLANCE, _GLANCED = Preparation(64, fit="pad"), 200
_TRIAL = "taught-on-trial"

logger = logging.getLogger(__name__)


class ModelChoice(NamedTuple):
    """`options` are those of `train`, beside the model."""

    model: str
    reason: str
    options: dict[str, Any]


def suitable_model(
    source: str, *, wants_words: bool = False, encoder: str | None = None
) -> ModelChoice:
    """Only the generated drawings get concepts without names."""
    embedding = {"encoder": encoder} if encoder else {}
    if wants_words:
        return ModelChoice("words", "it can look for the phrases of --words", embedding)
    if is_built_in(source):
        reason = "these are drawings that vary in a few ways, which a VAE can find"
        return ModelChoice("gmm_full", reason, embedding)
    # Where there is no image, loading them says what there is instead.
    count = count_pictures(source) or len(load_images(source, _GLANCE).ids)
    if count < _ENOUGH_FOR_A_VAE:
        why = "are few enough for a pretrained encoder to describe them all in words"
    elif not _are_plain(source, count):
        why = "are too varied to train a VAE on, and a pretrained encoder can describe them"
    elif _embeds_quickly():
        why = "are quickly described in words on this accelerator"
    else:
        reason = (
            f"{count:,} images on a plain background are slow to embed and suit a VAE. Words will "
            f"teach it from {TEACHER_IMAGES:,} of them, which saves embedding the other "
            f"{count - TEACHER_IMAGES:,}. To embed them all, give --model=words"
        )
        return ModelChoice("gmm_full", reason, {"teacher": encoder or WORDS})
    return ModelChoice("words", f"{count:,} images {why}", embedding)


def passes_trial(folder: Path, training: dict[str, Any], *, named: bool) -> bool:
    """If the plan is a taught VAE, trains it, and says whether it follows its teacher well.

    Such a VAE is tried in a subfolder of one that the user has `named`, which is then still free
    for the words model. A trial that was stopped goes on.
    """
    if "teacher" not in training:
        return True

    from dvae.api.train import train  # Imports JAX.

    trial = folder / _TRIAL if named else folder
    concepts = train(trial, follow_images=True, **training).concepts
    assert concepts is not None, "only the other hosts of a cluster have none"
    fidelity = run_fidelity(trial, concepts.weights)
    good = fidelity is None or not fidelity.is_poor
    if not good:
        logger.warning("The VAE follows its teacher poorly, so all the images will be embedded.")
    if named:
        # The config goes last, since it is what makes the folder a run.
        for path in sorted(trial.glob("[!.]*") if good else (), key=lambda p: p.name == FILE_NAME):
            path.replace(folder / path.name)
        shutil.rmtree(trial)
    return good


def _are_plain(source: str, count: int) -> bool:
    sample = sample_pictures(source, max(1, count // _GLANCED), _GLANCE)
    return sum(measure(image[None])[0, -1] > 0.8 for image in sample) > 0.9 * len(sample)


def _embeds_quickly() -> bool:
    import jax

    return jax.default_backend() != "cpu"
