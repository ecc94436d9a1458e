from collections import Counter

import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.data.toys.patches import Patches
from dvae.errors import DvaeError


def test_the_rectangles_are_where_their_factors_say_in_every_combination():
    toy = load_images("rectangles:count=18", Preparation(32))
    labels = list(zip(*toy.factors.columns.values(), strict=True))
    assert list(Counter(labels).values()) == [2] * 9
    for image, heights in zip(toy.images[..., 0], labels, strict=True):
        for half, height in zip(np.split(image, 2, axis=1), heights, strict=True):
            rows = np.nonzero(half == 0)[0]
            assert len(rows) == 6 * 8
            assert rows.min() == {"top": 7, "middle": 13, "bottom": 19}[height]


def test_shapes_overlap_without_adding_up():
    toy = load_images("shapes", Preparation(32, "rgb"))
    labels = list(zip(*toy.factors.columns.values(), strict=True))
    assert len(set(labels)) == 16**3
    cells = toy.images[labels.index(("r0c0", "r1c1", "r3c3")), 1:31:5, 1:31:5, 2]
    rows = ["".join({0: ".", 255: "#"}[cell] for cell in row) for row in cells]
    assert rows == [".#....", "###...", ".##...", "...###", "...#.#", "...###"]


def test_a_patch_is_cut_from_the_photograph_that_it_names():
    toy = load_images("patches:count=6,seed=3", Preparation(32))
    places = Patches(20, 3, 32).places[:6]
    for image, name, (_, row, column) in zip(
        toy.images, toy.factors.columns["photograph"], places, strict=True
    ):
        whole = load_sample_image(f"{name}.jpg")
        assert np.array_equal(image, whole[row : row + 32, column : column + 32])
    assert load_images("patches:count=6", Preparation(32)).fingerprint != toy.fingerprint


@pytest.mark.parametrize("source", ["shapes:count=0", "shapes:side=8", "patches:seed=x"])
def test_a_bad_option_is_named(source):
    with pytest.raises(DvaeError, match=f"cannot use '{source.partition(':')[2]}'"):
        load_images(source, Preparation(32))
