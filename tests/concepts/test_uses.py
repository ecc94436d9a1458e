import dataclasses
import itertools

import numpy as np
import pytest

import dvae
from dvae.concepts.names import Naming, renamed
from dvae.data.image_set import Preparation
from dvae.data.load import load_images

HEIGHTS = ("top", "middle", "bottom")


@pytest.fixture(scope="module")
def every():
    """Each picture of the two rectangles, by their heights."""
    toy = load_images("rectangles:count=9", Preparation(32))
    return dict(zip(zip(*toy.factors.columns.values(), strict=True), toy.images, strict=True))


@pytest.fixture(scope="module")
def view(tmp_path_factory, every):
    """Encodes pictures by a run that never saw both rectangles at the top, with true names."""
    folder, numbers = tmp_path_factory.mktemp("uses"), itertools.count()

    def saved(heights):
        np.save(path := folder / f"{next(numbers)}.npy", [every[pair] for pair in heights])
        return path

    pairs = [pair for pair in every if pair != ("top", "top")] * 20
    dvae.train(folder / "run", model="mcvq", latents=2, data=saved(pairs), image_size=32)
    seen = dvae.encode(folder / "run")
    concepts = seen.concepts
    for column, cells in seen.items.columns.items():
        for side, heights in zip(("left", "right"), zip(*pairs, strict=True), strict=True):
            if len(names := sorted(set(zip(cells, heights, strict=True)))) == 3:
                concepts = renamed(concepts, column, Naming(side, tuple(n for _, n in names)))
    return lambda heights: dvae.encode(folder / "run", saved(heights)).described_by(concepts)


def test_generate_draws_the_combination_that_was_never_seen(view, every):
    seen = view([pair for pair in every if pair != ("top", "top")] * 2)
    drawn = {
        (c.values["left"], c.values["right"]): c for c in dvae.generate(seen, ["left", "right"])
    }
    assert {pair: c.seen for pair, c in drawn.items()} == dict.fromkeys(every, 2) | {
        ("top", "top"): 0
    }
    assert all(np.array_equal(drawn[pair].image, every[pair]) for pair in every)


def test_an_edit_moves_one_rectangle_and_keeps_the_other(view, every):
    seen = view([("top", "middle"), ("middle", "bottom")])
    assert np.array_equal(dvae.edit(seen, 1, {"left": "top"}), every["top", "bottom"])
    assert np.array_equal(dvae.edit(seen, "1", {}), every["middle", "bottom"])
    for values, image, _ in dvae.generate(seen, "right", like=1):
        assert np.array_equal(image, every["middle", values["right"]])


def test_search_narrows_with_each_concept_and_puts_the_surest_first(view):
    seen = view(list(itertools.product(HEIGHTS, repeat=2)))
    assert dvae.search(seen, {"left": "middle"}) == ["3", "4", "5"]
    assert dvae.search(seen, {"left": "middle", "right": "bottom"}) == ["5"]
    seen.code.probabilities[3] = 0.2 + 0.4 * seen.code.probabilities[3]
    assert dvae.search(seen, {"left": "middle"}) == ["4", "5", "3"]


def test_rectangles_that_move_together_are_novel_though_each_picture_is_known(view, every):
    known = view(list(every) * 10)
    assert not dvae.novelty(known, view([p for p in every if p[0] != "top"] * 10)).novel
    found = dvae.novelty(known, view([(height, height) for height in HEIGHTS] * 10))
    assert found.novel
    assert found.pairs[0][1:3] == pytest.approx((0, np.log2(3)))
    assert "share 1.58 bits, against 0.00" in str(found)


def test_evaluate_tells_the_bits_and_how_much_of_the_images_they_keep(view, every):
    pairs = list(every) * 10
    seen = view(pairs)
    labels = dvae.ItemTable(seen.items.ids, {"left": tuple(left for left, _ in pairs)})
    result = dvae.evaluate(seen.items, labels, images=seen.images, preferences=0)
    figures = [s[k] for s in (result.scores, result.perfect) for k in ("bits", "variance_kept")]
    assert figures == pytest.approx([np.log2(9), 1, np.log2(3), 0.5], abs=0.06)
    assert "Bits an image" in str(result)
    with pytest.raises(dvae.DvaeError, match="is not among the images"):
        dvae.evaluate(seen.items, labels, images=view(pairs[:5]).images)


def test_a_mistake_is_named(view, every):
    seen = view(list(every))
    other = dataclasses.replace(seen, concepts=seen.concepts.unnamed())
    for call, message in [
        (lambda: dvae.search(seen, {"size": 1}), "no concept 'size'. Use any of"),
        (lambda: dvae.edit(seen, 0, {"left": "up"}), "left has no value 'up'"),
        (lambda: dvae.edit(seen, 9, {}), "no image has the id 9"),
        (lambda: dvae.novelty(seen, seen), "9 images cannot show dependence"),
        (lambda: dvae.novelty(seen, other), "encoded by other concepts"),
    ]:
        with pytest.raises(dvae.DvaeError, match=message):
            call()
