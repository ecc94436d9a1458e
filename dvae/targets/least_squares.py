"""Judgements as the rows of a linear model in the user's own units."""

from typing import NamedTuple

import numpy as np


class Outcomes(NamedTuple):
    """What an effect is an effect on.

    Attributes:
        values: [judgement].
        weights: [judgement].
        unit: What the values are counted in, such as "rating points".
        label: The class whose share they are, if there are several.
    """

    values: np.ndarray
    weights: np.ndarray
    unit: str
    label: str | None = None


def held_fixed(values: np.ndarray, controls: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Values [row, ...] less their weighted regression on controls [row, control]."""
    centred = controls - np.average(controls, axis=0, weights=weights)
    weighted = centred.T * weights
    fitted = np.linalg.pinv(weighted @ centred, 1e-9, hermitian=True) @ weighted @ values
    return (values - centred @ fitted).astype(values.dtype)
