"""Traversals and loss curves. Only generated chairs are ever pictured."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from dvae.concepts.encode import Encoded, encode
from dvae.concepts.pictures import traversal
from dvae.present.figures import save_figure
from dvae.runs.metrics import read_metrics
from dvae.sweeps.job import Job
from experiments.studies.thesis.plan import FACTORS

_SHOWN = "chairs:count=8,seed=2"
_TERMS = {"loss": "total", "kl": "β·KL", "reconstruction": "reconstruction"}


def draw_traversals(path: Path, jobs: Mapping[str, Job]) -> None:
    """One row a run, and one panel a factor: the classes of its best concept, for one chair."""
    figure = Figure(figsize=(11, 0.4 + 0.52 * len(jobs)), layout="constrained")
    rows = figure.subplots(len(jobs), len(FACTORS), squeeze=False)
    for panels, (label, job) in zip(rows, jobs.items(), strict=True):
        encoded = encode(job.folder, _SHOWN, allow_empty=True)
        concepts = {concept.id: concept for concept in encoded.concepts.concepts}
        for axes, factor in zip(panels, FACTORS, strict=True):
            _blank(axes)
            concept = concepts.get((job.result() or {})["scores"]["factors"][factor]["concept"])
            if concept is not None:
                pictures = traversal(encoded.trained, encoded.code, concept, [0])[0]
                _show(axes, np.concatenate(list(pictures), axis=1))
                side, inferred = len(pictures[0]), encoded.classes(concept)[0]
                axes.add_patch(
                    Rectangle((side * inferred, 0), side - 1, side - 1, fill=False, color="red")
                )
        panels[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
    for axes, factor in zip(rows[0], FACTORS, strict=True):
        axes.set_title(factor.replace("_", " "), fontsize=10)
    save_figure(figure, path, 100)


def draw_reconstructions(path: Path, job: Job) -> None:
    encoded: Encoded = encode(job.folder, _SHOWN, allow_empty=True)
    drawn = encoded.trained.decode(encoded.code.values)
    figure = Figure(figsize=(6, 1.6), layout="constrained")
    axes = figure.subplots()
    _blank(axes)
    _show(
        axes,
        np.concatenate([np.concatenate(list(row), 1) for row in (encoded.images.images, drawn)]),
    )
    save_figure(figure, path, 100)


def draw_curves(path: Path, jobs: Mapping[str, Job]) -> None:
    columns = 3
    count = -(-len(jobs) // columns)
    figure = Figure(figsize=(10, 2.1 * count), layout="constrained")
    panels = figure.subplots(count, columns, squeeze=False, sharex=True).ravel()
    for axes, (label, job) in zip(panels, jobs.items(), strict=False):
        rows = read_metrics(job.folder)
        for term, name in _TERMS.items():
            values = [row[term] * (row["beta"] if term == "kl" else 1) for row in rows]
            axes.plot([row["step"] for row in rows], values, label=name, linewidth=1.2)
        axes.set_title(label, fontsize=10)
    for axes in panels[len(jobs) :]:
        axes.set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("step", fontsize=10)
    figure.supylabel("nats an image", fontsize=10)
    save_figure(figure, path, 100)


def _blank(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[], frame_on=False)


def _show(axes: Axes, image: np.ndarray) -> None:
    axes.imshow(image[..., 0] if image.shape[-1] == 1 else image, "gray", vmin=0, vmax=255)
