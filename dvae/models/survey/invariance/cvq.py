"""The cooperative vector quantiser: an image is the sum of one view from each pool (2.2.2).

EM from a random start mixes the causes up. So the pools start one by one, as k-means of what is
still unexplained, and each is then started afresh a few times, given the others.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from sklearn.cluster import KMeans

from dvae.models.code import Code, Images
from dvae.models.survey.direct import Direct
from dvae.models.survey.quantisers import QuantiserConfig, choice_code, choice_levels, one_hot
from dvae.models.survey.subspace import Points, fit_subspace, project, to_pixels
from dvae.training.step import Params

Config = QuantiserConfig
Views = Float[np.ndarray, "latent view coordinate"]
Choices = Int[np.ndarray, "image latent"]

_COMPONENTS = 64
_BEAM = 8
_ITERATIONS, _FRESH_STARTS = 8, 12
_RIDGE = 1e-2  # A constant can move from one pool to another, so the views are not unique.
_MIN_VARIANCE = 1e-3


class _Solution(NamedTuple):
    error: float
    views: Views
    choices: Choices


def best_choices(views: Views, points: Points) -> Choices:
    """The views whose sum is nearest each point, by a beam search over the pools in turn."""
    count, rows = views.shape[1], np.arange(len(points))[:, None]
    cost, paths = np.zeros((len(points), 1), np.float32), np.zeros((len(points), 1, 0), np.intp)
    for latent, pool in enumerate(views):
        longer = cost[..., None] + (np.square(pool).sum(1) - 2 * points @ pool.T)[:, None]
        for earlier in range(latent):
            longer += (2 * views[earlier] @ pool.T)[paths[..., earlier]]
        longer = longer.reshape(len(points), -1)
        kept = np.argpartition(longer, min(_BEAM, longer.shape[1]) - 1, axis=1)[:, :_BEAM]
        cost = longer[rows, kept]
        paths = np.concatenate([paths[rows, kept // count], kept[..., None] % count], axis=-1)
    return paths[rows[:, 0], cost.argmin(1)]


def _chosen(views: Views, choices: Choices) -> Float[np.ndarray, "image latent coordinate"]:
    return views[np.arange(len(views)), choices]


class Cvq(Direct):
    def learn(self, images: Images) -> Params:
        config, random = self.config, np.random.RandomState(self.config.seed)
        subspace = fit_subspace(images, _COMPONENTS, config.seed, whiten=False)
        points = project(subspace, images)
        left, choices = points.copy(), np.zeros((len(points), config.latents), np.intp)
        for latent in range(config.latents):
            clusters = self._clusters(left, random, starts=3)
            choices[:, latent] = clusters.labels_
            left -= clusters.cluster_centers_[clusters.labels_]
        best = self._refined(points, choices)
        for latent in np.arange(_FRESH_STARTS) % config.latents:
            others = np.delete(_chosen(best.views, best.choices), latent, axis=1).sum(1)
            choices = best.choices.copy()
            choices[:, latent] = self._clusters(points - others, random, starts=1).labels_
            best = min(best, self._refined(points, choices), key=lambda found: found.error)
        variance = np.float32(max(best.error, _MIN_VARIANCE))
        return {"subspace": subspace, "views": best.views, "variance": variance}

    def encode(self, params: Params, images: Images) -> Code:
        """Each pool's probabilities are given the other pools' choices."""
        views, points = np.asarray(params["views"]), project(params["subspace"], images)
        chosen = _chosen(views, best_choices(views, points))
        targets = (points - chosen.sum(1))[:, None] + chosen
        errors = np.square(views).sum(-1) - 2 * np.einsum("nlc,lvc->nlv", targets, views)
        return choice_code(errors, float(params["variance"]))

    def decode(self, params: Params, values: Any) -> Any:
        points = np.tensordot(values, np.asarray(params["views"]), 2)
        return to_pixels(params["subspace"], points).reshape(-1, *self.shape)

    def levels(self) -> np.ndarray:
        return choice_levels(self.config)

    def _clusters(self, points: Points, random: np.random.RandomState, starts: int) -> KMeans:
        count = min(self.config.categories, len(points))
        return KMeans(count, n_init=starts, random_state=random).fit(points)

    def _refined(self, points: Points, choices: Choices) -> _Solution:
        """Hard EM: least squares for all the views together, then the best choices."""
        for _ in range(_ITERATIONS):
            design = one_hot(choices, self.config.categories).reshape(len(points), -1)
            gram = design.T @ design + _RIDGE * np.eye(design.shape[1])
            views = np.linalg.solve(gram, design.T @ points).astype(np.float32)
            views = views.reshape(self.config.latents, self.config.categories, -1)
            before, choices = choices, best_choices(views, points)
            if np.array_equal(before, choices):
                break
        error = np.square(points - _chosen(views, choices).sum(1)).mean()
        return _Solution(float(error), views, choices)


build = Cvq
