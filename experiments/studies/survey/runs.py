"""The study's runs, each in a folder of its own, so that the same command resumes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dvae.api.train import train
from dvae.concepts.encode import Encoded, encode
from dvae.models.survey.subspace import to_pixels

SIZE = 32


@dataclass(frozen=True)
class Runs:
    folder: Path
    seeds: int

    def of(self, model: str, data: str, shown: str | None = None, **options: Any) -> list[Encoded]:
        """One run for each seed, trained on `data`, with its view of `shown`."""
        views = []
        for seed in range(self.seeds):
            folder = self.folder / f"{data.partition(':')[0]}-{model}-seed{seed}"
            train(folder, model=model, data=data, seed=seed, image_size=SIZE, **options)
            views.append(encode(folder, shown, allow_empty=True))
        return views


def components(run: Encoded) -> np.ndarray:
    """What a linear model of grey images adds to a picture, as [latent, member, row, column]."""
    params, model = run.trained.params, run.trained.config.model
    if model == "isa":
        points = np.moveaxis(params["weights"]["filters"], 0, -1)
        pixels = to_pixels(params["subspace"], points) - params["subspace"]["mean"]
    elif model == "cvq":
        pixels = params["views"] @ params["subspace"]["axes"]
        pixels -= pixels.mean(1, keepdims=True)  # A constant can sit in any pool.
    else:
        pixels = params[{"pca": "components", "mcvq": "views"}.get(model, "patterns")]
    return np.reshape(np.asarray(pixels), (len(pixels), -1, SIZE, SIZE))
