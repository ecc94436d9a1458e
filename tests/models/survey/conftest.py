"""For each model, a small world that fits its assumptions, and a run trained on it just once."""

import functools
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import dvae
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.tables.labels import table_labels

COUNT = 1000
SHORT = {"steps": 300, "batch_size": 64, "learning_rate": 0.02}
LONGER = SHORT | {"steps": 900}


def as_images(pictures):
    assert np.mean((pictures < 0) | (pictures > 1)) < 1e-3, "clipping would change the causes"
    return np.rint(255 * np.clip(pictures, 0, 1)).astype(np.uint8).reshape(-1, 32, 32, 1)


def mixed(random, sources, causes=None, **truth):
    """Shows each source along its own pattern. The patterns are random and orthonormal."""
    patterns = np.linalg.qr(random.standard_normal((1024, sources.shape[1])))[0].T
    causes = sources if causes is None else causes
    return {"pictures": 0.5 + sources @ patterns, "causes": causes, "patterns": patterns, **truth}


def seldom(random, count, chance):
    return (random.random((COUNT, count)) < chance) * random.uniform(1, 2, (COUNT, count))


def directions(random, count, span=2 * np.pi):
    angles = random.uniform(0, span, (COUNT, count))
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def toy(name):
    images = load_images(name, Preparation(32))
    causes = np.stack([labels.classes for labels in table_labels(images.factors).values()], 1)
    return {"pictures": images.images.reshape(len(causes), -1) / 255, "causes": causes}


def loud_pixels(random):
    world = mixed(random, 0.25 * random.standard_normal((COUNT, 1)))
    world["pictures"][:, :8] = random.choice([0.1, 0.9], (COUNT, 8))
    return world


def laplace(random):
    return mixed(random, 0.6 * random.laplace(size=(COUNT, 4)))


def rare_causes(random):
    return mixed(random, seldom(random, 5, 0.15))


def coins(random, count=3):
    return mixed(random, random.choice([-1.0, 1.0], (COUNT, count)))


def blurred_coins(random):
    world = coins(random, 2)
    world["pictures"] += 0.2 * random.standard_normal((COUNT, 2)) @ world["patterns"]
    return world


def uneven_sliders(random):
    return mixed(random, random.uniform(-1, 1, (COUNT, 3)) * [2, 1, 0.5])


def phases(random):
    sizes = seldom(random, 3, 0.3)
    return mixed(random, (sizes[..., None] * directions(random, 3)).reshape(COUNT, -1), sizes)


def products(random, content):
    style = directions(random, 1, np.pi / 2)
    return mixed(random, (content[..., None] * style).reshape(COUNT, -1), content, style=style)


def gated_products(random):
    gates = seldom(random, 2, 0.5)
    sides = np.stack([random.standard_normal((COUNT, 2, 3)), random.random((COUNT, 2, 3)) ** 2])
    rows, columns = sides / np.linalg.norm(sides, axis=-1, keepdims=True)
    rows *= gates[..., None]
    sources = (rows[..., None] * columns[:, :, None]).reshape(COUNT, -1)
    return mixed(random, sources, gates, rows=rows, columns=columns)


def shared_scales(random):
    scales = random.choice([-0.7, 0.7], (2 * COUNT, 2))
    sources = 0.15 * random.laplace(size=(2 * COUNT, 16)) * np.exp(scales.repeat(8, 1))
    return mixed(random, sources, scales)


# A name is a model's, and then perhaps a variant's.
CASES = {
    "factor_analysis": (loud_pixels, {"latents": 1}),
    "ica": (lambda _: toy("rectangles:count=90"), {"latents": 4}),
    "sparse_ica": (laplace, SHORT | {"latents": 4}),
    "sparse_ae": (rare_causes, SHORT | {"latents": 8}),
    "denoising_ae": (coins, SHORT | {"latents": 6, "noise": 0.5}),
    "contractive_ae": (blurred_coins, SHORT | {"latents": 2}),
    "predictability_min": (uneven_sliders, LONGER | {"latents": 3, "learning_rate": 0.01}),
    "isa": (phases, SHORT | {"latents": 3, "pool": 2}),
    "cvq": (lambda _: toy("shapes"), {"latents": 3, "categories": 16}),
    "block_sparse_ae": (phases, SHORT | {"latents": 4, "pool": 2}),
    "bilinear": (
        lambda random: products(random, random.standard_normal((COUNT, 3))),
        LONGER | {"latents": 3, "pool": 2},
    ),
    "bilinear sparse": (
        lambda random: products(random, 0.7 * random.laplace(size=(COUNT, 3))),
        LONGER | {"latents": 3, "pool": 2, "sparsity": 0.1},
    ),
    # At the others' rate, rounding decides whether a block's rows and columns come apart.
    "trilinear": (
        gated_products,
        {"steps": 2000, "batch_size": 128, "learning_rate": 0.01, "latents": 2, "pool": 3},
    ),
    "nmf": (lambda _: toy("rectangles:count=90"), {"latents": 6}),
    "mcvq": (lambda _: toy("rectangles:count=90"), {"latents": 2}),
    "recursive_ica": (shared_scales, {"latents": 2}),
}


class Case(SimpleNamespace):
    """A world, and a run's view of it. Pictures are rows of pixels from 0 to 1."""

    @property
    def strengths(self):
        return self.seen.code.values[..., 0]

    @property
    def params(self):
        return jax.device_get(self.seen.trained.params)

    def encode(self, pictures):
        return self.seen.trained.encode(as_images(pictures))

    def decode(self, values):
        return self.seen.trained.decode(values).reshape(len(values), -1) / 255

    def match(self, strengths=None):
        """For each cause, its best latent and the size of their correlation."""
        strengths = self.strengths if strengths is None else strengths
        causes, found = (x - x.mean(0) for x in (self.causes, strengths))
        lengths = np.outer(*(np.linalg.norm(x, axis=0) + 1e-9 for x in (causes, found)))
        sizes = np.abs(causes.T @ found) / lengths
        return sizes.argmax(1), sizes.max(1)


@pytest.fixture(scope="session")
def train_on(tmp_path_factory):
    def train(model, world, **options):
        folder = tmp_path_factory.mktemp(model)
        np.save(folder / "images.npy", as_images(world["pictures"]))
        dvae.train(
            folder / "run", model=model, data=folder / "images.npy", image_size=32, **options
        )
        return Case(seen=dvae.encode(folder / "run"), **world)

    return train


@pytest.fixture(scope="session")
def case(train_on):
    @functools.cache
    def trained(name):
        world, options = CASES[name]
        return train_on(name.split()[0], world(np.random.default_rng(0)), **options)

    return trained
