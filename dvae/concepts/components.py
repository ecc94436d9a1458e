"""Concepts for an encoder that has no latents: the independent components of its features."""

import warnings

import numpy as np
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning

from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.errors import DvaeError
from dvae.models.code import Code


def independent_components(code: Code, count: int, categories: int, seed: int) -> list[Concept]:
    space = Space(code)
    if not space.points.any():
        raise DvaeError("The images all have the same features. Check what --data holds.")
    pca = PCA(min(count, *space.points.shape), svd_solver="covariance_eigh").fit(space.points)
    real = pca.explained_variance_ratio_ > 1e-6
    whiten = pca.components_[real].T / np.sqrt(pca.explained_variance_[real])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Gaussian directions never settle.
        ica = FastICA(whiten=False, max_iter=500, random_state=seed).fit(space.points @ whiten)
    directions = ica.components_ @ whiten.T
    return [measured_concept(code, space.k_means(w, categories)) for w in directions]
