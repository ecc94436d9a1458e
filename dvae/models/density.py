"""A trained VAE as a density: samples, and bounds that depend on no image but their own."""

import contextlib
import zlib
from typing import Any, cast

import jax
import numpy as np

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.elbo import Estimate, active_units
from dvae.elbo.likelihoods import MIN_SCALE
from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.models.batching import in_batches
from dvae.models.code import Images
from dvae.models.trained import TrainedModel
from dvae.models.vae import Vae
from dvae.runs.metrics import read_metrics
from dvae.training.compilation import compilation_cache

FORMAT_VERSION = 1
FILE_NAME = "variance.json"
_FITTED_ON = 512


def checksums(images: Images) -> np.ndarray:
    return np.array([zlib.crc32(image.tobytes()) for image in images], np.uint32)


def estimate(trained: TrainedModel, images: Images, samples: int, seed: int) -> Estimate:
    """Each image's bounds. Its noise comes from the seed and its pixels, not from its place."""
    return _estimate(trained, images, samples, seed, pixel_variance(trained) or 1.0)


def latent_usage(trained: TrainedModel, images: Images) -> dict[str, Any]:
    """`latent_kl` has each latent's mean KL in nats, and `active_units` the active latents.

    Both are None for a user's own distribution, which has no closed form here.
    """
    vae, params = _vae(trained)
    try:
        with compilation_cache():
            kls, means = in_batches(lambda batch: vae.usage(params, batch), images)
    except NotImplementedError:
        return {"latent_kl": None, "active_units": None}
    return {
        "latent_kl": kls.mean(0, dtype=float).tolist(),
        "active_units": np.flatnonzero(active_units(means)).tolist(),
    }


def sample(trained: TrainedModel, count: int, seed: int) -> np.ndarray:
    """The mean image, from about 0 to 1, of each of `count` codes from the prior."""
    vae, params = _vae(trained)
    return in_batches(
        lambda places: vae.decode(params, vae.sample(params, _keys(seed, places))), np.arange(count)
    )


def pixel_variance(trained: TrainedModel, images: Images | None = None) -> float | None:
    """The variance of the `gaussian` or `correlated` likelihood, or None for the others.

    It is fitted once to the training `images` and stored. A run without one gets it when scored.
    """
    if not _vae(trained)[0].pixel_model.fits_variance:
        return None
    path = trained.folder / FILE_NAME
    stored = read_versioned_json(path, FORMAT_VERSION) if path.exists() else {}
    if isinstance(stored.get(trained.weights), float) and stored[trained.weights] > 0:
        return stored[trained.weights]
    images = training_images(trained) if images is None else images
    if images is None:
        raise DvaeError(
            f"{trained.folder}: has no stored variance, and its images are no longer in "
            f"{trained.config.data}. Run `train` once with this --workdir and their new --data."
        )
    rows = np.random.RandomState(0).permutation(len(images))[:_FITTED_ON]
    # At this variance, the distortion is π times the squared error.
    distortion = _estimate(trained, images[rows], 1, 0, 1 / (2 * np.pi)).distortion
    variance = max(float(np.mean(distortion)) / np.pi / images[0].size, MIN_SCALE**2)
    with contextlib.suppress(DvaeError):  # On a disk that cannot be written, it is fitted again.
        write_json(path, {**stored, "format_version": FORMAT_VERSION, trained.weights: variance})
    return variance


def training_images(trained: TrainedModel) -> Images | None:
    """None if they have gone or changed."""
    try:
        images = load_images(trained.config.data, Preparation(**trained.config.preparation))
    except DvaeError:
        return None
    return images.images if images.fingerprint == trained.config.data_fingerprint else None


def caveats(trained: TrainedModel) -> list[str]:
    """Where the run's training loss, or its likelihood, is not what it seems."""
    vae, _ = _vae(trained)
    own = {"step", "seconds", "gradient_norm", "loss", "reconstruction", "beta"}
    logged = [name for row in read_metrics(trained.folder)[-1:] for name in row]
    extra = [name for name in logged if name not in own and not name.startswith("kl")]
    reasons = [vae.space.caveat] if vae.space.caveat else []
    if vae.config.beta != 1:
        reasons.append(f"it weighs the KL by β={vae.config.beta:g}")
    reasons += [f"it adds the term {name}" for name in extra]
    notes = []
    if reasons:
        notes.append(f"The training loss is not the negated ELBO: {'; '.join(reasons)}.")
    if vae.config.likelihood == "bernoulli":
        notes.append("The Bernoulli likelihood is normalised only for black and white pixels.")
    return notes


def _estimate(
    trained: TrainedModel, images: Images, samples: int, seed: int, variance: float
) -> Estimate:
    vae, params = _vae(trained)

    def batch(images: Images) -> Estimate:
        return vae.estimate(params, images, _keys(seed, checksums(images)), samples, variance)

    with compilation_cache():
        return in_batches(batch, images)


def _keys(seed: int, numbers: np.ndarray) -> jax.Array:
    return jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(seed), numbers)


def _vae(trained: TrainedModel) -> tuple[Vae, Any]:
    if not trained.is_vae:
        raise DvaeError(
            f"{trained.folder}: only VAEs give samples and likelihoods, and this run is "
            f"{trained.config.model}. Train one such as --model=gmm_full."
        )
    return cast(Vae, trained.model), trained.params
