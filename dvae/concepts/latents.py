"""One concept for each latent that says anything: by its own classes, or else by k-means."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.concepts import tuning
from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.errors import DvaeError
from dvae.models.code import Code, own_classes
from dvae.supervision.stored import Named

_CONSTANT = 1e-5  # A latent with a smaller spread differs only by rounding.


def descriptive_latents(
    code: Code,
    by_variance: bool = False,
    categories: int = 2,
    counts: np.ndarray | None = None,
    factors: Sequence[Named] = (),
) -> tuple[float, list[Concept]]:
    """The bar, and the latents that clear it with two classes or more, most informative first.

    Args:
        code: Of the training images.
        by_variance: Judges by the posterior's variance, as the thesis does, not by information.
        categories: How many classes a latent gets, if it has none of its own.
        counts: The latents' own numbers of classes, if they differ.
        factors: The names of the first latents, which need not clear the bar.
    """
    own, space = own_classes(code), Space(code, rescale=False)
    concepts = [
        measured_concept(code, None, latent, 0 if counts is None else counts[latent])
        if latent < own
        else _clustered(code, space, latent, categories)
        for latent in range(code.values.shape[1])
    ]
    nats = np.array([concept.information for concept in concepts])
    if not by_variance:
        best = nats[len(factors) :].max(initial=0)
        threshold = round(max(tuning.MIN_INFORMATION, tuning.MIN_INFORMATION_SHARE * best), 4)
        passed = nats > threshold
    elif code.variances is None:
        raise DvaeError("This model's latents have no variance. Use --select=information.")
    else:
        threshold = tuning.MAX_POSTERIOR_VARIANCE
        passed = code.variances.mean(0) < threshold
    for latent, (name, values) in enumerate(factors):
        concepts[latent] = replace(concepts[latent], name=name, values=values, origin="labels")
    kept = [c for c in concepts if c.name or (passed[c.latent] and max(c.shares) < 1)]
    return float(threshold), sorted(kept, key=lambda concept: -concept.information)


def _clustered(code: Code, space: Space, latent: int, categories: int) -> Concept:
    """A wide latent is cut along the leading principal axis of its own features."""
    block, direction = space.features_of_latent(latent), np.zeros(len(space.mean))
    variances, axes = np.linalg.eigh(space.points[:, block].T @ space.points[:, block])
    if variances[-1] > _CONSTANT**2 * len(space.points):
        direction[block] = axes[:, -1] * np.sign(axes[np.abs(axes[:, -1]).argmax(), -1])
    return measured_concept(code, space.k_means(direction, categories), latent)
