"""What a model says of images. This needs no JAX, so a run's stored code opens quickly."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

Images = UInt8[np.ndarray, "image row column channel"]
Features = Float[np.ndarray, "image feature"]
Either = Any  # A JAX array inside a model, and a NumPy array outside.


class Code(NamedTuple):
    """A model's noise-free description of images.

    Attributes:
        values: The numbers that make up each latent; `decode` takes them back. A model that is
            only an encoder has no latents, and this has none either.
        classes: Each latent's own class, if it has one. It may cover the first latents only.
        probabilities: The posterior over those classes. It tells which latents say anything.
        variances: Posterior variance over prior variance, for latents that have one.
        features: What concepts are read from, if it says more than `values`.
    """

    values: Float[Either, "image latent width"]
    classes: Int[Either, "image latent"] | None = None
    probabilities: Float[Either, "image latent category"] | None = None
    variances: Float[Either, "image latent"] | None = None
    features: Float[Either, "image ..."] | None = None


def features_of(code: Code) -> Features:
    features = code.values if code.features is None else code.features
    return features.reshape(len(features), -1)


def only_features(features: Features) -> Code:
    return Code(np.zeros((len(features), 0, 1), np.float32), features=features)


def take_code(code: Code, rows: np.ndarray | slice) -> Code:
    return Code._make(None if field is None else field[rows] for field in code)


def own_classes(code: Code) -> int:
    """How many latents have classes of their own."""
    return 0 if code.classes is None else code.classes.shape[1]
