"""The layout of the words model's features: an image's unit vector, and then its measures."""

import numpy as np

from dvae.models import measures
from dvae.models.code import Code, Features, Images, only_features
from dvae.models.words.encoder import Encoder

# Makes a measure vary about as much as one of the vectors' lesser principal components.
_MEASURE_SCALE = 0.25


def describe(encoder: Encoder, images: Images, tokens: str) -> Code:
    return only_features(
        np.hstack([encoder.images(images, tokens), _MEASURE_SCALE * measures.measure(images)])
    )


def vectors_and_measures(features: Features) -> tuple[Features, Features]:
    return features[:, : -measures.WIDTH], features[:, -measures.WIDTH :] / _MEASURE_SCALE
