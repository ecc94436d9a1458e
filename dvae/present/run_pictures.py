"""What the report shows of a run. Only a model that can draw is opened, which imports JAX."""

from collections.abc import Collection
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from dvae.concepts import pictures
from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.taught import run_fidelity
from dvae.present.curves import Curve, curves
from dvae.present.drawings import Drawings, Latent
from dvae.present.tiles import SMALL, Gallery, Row, Tile, share_text
from dvae.runs.metrics import read_metrics
from dvae.supervision.stored import read_supervision
from dvae.tables.items import CHECKED

_EXAMPLES = 5
_MOST_CONCEPTS = 24
_MOST_CLASSES = 12
_ORIGINS = {
    "words": "Named by a phrase",
    "measure": "Named by a measure of the pixels",
    "description": "No name fits, so it is described by what lies at its ends",
    "suggested": "Named by a phrase that is held in reserve",
    "checked": "Checked against people's ratings",
    "labels": "Named from labels",
    "user": "Named by a person",
}


class ConceptCard(NamedTuple):
    """`redrawn` is empty unless the concept can be read back from the drawings."""

    id: str
    column: str
    title: str
    origin: str
    in_rules: bool
    real: list[Row]
    redrawn: list[Row]


class RunView(NamedTuple):
    """`others` are the titles of the concepts that have no card.

    `fidelity` says how closely a taught VAE follows its teacher.
    """

    summary: str
    draws: bool
    concepts: list[ConceptCard]
    others: list[str]
    reconstructions: list[tuple[Tile, Tile]]
    latents: list[Latent]
    fidelity: str
    curves: list[Curve]
    settings: dict[str, str]


def run_view(encoded: Encoded, in_rules: Collection[str], gallery: Gallery) -> RunView:
    """The concepts that the rules mention come first."""
    shown = [concept for concept in encoded.concepts.concepts if not concept.hidden]
    ordered = sorted(shown, key=lambda concept: concept.column not in in_rules)
    config, step, draws = encoded.config, encoded.concepts.step, encoded.can_draw
    data = PurePath(config.data).name  # The page gets shared; the folders above do not matter.
    settings = {
        "model": config.model,
        "data": data,
        "image": "×".join(map(str, config.image_shape)),
        **{
            k: f"{v} (chosen by dvae)" if k in config.chosen else PurePath(str(v)).name
            for k, v in config.options.items()
            if v is not None
        },
        "checkpoint": f"step {step:,}",
        "fingerprint": encoded.fingerprint,
    }
    how = "from" if encoded.capabilities.pretrained else "trained on"
    source = f"{how} {config.image_count:,} images ({data})"
    drawings = Drawings(encoded) if draws else None
    followed = run_fidelity(encoded.folder, encoded.concepts.weights)
    return RunView(
        summary=f"{read_supervision(encoded.folder).describe()} by {config.model}, {source}",
        draws=draws,
        concepts=[
            ConceptCard(
                c.id,
                c.column,
                c.title,
                _origin(c),
                c.column in in_rules,
                _real(encoded, c, gallery),
                drawings.redrawn(c, _values(c)) if drawings else [],
            )
            for c in ordered[:_MOST_CONCEPTS]
        ],
        others=[concept.title for concept in ordered[_MOST_CONCEPTS:]],
        reconstructions=drawings.reconstructions() if drawings else [],
        latents=drawings.latents() if drawings else [],
        fidelity=str(followed or ""),
        curves=curves([row for row in read_metrics(encoded.folder) if row["step"] <= step]),
        settings=settings,
    )


def _origin(concept: Concept) -> str:
    said = _ORIGINS.get(concept.wording.origin, "It has no name yet, so judge it by its pictures")
    if concept.fit is not None:
        said += f", with a fit of {concept.fit:.2f} out of 1"
    unchecked = concept.wording.origin not in ("", CHECKED)
    return f"{said}. People have not checked it" if unchecked else said


def _values(concept: Concept) -> dict[int, str]:
    """The classes to show, each with its words."""
    count, wording = len(concept.shares), concept.wording
    if concept.kind == "levels":
        return {count - 1: wording.high, 0: wording.low or "less of it"}
    values = np.unique(np.linspace(0, count - 1, _MOST_CLASSES).round().astype(int))[::-1].tolist()
    return {k: wording.phrases.get(concept.cells[k]) or concept.cells[k] for k in values}


def _real(encoded: Encoded, concept: Concept, gallery: Gallery) -> list[Row]:
    reading, ids, rows = encoded.read(concept), encoded.described.ids, []
    for value, label in _values(concept).items():
        tiles = [gallery.tile(ids[i], SMALL) for i in pictures.examples(reading, value, _EXAMPLES)]
        rows.append(Row(label, f"{share_text(concept.shares[value])} of the images", tiles))
    return rows
