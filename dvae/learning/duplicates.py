"""Finds near duplicates among images from their features: crops, retouches and colourways."""

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.special import logsumexp

from dvae.learning import tuning
from dvae.targets.likelihoods import cluster_means

_SAMPLE, _SHUFFLES = 500, 8
_MANY_DIMENSIONS = 30  # Among so many, no unrelated images are near.
_BLOCK_CELLS = 4_000_000
_MOST_LINKED = 5000  # A larger chain of look-alikes is cut into parts before it is clustered.


def duplicate_distance(features: np.ndarray) -> float:
    """The squared distance under which two of these images [image, feature] count as one.

    It is a share of the usual distance, and a larger one if the images fall into tight groups.
    Features of few dimensions put unrelated images close together too, as shuffling each principal
    component shows, and the share is then smaller.
    """
    random = np.random.default_rng(0)
    sample = features[random.permutation(len(features))[:_SAMPLE]].astype(np.float32)
    sample -= sample.mean(axis=0)
    usual = 2 * float(np.square(sample).sum(axis=1).mean())
    if _has_tight_groups(sample, usual * tuning.GROUP_DISTANCE):
        return usual * tuning.GROUP_DISTANCE
    products = sample @ sample.T
    dimensions = products.trace() ** 2 / (np.square(products).sum() + 1e-30)  # Participation ratio.
    if dimensions > _MANY_DIMENSIONS:
        return usual * tuning.DUPLICATE_DISTANCE
    by_chance = _near_by_chance(sample, usual, random) / (usual or 1)
    return usual * min(tuning.DUPLICATE_DISTANCE, 2 * by_chance**2)


def duplicate_groups(features: np.ndarray, distance: float) -> np.ndarray:
    """Numbers the images [image, feature] alike where their mean squared distance is under this.

    That is average linkage, so a chain of look-alikes does not become one group.
    """
    points = (features - features.mean(axis=0)).astype(np.float32)
    step, close = max(1, _BLOCK_CELLS // len(points)), []
    for start in range(0, len(points), step):
        near = _squared_distances(points[start : start + step], points[start:]) < distance
        close.append(np.argwhere(np.triu(near, 1)) + start)
    links = np.concatenate(close).T
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(points),) * 2)
    count, groups = csgraph.connected_components(graph, directed=False)
    sizes = np.bincount(groups)
    chains = np.flatnonzero(
        np.bincount(groups[links[0]], minlength=count) < sizes * (sizes - 1) / 2
    )
    for chain in chains.tolist():
        from scipy.cluster.hierarchy import fcluster, linkage

        members = np.flatnonzero(groups == chain)
        for part in np.array_split(members, -(-len(members) // _MOST_LINKED)):
            within = _squared_distances(points[part], points[part])[np.triu_indices(len(part), 1)]
            found = fcluster(linkage(within, "average"), distance, "distance")
            groups[part], count = count + found, count + found.max() + 1
    return np.unique(groups, return_inverse=True)[1]


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers items alike where either numbering does, directly or through other items."""
    size = int(first.max() + second.max()) + 2
    graph = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1][first]


def contrasts_tell_more(
    values: np.ndarray, prices: np.ndarray, scores: np.ndarray, clusters: np.ndarray
) -> bool:
    """Whether the scores [item] follow some term far better within clusters than across them.

    Within clusters, each gives one covariance with the values [item, term], and these are tested
    against 0, so that a few clusters cannot decide. The terms' prior, which is given by their
    `prices`, is there weighted by how much each varies.
    """
    both = np.column_stack([values, scores])
    means, several = cluster_means(both, clusters), np.bincount(clusters) > 1
    across, within = means - means.mean(axis=0), both - means[clusters]
    products = cluster_means(within[:, :-1] * within[:, -1:], clusters)[several]

    def evidence(design: np.ndarray, outcome: np.ndarray, log_prior: np.ndarray) -> float:
        squares = np.square(design).sum(axis=0) * (outcome @ outcome) + 1e-12
        left = np.maximum(1 - np.square(outcome @ design) / squares, 1e-3)
        nats = -(len(outcome) - 1) / 2 * np.log(left) - tuning.COEFFICIENT_PRICE
        return float(logsumexp(nats + log_prior - logsumexp(log_prior)))

    if several.sum() < tuning.FEWEST_CONTRASTS or not len(prices):
        return False
    varying = np.log(np.square(within[:, :-1]).sum(axis=0) + 1e-9)
    inside = evidence(products, np.ones(len(products)), varying - prices)
    return (
        inside > max(0.0, evidence(across[:, :-1], across[:, -1], -prices)) + tuning.SOME_EVIDENCE
    )


def _near_by_chance(points: np.ndarray, most: float, random: np.random.Generator) -> float:
    """The squared distance within which one in a hundred unrelated points has a neighbour."""
    if points.shape[1] < len(points):
        components = points @ np.linalg.eigh(points.T @ points)[1]
    else:
        variances, axes = np.linalg.eigh(points @ points.T)
        components = axes * np.sqrt(np.maximum(variances, 0))
    # With their signs and rows in a set order, the names of the files make no difference.
    components = np.sort(components * np.where((components**3).sum(axis=0) < 0, -1, 1), axis=0)
    found = []
    for _ in range(_SHUFFLES):
        unrelated = random.permuted(components, axis=0).astype(np.float32)
        distances = _squared_distances(unrelated, unrelated)
        np.fill_diagonal(distances, np.inf)
        found.append(np.quantile(np.minimum(distances.min(axis=1), most), 0.01))
    return float(np.mean(found))


def _has_tight_groups(points: np.ndarray, distance: float) -> bool:
    """Whether the groups at this distance stand well apart, by their median silhouette.

    A few large groups are kinds of image, and not copies of one.
    """
    if points.shape[1] < tuning.FEWEST_DIMENSIONS:
        return False
    groups = duplicate_groups(points, distance)
    sizes = np.bincount(groups)
    grouped = sizes[groups] > 1
    are_kinds = len(sizes) < tuning.FEW_GROUPS and sizes.mean() > tuning.LARGE_GROUP
    if len(sizes) < 2 or not grouped.any() or are_kinds:
        return False
    member = groups[grouped, None] == np.arange(len(sizes))
    totals = _squared_distances(points[grouped], points) @ np.eye(len(sizes))[groups]
    within = totals[member] / (sizes[groups[grouped]] - 1)
    nearest = np.where(member, np.inf, totals / sizes).min(axis=1)
    return bool(np.median(1 - within / nearest) >= tuning.TIGHT_SILHOUETTE)


def _squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.square(some).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.maximum(squares - 2 * some @ others.T, 0)
