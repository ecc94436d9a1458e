"""Factor analysis: Gaussian factors as in PCA, but each pixel has its own noise (2.1.1.1)."""

import numpy as np
from sklearn.decomposition import FactorAnalysis

from dvae.elbo.likelihoods import MIN_SCALE
from dvae.models.code import Images
from dvae.models.survey.direct import DirectConfig, Linear
from dvae.models.survey.subspace import fit_subspace, pixel_rows
from dvae.training.step import Params

Config = DirectConfig

_ITERATIONS = 20


class Factors(Linear):
    sample_values = 1000 * 64 * 64 * 3

    def factorise(self, images: Images) -> Params:
        pixels, seed = pixel_rows(images), self.config.seed
        mean, varies = pixels.mean(0), np.ptp(pixels, axis=0) > 0
        # Without a floor on the noise, a pixel that seldom changes would capture a factor.
        noisy = pixels[:, varies]
        noisy += MIN_SCALE * np.random.default_rng(seed).standard_normal(noisy.shape, np.float32)
        count = len(fit_subspace(images, self.config.latents, seed, whiten=False)["axes"])
        fitted = FactorAnalysis(count, max_iter=_ITERATIONS, random_state=seed).fit(noisy)
        scaled = fitted.components_ / fitted.noise_variance_
        patterns, filters = np.zeros((2, count, len(mean)))
        patterns[:, varies] = fitted.components_
        # The posterior mean, as `fitted.transform` gives it.
        filters[:, varies] = np.linalg.solve(np.eye(count) + scaled @ fitted.components_.T, scaled)
        return {"mean": mean, "patterns": patterns, "filters": filters}


build = Factors
