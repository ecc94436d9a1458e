"""A forest plot of effects, as SVG that stands alone or inside the report."""

import textwrap
from typing import NamedTuple

import numpy as np

from dvae.learning.figures import Interval
from dvae.learning.result import Result
from dvae.present.questions import effect_title, effects_key, with_interval
from dvae.present.templating import template_environment

MOST_ROWS = 60
_LEFT, _RIGHT, _TOP, _ROW = 300, 640, 44, 46
_NAME_WIDTH, _KEY_WIDTH, _LINE = 38, 135, 16


class Mark(NamedTuple):
    """An estimate and its interval, in pixels from the left, and in words."""

    at: float
    low: float
    high: float
    text: str


def forest_plot(result: Result) -> str:
    """The first effects in the order asked, each alone and adjusted."""
    effects = result.effects[:MOST_ROWS]
    ends = [end for e in effects for own in (e.interval, e.adjusted_interval) for end in own or ()]
    ticks = _ticks(min([0, *ends]), max([0, *ends]))

    def place(value: float) -> float:
        return round(float(np.interp(value, ticks[[0, -1]], (_LEFT, _RIGHT))), 1)

    def mark(estimate: float | None, interval: Interval | None) -> Mark | None:
        if estimate is None or interval is None:
            return None
        low, high = map(place, interval)
        return Mark(place(estimate), low, high, with_interval(estimate, interval))

    mixed = len({effect.per for effect in effects}) > 1
    rows = [
        {
            "y": _TOP + _ROW * k,
            "name": textwrap.shorten(effect_title(own, effects), 2 * _NAME_WIDTH, placeholder="…"),
            "note": f"{own.answer_text}; for {own.per}" if mixed else own.answer_text,
            "marks": [
                mark(own.estimate, own.interval),
                mark(own.adjusted_estimate, own.adjusted_interval),
            ],
        }
        for k, own in enumerate(effects)
    ]
    bottom, key = _TOP + _ROW * len(rows), textwrap.wrap(effects_key(result), _KEY_WIDTH)
    template = template_environment().get_template("forest.svg")
    return template.render(
        rows=rows,
        ticks=[(place(tick), f"{tick:.6g}".replace("-", "−")) for tick in ticks],
        zero=place(0),
        left=_LEFT,
        right=_RIGHT,
        top=_TOP,
        bottom=bottom,
        key=key,
        line=_LINE,
        name_width=_NAME_WIDTH,
        height=bottom + 44 + _LINE * len(key),
    )


def _ticks(low: float, high: float) -> np.ndarray:
    """At most eight round numbers that span the range."""
    span = (high - low) or 1.0
    power = 10 ** np.floor(np.log10(span / 6))
    step = next(digit * power for digit in (1, 2, 5, 10) if span / (digit * power) <= 6)
    first = np.floor(low / step)
    return step * np.arange(first, max(np.ceil(high / step), first + 1) + 1) + 0
