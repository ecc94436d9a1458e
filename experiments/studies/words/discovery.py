"""Which way of finding concepts in an encoder's features serves best, where no word covers them?"""

from collections.abc import Callable, Iterator, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, FastICA

import dvae
from dvae.concepts.cuts import Space
from dvae.concepts.words.grounding import LEVELS
from dvae.elbo.distributions import Normal
from dvae.elbo.likelihoods import fitted_variance, gaussian_log_likelihood
from dvae.elbo.mixture import Mixture, full_elbo, mixture_prior
from dvae.elbo.terms import Noise
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import agreement, choose
from dvae.models.code import only_features
from dvae.models.words.features import vectors_and_measures
from experiments.studies.words.taste import Row, Sets, decided_pairs, mean_ratings, row, split

COUNT = 12
_STEPS, _BATCH, _HIDDEN = 1500, 64, 128


def mixture_logits(points: np.ndarray) -> np.ndarray:
    """The class logits of the thesis's full mixture, between two perceptrons, on the features."""
    x, prior = jnp.asarray(points / points.std(), jnp.float32), mixture_prior(COUNT, 2)
    encoder = nn.Sequential([nn.Dense(_HIDDEN), nn.gelu, nn.Dense(6 * COUNT)])
    decoder = nn.Sequential([nn.Dense(_HIDDEN), nn.gelu, nn.Dense(x.shape[1])])

    def posterior(params: dict, batch: jax.Array) -> Mixture:
        heads = jnp.asarray(encoder.apply(params["encoder"], batch)).reshape(-1, 3, COUNT, 2)
        components = Normal(prior.components.mean[None] + heads[:, 1], heads[:, 2] - 2)
        return Mixture(jax.nn.log_softmax(4 * heads[:, 0]), components)

    def loss(params: dict, key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, 3)
        batch = jax.random.choice(keys[0], x, (_BATCH,))
        shape = (_BATCH, COUNT, 2)
        noise = Noise(jax.random.normal(keys[1], shape[:2]), jax.random.gumbel(keys[2], shape))

        def log_likelihood(z: jax.Array) -> jax.Array:
            mean = jnp.asarray(decoder.apply(params["decoder"], z / 3))
            return gaussian_log_likelihood(batch, mean, fitted_variance(batch, mean))

        return full_elbo(posterior(params, batch), prior, noise, log_likelihood).loss(4.0).mean()

    key, optimiser = jax.random.key(0), optax.adam(1e-3)
    params = {"encoder": encoder.init(key, x[:1]), "decoder": decoder.init(key, x[:1, :COUNT])}

    def step(state: tuple, key: jax.Array) -> tuple[tuple, None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], key), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    start = (params, optimiser.init(params))
    (params, _), _ = jax.lax.scan(step, start, jax.random.split(key, _STEPS))
    return np.diff(posterior(params, x).log_weights)[..., 0]


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "principal components": lambda x: PCA(COUNT, random_state=0).fit_transform(x),
    "independent components": lambda x: FastICA(
        COUNT, max_iter=2000, tol=0.01, random_state=0
    ).fit_transform(x),
    "k-means centres": lambda x: x @ KMeans(COUNT, random_state=0).fit(x).cluster_centers_.T,
    "`gmm_full`": mixture_logits,
}


def discovery(sets: Sets, names: Sequence[str], seeds: Sequence[int]) -> Iterator[Row]:
    """The crowd's accuracy from 2,000 pairs, over each method's concepts and no word."""
    tables = {name: sets.run(name).items for name in names}
    means = {name: mean_ratings(sets, name, items) for name, items in tables.items()}
    for method, find in METHODS.items():
        columns = []
        for name, table in tables.items():
            assert table.features is not None
            vectors = vectors_and_measures(table.features)[0]
            scores = find(vectors - vectors.mean(0))
            space = Space(only_features(scores))
            levels = (space.quantiles(axis, LEVELS).read(scores).classes for axis in np.eye(COUNT))
            cells = {f"c{k:02}": tuple(map(str, own)) for k, own in enumerate(levels)}
            items, accuracies = dvae.ItemTable(table.ids, cells, features=vectors), []
            for random in map(np.random.default_rng, seeds):
                seen, unseen = split(len(vectors), random)
                choices = as_choices(items.ids, choose(means[name], seen, 2000, random))
                ranks = dvae.learn_preferences(items, choices, folds=0).rules.ranks(items)
                accuracies.append(agreement(ranks, decided_pairs(means[name], unseen))[0])
            columns.append(accuracies)
        yield row(method, np.transpose(columns).tolist())
