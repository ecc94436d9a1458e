"""A trained model for a notebook: its weights, codes, samples and likelihoods."""

import numbers
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dvae.data.image_set import Preparation
from dvae.data.in_memory import as_pixels, as_source
from dvae.data.load import load_images
from dvae.elbo import Estimate
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.models import density
from dvae.models.code import Code, Images
from dvae.models.table import import_own
from dvae.models.trained import TrainedModel, open_model
from dvae.training.step import Params

SAMPLES, SCORED = 64, 512


@dataclass(frozen=True, repr=False)
class LoadedModel:
    """A run's model. `images` are a path, an array or a list, and are prepared as in training."""

    trained: TrainedModel

    def __repr__(self) -> str:
        config, step = self.trained.config, self.trained.step
        return f"<{config.model} at step {step:,}, for images of {tuple(config.image_shape)}>"

    @property
    def params(self) -> Params:
        """The weights, as a tree of JAX arrays."""
        return self.trained.params

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.trained.config.options)

    @property
    def variance(self) -> float | None:
        """The stored variance of the `gaussian` likelihood, or None for the others."""
        return density.pixel_variance(self.trained)

    def encode(self, images: Any) -> Code:
        """Each image's `values` [image, latent, width], `classes` and `probabilities`."""
        return self.trained.encode(self._prepared(images))

    def decode(self, values: Any) -> Images:
        """The mean image of each code, as uint8. A width of 1 may be left out."""
        blank = np.zeros((1, *self.trained.config.image_shape), np.uint8)
        shape = self.trained.encode(blank).values.shape[1:]
        given = np.asarray(values.values if isinstance(values, Code) else values)
        fits = given.shape[1:] == shape or (*given.shape[1:], 1) == shape
        if not (fits and given.size and given.dtype.kind in "fiu" and np.isfinite(given).all()):
            raise DvaeError(
                f"The codes given have the shape {given.shape}. Give finite numbers of the shape "
                f"(images, {shape[0]}, {shape[1]}), such as `encode(images).values`."
            )
        return self.trained.decode(given.astype(np.float32).reshape(-1, *shape))

    def traverse(self, images: Any, concepts: Sequence[str] | str = ()) -> dict[str, np.ndarray]:
        """For each concept, the images redrawn in each of its classes: [image, class, ...]."""
        return self.trained.traverse(self._prepared(images), concepts)

    def sample(self, count: int = 16, *, seed: int = 0) -> Images:
        """The mean images of `count` codes from the prior, as uint8."""
        pictures = density.sample(self.trained, _whole("count", count, 1), _whole("seed", seed, 0))
        return np.rint(255 * np.clip(pictures, 0, 1)).astype(np.uint8)

    def elbo(self, images: Any, *, samples: int = SAMPLES, seed: int = 0) -> Estimate:
        """Each image's `elbo`, `rate`, `distortion` and `log_likelihood`, in nats.

        They are those of the run's prior, posterior and decoder, whatever loss it was trained on.
        """
        samples, seed = _whole("samples", samples, 1), _whole("seed", seed, 0)
        return density.estimate(self.trained, self._prepared(images), samples, seed)

    def log_likelihood(self, images: Any, *, samples: int = SAMPLES, seed: int = 0) -> np.ndarray:
        """Each image's importance-weighted bound on ln p(x). More `samples` make it tighter."""
        return np.asarray(self.elbo(images, samples=samples, seed=seed).log_likelihood)

    def score(self, images: Any = None, *, samples: int = SAMPLES, seed: int = 0) -> dict[str, Any]:
        """The means of `elbo`'s terms over up to 512 images, as `dvae evaluate` reports them.

        Training images are left out. If there are no others, `held_out` is false.
        """
        pixels = self._prepared(self.trained.config.data if images is None else images)
        rows = np.random.default_rng(_whole("seed", seed, 0)).permutation(len(pixels))
        known = density.training_images(self.trained)
        new = rows
        if known is not None:
            new = rows[~np.isin(density.checksums(pixels), density.checksums(known))[rows]]
        rows = (new if len(new) else rows)[:SCORED]
        terms = density.estimate(self.trained, pixels[rows], _whole("samples", samples, 1), seed)
        return {
            **{name: float(np.mean(term, dtype=float)) for name, term in terms._asdict().items()},
            "standard_error": float(np.std(terms.log_likelihood) / np.sqrt(len(rows))),
            **density.latent_usage(self.trained, pixels[rows]),
            "images": len(rows),
            "samples": samples,
            "held_out": None if known is None else bool(len(new)),
            "notes": density.caveats(self.trained),
        }

    def _prepared(self, images: Any) -> Images:
        config = self.trained.config
        if hasattr(images, "__array__"):
            plain = getattr(images, "dtype", None) == np.uint8 and images.size and images.max() > 1
            images = np.asarray(images) if plain else as_pixels(images)
            if list(images.shape[1:]) == config.image_shape:
                return images
        return load_images(as_source(images), Preparation(**config.preparation)).images


def load(workdir: PathLike, *, model: str | None = None, network: str | None = None) -> LoadedModel:
    """Opens the newest checkpoint of a run.

    Args:
        workdir: The run folder.
        model: The module of the run's own model, unless you have imported it. Code that only the
            run folder names is never imported.
        network: The same for its own network.

    Example:
        >>> vae = load("runs/demo")  # doctest: +SKIP
        >>> vae.decode(vae.encode("photos/").values).shape  # doctest: +SKIP
        (100, 64, 64, 3)
    """
    import_own({"model": model, "network": network})
    return LoadedModel(open_model(Path(workdir).expanduser()))


def describe_score(score: dict[str, Any]) -> str:
    """What `LoadedModel.score` gave, as a few lines of text."""
    which = {True: "held-out images", False: "training images", None: "images"}[score["held_out"]]
    lines = [
        f"Nats an image, on {score['images']:,} {which} with {score['samples']:,} samples each:",
        f"  Log-likelihood {score['log_likelihood']:12,.1f} ± {score['standard_error']:.1f}",
        f"  ELBO           {score['elbo']:12,.1f}",
        f"  Rate           {score['rate']:12,.1f}",
        f"  Distortion     {score['distortion']:12,.1f}",
    ]
    if score["latent_kl"]:
        each = " ".join(f"{kl:.2f}" for kl in score["latent_kl"])
        lines += textwrap.wrap(f"KL of each latent: {each}", 100, subsequent_indent="  ")
        lines.append(f"Active units: {len(score['active_units'])} of {len(score['latent_kl'])}.")
    if score["held_out"] is False:
        lines.append("For held-out figures, give --data other images than the run's own.")
    return "\n".join(lines + score["notes"])


def _whole(name: str, value: Any, low: int) -> int:
    high = 2**31 - 1 if name == "seed" else 100_000
    if not (isinstance(value, numbers.Integral) and low <= int(value) <= high):
        raise DvaeError(f"{name} is {value!r}. Give a whole number from {low} to {high:,}.")
    return int(value)
