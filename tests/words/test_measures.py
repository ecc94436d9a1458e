import numpy as np
import pytest
from PIL import Image, ImageDraw

from dvae.models.measures import MEASURES, measure, usable

NAMES = [entry.name for entry in MEASURES]


def box(left=20, top=20, right=44, bottom=44, colour="grey", lean=0, ground="white"):
    image = Image.new("RGB", (64, 64), ground)
    corners = [
        (left + lean, top),
        (right + lean, top),
        (right - lean, bottom),
        (left - lean, bottom),
    ]
    ImageDraw.Draw(image).polygon(corners, colour)
    return np.asarray(image)


NOISE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
ENDS = {
    "brightness": (box(ground="black"), box()),
    "colourfulness": (box(), box(colour="red")),
    "hue": (box(colour="blue"), box(colour="red")),
    "green": (box(colour="red"), box(colour="green")),
    "contrast": (box(colour="silver"), box(colour="black")),
    "detail": (box(), NOISE),
    "symmetry": (box(4, 20, 28), box()),
    "width": (box(), box(8, 20, 56)),
    "height": (box(), box(20, 8, 44, 56)),
    "position across": (box(4, 20, 28), box(36, 20, 60)),
    "position up": (box(20, 36, 44, 60), box(20, 4, 44, 28)),
    "direction": (box(lean=-8), box(lean=8)),
}


@pytest.mark.parametrize("name", NAMES)
def test_each_measure_rises_from_its_low_phrase_to_its_high_one(name):
    low, high = measure(np.stack(ENDS[name]))[:, NAMES.index(name)]
    assert high > low + 0.1


def test_an_objects_measures_need_a_plain_background_and_none_is_offered_if_constant():
    plain = np.stack([box(), box(8, 20, 56)])
    assert "width" in [NAMES[k] for k in usable(measure(plain))]
    assert not {"height", "hue"} & {NAMES[k] for k in usable(measure(plain))}
    assert not any(
        MEASURES[k].of_object for k in usable(measure(np.stack([NOISE, NOISE // 2, box()])))
    )


def test_on_a_plain_background_darkness_is_not_called_contrast():
    images = np.full((20, 32, 32, 3), 255, np.uint8)
    images[:, 8:24, 8:24] = np.arange(0, 200, 10)[:, None, None, None]
    names = {MEASURES[k].name for k in usable(measure(images))}
    assert "brightness" in names
    assert "contrast" not in names
