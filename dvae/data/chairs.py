"""Draws chairs from six factors. The drawing is fixed: published figures depend on it.

A chair is a list of shaded boxes, projected in parallel and painted from far to near at four
times the wanted size. Axes: x to the sitter's left, y up, z towards the viewer.
"""

import colorsys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

_OVERSAMPLING = 4
_ELEVATION = np.radians(20)
_VIEW_HEIGHT, _VIEW_CENTRE = 2.8, 1.04
_LIGHT = np.array([-0.35, 0.8, 0.5]) / np.linalg.norm([-0.35, 0.8, 0.5])
_FRAME = (0.27, 0.24, 0.22)
_SEAT_BOTTOM, _SEAT_TOP, _HALF_DEPTH = 0.8, 0.97, 0.45

_NORMALS = np.concatenate([np.eye(3), -np.eye(3)])
_SQUARE = np.array([[1, -1, -1], [1, 1, -1], [1, 1, 1], [1, -1, 1]])
_FACES = np.array([sign * np.roll(_SQUARE, axis, 1) for sign in (1, -1) for axis in range(3)])


class Chair(NamedTuple):
    """The factors of one chair, each between 0 and 1.

    Attributes:
        back_height: From a low back to a tall one.
        width: From a narrow seat to a wide one.
        leg_style: 0 for four legs, 1 for a column on wheels.
        azimuth: From 50 degrees to one side to 50 degrees to the other.
        armrests: 0 for none, 1 for two.
        hue: From red through green to blue.
    """

    back_height: float
    width: float
    leg_style: float
    azimuth: float
    armrests: float
    hue: float


class _Box(NamedTuple):
    layer: int  # Painted in this order, and from far to near within a layer.
    centre: Sequence[float]
    half: Sequence[float]
    colour: Sequence[float]
    turn: float = 0.0


def render(chair: Chair, size: int = 64) -> NDArray[np.uint8]:
    """Returns the chair on white, as [size, size, 3]."""
    boxes = _base(chair) + _body(chair)
    layers, centres, halves, colours, turns = map(np.array, zip(*boxes, strict=True))
    azimuth = np.radians(100 * chair.azimuth - 50)
    cos, sin = np.cos(_ELEVATION), np.sin(_ELEVATION)
    tilt = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    centres = centres @ _rotation(np.array(azimuth)).T
    rotations = tilt @ _rotation(azimuth + turns)
    corners = (_FACES * halves[:, None, None]) @ rotations.mT[:, None]
    corners += (centres @ tilt.T)[:, None, None]
    normals = _NORMALS @ rotations.mT
    light = 0.5 + 0.55 * np.maximum(normals @ _LIGHT, 0)
    shades = np.minimum(255 * light[..., None] * colours[:, None], 255).astype(int).tolist()

    side = size * _OVERSAMPLING
    points = (corners[..., :2] - [0, _VIEW_CENTRE]) * [1, -1] * side / _VIEW_HEIGHT + side / 2
    outlines = points.round().reshape(len(boxes), 6, 8).tolist()
    canvas = Image.new("RGB", (side, side), "white")
    draw = ImageDraw.Draw(canvas)
    visible = (normals[..., 2] > 1e-6).tolist()
    for box in np.lexsort((centres[:, 2], layers)):
        for outline, shade, shown in zip(outlines[box], shades[box], visible[box], strict=True):
            if shown:
                draw.polygon(outline, fill=tuple(shade))
    return np.asarray(canvas.reduce(_OVERSAMPLING))


def _rotation(angle: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rotations about the vertical axis."""
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros_like(angle)
    entries = [cos, zero, sin, zero, zero + 1, zero, -sin, zero, cos]
    return np.stack(entries, axis=-1).reshape(*angle.shape, 3, 3)


def _half_width(chair: Chair) -> float:
    return 0.38 + 0.37 * chair.width


def _base(chair: Chair) -> list[_Box]:
    if chair.leg_style < 0.5:
        x, y, z = _half_width(chair) - 0.06, _SEAT_BOTTOM / 2, _HALF_DEPTH - 0.06
        return [
            _Box(0, (i * x, y, k * z), (0.045, y, 0.045), _FRAME) for i in (-1, 1) for k in (-1, 1)
        ]
    boxes = [_Box(2, (0, 0.5, 0), (0.055, 0.3, 0.055), _FRAME)]
    for turn in np.arange(5) * 2 * np.pi / 5:
        x, z = np.sin(turn), np.cos(turn)
        boxes.append(_Box(0, (0.52 * x, 0.06, 0.52 * z), (0.04, 0.06, 0.06), (0.1,) * 3, turn))
        boxes.append(_Box(1, (0.28 * x, 0.16, 0.28 * z), (0.04, 0.035, 0.28), _FRAME, turn))
    return boxes


def _body(chair: Chair) -> list[_Box]:
    cloth = colorsys.hsv_to_rgb(2 / 3 * chair.hue, 0.7, 0.85)
    width, back = _half_width(chair), (0.5 + 0.8 * chair.back_height) / 2
    seat = (_SEAT_TOP - _SEAT_BOTTOM) / 2
    boxes = [
        _Box(3, (0, _SEAT_BOTTOM + seat, 0), (width, seat, _HALF_DEPTH), cloth),
        _Box(4, (0, _SEAT_TOP + back, 0.06 - _HALF_DEPTH), (width, back, 0.06), cloth),
    ]
    if chair.armrests >= 0.5:
        for x in (0.05 - width, width - 0.05):
            boxes.append(_Box(5, (x, _SEAT_TOP + 0.15, 0.28), (0.035, 0.15, 0.035), _FRAME))
            boxes.append(_Box(6, (x, _SEAT_TOP + 0.33, 0.03), (0.05, 0.035, 0.36), _FRAME))
    return boxes
