"""Figures made of titled grids of small grey pictures."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from dvae.present.figures import save_figure

_GAP = 3


def signed(components: np.ndarray) -> np.ndarray:
    """Each picture at full contrast, with zero as mid-grey."""
    largest = np.abs(components).max((-2, -1), keepdims=True)
    return 0.5 + 0.5 * components / np.maximum(largest, 1e-12)


def draw_panels(path: Path, panels: Mapping[str, np.ndarray], width: float = 10) -> None:
    """Side by side at one scale. A panel is [row, column, y, x], from 0 for black to 1."""
    sheets = [_sheet(tiles) for tiles in panels.values()]
    widths, height = [sheet.shape[1] for sheet in sheets], max(map(len, sheets))
    figure = Figure(figsize=(width, 0.3 + width * height / sum(widths)), layout="constrained")
    row = figure.subplots(1, len(sheets), width_ratios=widths, squeeze=False)[0]
    greys = colormaps["gray"].with_extremes(bad="lightsteelblue")
    for axes, title, sheet in zip(row, panels, sheets, strict=True):
        axes.imshow(sheet, greys, vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[], frame_on=False, anchor="N")
        axes.set_title(title, fontsize=10)
    save_figure(figure, path, 100)


def _sheet(tiles: np.ndarray) -> np.ndarray:
    framed = np.pad(tiles, [(0, 0), (0, 0), (_GAP, 0), (_GAP, 0)], constant_values=np.nan)
    return np.pad(np.block([list(row) for row in framed]), (0, _GAP), constant_values=np.nan)
