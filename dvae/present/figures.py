"""How the sweeps and the studies save their plots."""

from pathlib import Path

from matplotlib.figure import Figure

from dvae.files import atomic_writer


def save_figure(figure: Figure, path: Path, dpi: int = 110) -> None:
    with atomic_writer(path) as stream:
        figure.savefig(stream, format="png", dpi=dpi, pil_kwargs={"optimize": True})
