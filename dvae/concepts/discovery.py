"""Finds the descriptive latents, without labels, and writes them as an item table."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from dvae.concepts.names import last_named
from dvae.concepts.stored import Concept, Concepts, make_current, read_concepts
from dvae.errors import DvaeError
from dvae.models.interface import Code, Images
from dvae.models.spectrum import sample_images
from dvae.models.trained import TrainedModel
from dvae.runs.options import check_choice
from dvae.supervision.stored import Named
from dvae.tables.items import ItemTable

SELECTIONS = ("information", "variance")
# Idle latents leak a little, so a concept must also have a share of the best one's information.
_MIN_NATS, _MIN_SHARE = 0.05, 0.25
_MAX_VARIANCE = 0.9  # Of the prior's.
_SAMPLE_IMAGES = 4096


def information(probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
    """I(x; y_i) = H(mean φ_i) - mean H(φ_i), from [image, latent, category]."""
    clean = np.clip(probabilities.astype(np.float64), 0, 1)
    return np.maximum(entr(clean.mean(0)).sum(-1) - entr(clean).sum(-1).mean(0), 0)


def descriptive_latents(
    code: Code, selection: str, counts: np.ndarray | None = None, factors: Sequence[Named] = ()
) -> tuple[float, tuple[Concept, ...]]:
    """The bar, and the latents that clear it with two classes or more, most informative first.

    The first latents are those of `factors`, and need not clear it. `counts` are the latents'
    numbers of classes, if they differ.
    """
    check_choice("select", selection, SELECTIONS)
    nats = information(code.probabilities)
    if selection == "information":
        threshold = round(
            max(_MIN_NATS, _MIN_SHARE * float(nats[len(factors) :].max(initial=0))), 4
        )
        passed = nats > threshold
    elif code.variances is None:
        raise DvaeError("This model's latents have no variance. Use --select=information.")
    else:
        threshold = _MAX_VARIANCE
        passed = code.variances.mean(0) < threshold
    concepts = []
    for latent in np.argsort(-nats, kind="stable").tolist():
        count = code.probabilities.shape[-1] if counts is None else counts[latent]
        shares = np.bincount(code.classes[:, latent], minlength=count) / len(code.classes)
        rounded = round(float(nats[latent]), 4), tuple(shares.round(4).tolist())
        concept = Concept(f"c{latent:02}", latent, *rounded)
        if latent < len(factors):
            factor = factors[latent]
            concepts.append(replace(concept, name=factor.name, values=factor.values))
        elif passed[latent] and shares.max() < 1:
            concepts.append(concept)
    return threshold, tuple(concepts)


def discover(trained: TrainedModel, images: Images, selection: str = "information") -> Concepts:
    """The concepts of a checkpoint, judged on its training images."""
    code = trained.encode(sample_images(images, _SAMPLE_IMAGES * images[0].size))
    found = descriptive_latents(code, selection, trained.class_counts(), trained.supervision.named)
    return Concepts(trained.step, trained.weights, selection, *found)


def current_concepts(
    trained: TrainedModel, images: Callable[[], Images], selection: str | None = None
) -> Concepts:
    """The run's concepts for these weights, under their latest names. New ones are recorded."""
    known = read_concepts(trained.folder)
    selection = selection or (known[-1].selection if known else "information")
    fitting = [c for c in known if (c.weights, c.selection) == (trained.weights, selection)]
    concepts = fitting[-1] if fitting else discover(trained, images(), selection)
    if known[-1:] == [concepts]:
        return concepts
    return make_current(trained.folder, lambda latest: last_named(latest, concepts))


def item_table(ids: Sequence[str], code: Code, concepts: Concepts, source: str) -> ItemTable:
    """One column for each concept that is not hidden."""
    shown = sorted((c for c in concepts.concepts if not c.hidden), key=lambda c: c.latent)
    columns = {
        c.column: tuple(np.array(c.cells, dtype=object)[code.classes[:, c.latent]]) for c in shown
    }
    return ItemTable(tuple(ids), columns, source)
