"""Non-negative matrix factorisation: parts that only add ink (equation 14)."""

import numpy as np
from scipy.optimize import nnls
from sklearn.decomposition import NMF

from dvae.models.code import Images
from dvae.models.survey.direct import DirectConfig, Linear
from dvae.models.survey.subspace import pixel_rows
from dvae.training.step import Params

Config = DirectConfig


class Nmf(Linear):
    """On a light background the parts are dark: `mean` is white, and `patterns` take from it."""

    sample_values = 1000 * 64 * 64 * 3

    def factorise(self, images: Images) -> Params:
        light = np.median(images) > 127
        ink = pixel_rows(255 - images if light else images)
        used = ink.any(0)
        count = min(self.config.latents, len(ink), used.sum())
        solver = NMF(count, init="nndsvda", random_state=self.config.seed)
        parts = np.zeros((count, ink.shape[1]))
        parts[:, used] = solver.fit(ink[:, used]).components_
        parts /= np.maximum(parts.max(1, keepdims=True), 1e-12)
        return {"mean": np.full(ink.shape[1], light), "patterns": -parts if light else parts}

    def weights(self, params: Params, images: Images) -> np.ndarray:
        """Solved exactly for each image. `NMF.transform` stops by the progress of a whole batch."""
        basis, triangle = np.linalg.qr(np.asarray(params["patterns"]).T)
        targets = (pixel_rows(images) - np.asarray(params["mean"])) @ basis
        limit = 30 * triangle.shape[1]
        return np.array([nnls(triangle, target, maxiter=limit)[0] for target in targets])


build = Nmf
