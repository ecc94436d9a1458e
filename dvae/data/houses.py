"""Draws houses from six factors. The drawing is fixed: published figures depend on it.

Unlike a chair, a house moves about in the picture, and its background changes.
"""

import colorsys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

_OVERSAMPLING = 4
_GROUND = 0.84
_NIGHT, _DAY = np.array([70, 90, 150]), np.array([165, 205, 245])


class House(NamedTuple):
    """The factors of one house, each between 0 and 1.

    Attributes:
        position: From left to right.
        size: From small to large.
        roof: 0 for a gable, 1 for a flat roof.
        daylight: From a dusky sky to a bright one.
        window: 0 for none, 1 for one beside the door.
        paint: From red through yellow to green.
    """

    position: float
    size: float
    roof: float
    daylight: float
    window: float
    paint: float


def render(house: House, size: int = 64) -> NDArray[np.uint8]:
    """Returns the house under its sky, as [size, size, 3]."""
    side = size * _OVERSAMPLING
    sky = _NIGHT + house.daylight * (_DAY - _NIGHT)
    canvas = Image.new("RGB", (side, side), tuple(sky.astype(int).tolist()))
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, _GROUND * side, side, side), fill=(95, 85, 70))
    centre, unit = 0.35 + 0.3 * house.position, 0.18 + 0.1 * house.size

    def polygon(colour: tuple[int, ...], *corners: tuple[float, float]) -> None:
        points = [(centre + unit * x, _GROUND - unit * y) for x, y in corners]
        draw.polygon([(round(x * side), round(y * side)) for x, y in points], fill=colour)

    def box(colour: tuple[int, ...], left: float, right: float, low: float, high: float) -> None:
        polygon(colour, (left, low), (right, low), (right, high), (left, high))

    wall = colorsys.hsv_to_rgb(house.paint / 3, 0.55, 0.92)
    box(tuple(int(255 * part) for part in wall), -1, 1, 0, 1.5)
    box((70, 45, 30), -0.7, -0.2, 0, 0.95)
    if house.window >= 0.5:
        box((40, 50, 70), 0.2, 0.7, 0.6, 1.1)
    if house.roof < 0.5:
        polygon((110, 45, 40), (-1.15, 1.5), (1.15, 1.5), (0, 2.45))
    else:
        box((110, 45, 40), -1.15, 1.15, 1.5, 1.8)
    return np.asarray(canvas.reduce(_OVERSAMPLING))
