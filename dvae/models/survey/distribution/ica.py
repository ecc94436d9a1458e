"""Independent components by FastICA: the least Gaussian directions (2.1.2.1)."""

import numpy as np
from jaxtyping import Float
from sklearn.decomposition import FastICA

from dvae.models.code import Images
from dvae.models.survey.direct import DirectConfig, Linear
from dvae.models.survey.subspace import Points, fit_subspace, project
from dvae.training.step import Params

Config = DirectConfig

_STARTS = 4
_GAUSSIAN_LOG_COSH = 0.374567  # E ln cosh z for a standard normal z.


def independent_rotation(white: Points, seed: int) -> Float[np.ndarray, "source coordinate"]:
    """The orthogonal matrix that unmixes whitened points: the best of several starts."""

    def negentropy(rotation: np.ndarray) -> float:
        sources = white @ rotation.T
        log_cosh = np.logaddexp(sources, -sources) - np.log(2)
        return float(np.square(log_cosh.mean(0) - _GAUSSIAN_LOG_COSH).sum())

    random = np.random.RandomState(seed)
    solver = FastICA(whiten=False, random_state=random)
    return max((solver.fit(white).components_ for _ in range(_STARTS)), key=negentropy)


class Ica(Linear):
    def factorise(self, images: Images) -> Params:
        subspace = fit_subspace(images, self.config.latents, self.config.seed, whiten=True)
        rotation = independent_rotation(project(subspace, images), self.config.seed)
        return {
            "mean": subspace["mean"],
            "patterns": (rotation * subspace["scales"]) @ subspace["axes"],
            "filters": (rotation / subspace["scales"]) @ subspace["axes"],
        }


build = Ica
