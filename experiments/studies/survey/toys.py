"""Figures 2.2, 2.4, 2.6 and 2.7 of the survey. Each function draws seed 0, and measures all."""

from pathlib import Path

import numpy as np

from dvae.data.toys import grids
from experiments.studies.survey.panels import draw_panels, signed
from experiments.studies.survey.runs import SIZE, Runs, components

Measures = dict[str, list[float]]

_ALIKE = 0.8  # The correlation from which a view counts as a shape.
_RECTANGLE_MODELS = {
    "pca": ("PCA", 4),
    "ica": ("ICA", 4),
    "nmf": ("NMF", 6),
    "mcvq": ("MCVQ, a row each", 2),
}
_PATCH_MODELS = {
    "pca": ("PCA", 64),
    "ica": ("ICA", 64),
    "isa": ("ISA, two pools of four a row", 16),
}


def rectangles(runs: Runs, path: Path) -> Measures:
    panels, measures = {}, {}
    for model, (title, latents) in _RECTANGLE_MODELS.items():
        seen = runs.of(model, "rectangles", latents=latents)
        found = [components(run) for run in seen]
        panels["Images"] = _tiles(seen[0].images.images[:6] / 255, 2)
        panels[title] = _tiles(signed(found[0]), 2)
        measures[f"`{model}`"] = [float(one_sidedness(each).mean()) for each in found]
    draw_panels(path, panels)
    return measures


def shapes(runs: Runs, path: Path) -> Measures:
    seen = runs.of("cvq", "shapes", latents=3, categories=16)
    found = [components(run) for run in seen]
    panels = {"Images": _tiles(seen[0].images.images[:16] / 255, 4)}
    for latent, (pool, likeness) in enumerate(zip(found[0], _likeness(found[0]), strict=True)):
        panels[f"Quantiser {latent}"] = _tiles(signed(pool[np.argsort(likeness.argmax(1))]), 4)
    draw_panels(path, panels)
    counts = [places_found(views) for views in found]
    return {name: [count[name] for count in counts] for name in counts[0]}


def patches(runs: Runs, path: Path) -> Measures:
    panels, measures = {}, {}
    for model, (title, latents) in _PATCH_MODELS.items():
        seen = runs.of(model, "patches", "patches:count=1", latents=latents, colour="grey")
        found = [components(run) for run in seen]
        panels[title] = _tiles(signed(found[0]), 8)
        measures[f"`{model}`"] = [float(np.median(extent(each))) for each in found]
    draw_panels(path, panels)
    return measures


def one_sidedness(pictures: np.ndarray) -> np.ndarray:
    """The share of each picture's energy that is in its stronger half, left or right."""
    energy = np.square(pictures).sum(-2)
    left = energy[..., : energy.shape[-1] // 2].sum(-1) / energy.sum(-1)
    return np.maximum(left, 1 - left)


def extent(pictures: np.ndarray) -> np.ndarray:
    """The least share of each picture's pixels that holds 90% of its variance."""
    pixels = pictures.reshape(*pictures.shape[:-2], -1)
    energy = np.sort(np.square(pixels - pixels.mean(-1, keepdims=True)))[..., ::-1].cumsum(-1)
    return (1 + np.sum(energy < 0.9 * energy[..., -1:], axis=-1)) / energy.shape[-1]


def places_found(views: np.ndarray) -> dict[str, int]:
    """For each shape, the most of its 16 places that any one pool has a view of."""
    found = (_likeness(views).max(1) > _ALIKE).reshape(len(views), 3, 16).sum(-1).max(0)
    return dict(zip(grids.shapes().views, found.tolist(), strict=True))


def _likeness(views: np.ndarray) -> np.ndarray:
    """[pool, view, placed shape]: correlations, once each is taken from the mean of its kind."""
    pools = grids.shapes().views.values()
    stamps = np.array([[grids.enlarged(cells, SIZE) for cells in pool.values()] for pool in pools])
    rows = [(x - x.mean(1, keepdims=True)).reshape(-1, SIZE**2) for x in (views, stamps)]
    return np.corrcoef(*rows)[: len(rows[0]), len(rows[0]) :].reshape(*views.shape[:2], -1)


def _tiles(pictures: np.ndarray, rows: int) -> np.ndarray:
    return pictures.reshape(rows, -1, SIZE, SIZE)
