"""Training curves as SVG paths."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_TITLES = {
    "loss": "Loss",
    "reconstruction": "Reconstruction",
    "kl": "KL",
    "kl_continuous": "KL, continuous",
    "kl_discrete": "KL, discrete",
    "beta": "β",
}
_LEFT_OUT = ("step", "seconds", "gradient_norm")
_MOST_POINTS = 300


class Curve(NamedTuple):
    """`points` lie in a square of side 100 whose top left corner is (first step, high)."""

    title: str
    points: str
    low: str
    high: str
    last: str
    steps: tuple[int, int]
    logarithmic: bool


def curves(metrics: Sequence[Mapping[str, float]]) -> list[Curve]:
    """One curve for each logged term that is not always zero."""
    logged = dict.fromkeys(name for row in metrics for name in row if name not in _LEFT_OUT)
    names = [name for name in _TITLES if name in logged] + [n for n in logged if n not in _TITLES]
    found = []
    for name in names:
        known = [(row["step"], row[name]) for row in metrics if _is_finite(row.get(name))]
        if len(known) > 1 and any(value for _, value in known):
            found.append(_curve(_TITLES.get(name, name.replace("_", " ")), np.array(known, float)))
    return found


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _curve(title: str, known: np.ndarray) -> Curve:
    parts = np.array_split(known, min(len(known), _MOST_POINTS))
    steps, values = np.array([part.mean(axis=0) for part in parts]).T
    low, high = values.min(), values.max()
    logarithmic = bool(low > 0 and high > 50 * low)
    xs, ys = _unit(steps), 1 - _unit(np.log(values) if logarithmic else values)
    points = " ".join(f"{100 * x:.1f},{100 * y:.1f}" for x, y in zip(xs, ys, strict=True))
    span = int(known[0, 0]), int(known[-1, 0])
    return Curve(title, points, _short(low), _short(high), _short(known[-1, 1]), span, logarithmic)


def _unit(values: np.ndarray) -> np.ndarray:
    spread = np.ptp(values)
    return (values - values.min()) / spread if spread else np.full(len(values), 0.5)


def _short(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")
