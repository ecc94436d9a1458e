"""A SigLIP small enough to make up. It knows no words, so only the plumbing can be tested on it."""

import pytest
from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from experiments.studies.words.random_encoder import write_random_encoder


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    return write_random_encoder(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(scope="session")
def chairs(tmp_path_factory, private_cache):
    """A folder of 120 pictures of chairs, which are not square, and their factors."""
    folder, drawn = (
        tmp_path_factory.mktemp("photos"),
        load_images("chairs:count=120", Preparation(128)),
    )
    for item, image in zip(drawn.ids, drawn.images, strict=True):
        Image.fromarray(image[:, 8:-8]).save(folder / f"{int(item):03}.png")
    return folder, drawn.factors.columns
