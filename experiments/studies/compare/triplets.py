"""Real people's triplets on 85 Zappos shoes: who predicts the ones that were held out?"""

import importlib.util
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.spatial.distance import cdist

from dvae.concepts.cuts import Space
from dvae.concepts.encode import encode
from dvae.concepts.views import fit_views
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.elbo.constraints import attributed, violations
from dvae.files import save_array
from dvae.models.code import features_of
from dvae.models.interface import ScoresTriplets
from dvae.present.markdown import markdown_table, spread
from dvae.supervision.constraint_table import read_constraint_table
from dvae.sweeps.grid import Launcher, run_all
from dvae.sweeps.job import Job, Scoring
from dvae.tables.write import write_table

_HELD_OUT_SHOES, _TOLD = 25, 10_000
# A model, its options, and whether it is told the triplets. So few images need few steps.
_SETTINGS: list[tuple[str, dict[str, Any], bool]] = [
    ("gmm_full", {"image_size": 32, "steps": 1000}, False),
    ("backbone", {}, False),
    ("pca", {}, True),
    ("triplet_vae", {"image_size": 32, "steps": 1000}, True),
    ("gmm_full", {"image_size": 32, "steps": 1000}, True),
    ("backbone", {}, True),
]

# Gives each triplet a cost, to be compared with that of its opposite.
Cost = Callable[[np.ndarray], np.ndarray]

logger = logging.getLogger(__name__)


class Split(NamedTuple):
    """The shoes and triplets to train on, and two sets of triplets that no run is told."""

    shoes: np.ndarray
    told: np.ndarray
    tests: dict[str, np.ndarray]


def split(triplets: np.ndarray, count: int, seed: int) -> Split:
    random = np.random.default_rng(seed)
    shoes = np.sort(random.permutation(count)[_HELD_OUT_SHOES:])
    seen = np.isin(triplets, shoes)
    told, rest = np.split(random.permutation(triplets[seen.all(1)]), [_TOLD])
    return Split(shoes, told, {"the same shoes": rest, "new shoes": triplets[~seen.any(1)]})


def accuracy(cost: Cost, triplets: np.ndarray) -> float:
    """A tie counts as half right."""
    return float(np.mean(np.sign(cost(triplets[:, [0, 2, 1]]) - cost(triplets))) + 1) / 2


def by_distance(points: np.ndarray) -> Cost:
    distances = cdist(*2 * [points.reshape(len(points), -1)])
    return lambda triplets: distances[triplets[:, 0], triplets[:, 1]]


def can_run(model: str) -> bool:
    if model == "backbone" and not importlib.util.find_spec("transformers"):
        logger.warning('backbone is left out. To have it: pip install "dvae[backbone]"')
        return False
    return True


def held_out_triplets(folder: Path, shoes: Path, seeds: Sequence[int], launcher: Launcher) -> str:
    """The table, in Markdown. `shoes` holds the set's two zip files."""
    images = load_images(str(shoes / "images.zip"), Preparation(128, fit="pad"))
    table = read_constraint_table(shoes / "deconflicted_triplets.csv.zip", images.ids, 1)
    splits = [split(table.rows, len(images.ids), seed) for seed in seeds]
    everything, files = folder.absolute() / "shoes.npy", []
    save_array(everything, images.images)
    for seed, part in zip(seeds, splits, strict=True):
        data, told = (folder.absolute() / f"shoes-{seed}.{kind}" for kind in ("npy", "csv"))
        save_array(data, images.images[part.shoes])
        write_table(
            told, ["anchor", "nearer", "farther"], np.searchsorted(part.shoes, part.told).tolist()
        )
        files.append(({"data": str(data), "seed": seed}, {"constraints": str(told)}))
    jobs = {
        (model, helped): [
            Job.under(
                folder, {"model": model} | options | own | (told if helped else {}), Scoring()
            )
            for own, told in files
        ]
        for model, options, helped in _SETTINGS
        if can_run(model)
    }
    run_all(folder, [job for group in jobs.values() for job in group], launcher)

    def row(name: str, helped: bool, costs: Sequence[Cost]) -> list[str]:
        pairs = list(zip(costs, splits, strict=True))
        scores = [[accuracy(cost, s.tests[test]) for cost, s in pairs] for test in splits[0].tests]
        return [name, f"{_TOLD * helped:,}", *map(spread, scores)]

    grey = load_images(str(shoes / "images.zip"), Preparation(32, "grey", "pad")).images
    rows = [
        row(f"{name} pixel distance", False, [by_distance(pixels)] * len(seeds))
        for name, pixels in (("grey", grey), ("colour", images.images))
    ]
    for (model, helped), group in jobs.items():
        rows.append(row(f"`{model}`", helped, [_cost(job, everything) for job in group]))
    return markdown_table(["model", "triplets told", *splits[0].tests], rows)


def _cost(job: Job, shoes: Path) -> Cost:
    encoded = encode(job.folder, shoes, allow_empty=True)
    model, params, images = encoded.trained.model, encoded.trained.params, encoded.images.images
    if encoded.trained.supervision and isinstance(model, ScoresTriplets):
        return lambda triplets: model.triplet_costs(params, images, triplets)
    if constraints := encoded.trained.supervision.constraints:
        code = encode(job.folder, allow_empty=True).code
        space = Space(code)
        views = space.standardise(features_of(encoded.code)) @ fit_views(constraints, code, space)

        def cost(triplets: np.ndarray) -> np.ndarray:
            losses = violations(
                "inequality", jnp.asarray(views[triplets]), jnp.zeros(len(triplets))
            )
            return np.asarray(attributed(losses, None))

        return cost
    return by_distance(features_of(encoded.code))
