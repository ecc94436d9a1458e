"""The flags that describe a training run. `train` and `sweep` share them."""

from collections.abc import Callable
from typing import Any

from absl import flags

from dvae.errors import DvaeError
from dvae.models.presets import PRESETS
from dvae.models.table import MODELS
from experiments._command import Command
from experiments._survey_flags import SURVEY_FLAGS

_TEXT, _WHOLE, _REAL = flags.DEFINE_string, flags.DEFINE_integer, flags.DEFINE_float

# All default to None: each model has its own defaults, and a resumed run keeps its values.
TRAIN_FLAGS: dict[str, tuple[Callable[..., Any], str]] = {
    "model": (_TEXT, f"One of {', '.join(MODELS)}. Default: gmm_full."),
    "data": (_TEXT, "A folder, archive or array of images, or tfds:NAME. Default: chairs."),
    "labels": (_TEXT, "A table of factors for a few images. They name and steer concepts."),
    "constraints": (_TEXT, "A table of pairs, triplets or analogies. They steer concepts."),
    "supervision": (
        _TEXT,
        "Simulate answers from --labels or the data's own factors: direct, equality, distance, "
        "inequality, analogy or change, or unnamed_inequality and the like.",
    ),
    "budget": (_WHOLE, "How many answers are simulated. Default: 1000."),
    "supervised": (_TEXT, "The factors that they are about, between commas. Default: all."),
    "views": (_WHOLE, "How many factors unnamed constraints are about. Default for a table: 6."),
    "beta": (_REAL, "The weight of the KL terms. Default: chosen from the images."),
    "steps": (_WHOLE, "Optimiser steps. Raise it to go on with a finished run. Default: 3000."),
    "latents": (_WHOLE, "How many latents there are. Default: the model's own, often 32."),
    "categories": (_WHOLE, "How many classes each latent has. Default: the model's own, often 2."),
    "select": (_TEXT, "How latents become concepts: merged (for VAEs), information or variance."),
    "seed": (_WHOLE, "Seeds the weights, the batches and the noise. Default: 0."),
    "preset": (_TEXT, f"One of {', '.join(PRESETS)}. Other flags override it."),
    "network": (_TEXT, "light (default) or thesis."),
    "likelihood": (_TEXT, "gaussian (default; one fitted variance), gaussian_heads or bernoulli."),
    "image_size": (_WHOLE, "A multiple of 16 from 32 to 256. Default: 64; 128 for backbone."),
    "colour": (_TEXT, "auto (default), rgb or grey."),
    "fit": (_TEXT, "How images become square: crop (default), pad or stretch."),
    "batch_size": (_WHOLE, "Images a step, over all devices. Default: the model's own, often 64."),
    "learning_rate": (_REAL, "Adam's highest rate. Default: the model's own, often 0.001."),
    "schedule": (_TEXT, "The learning rate's course: cosine (default) or constant."),
    "clip": (_REAL, "The gradient's largest norm, or 0 for no limit. Default: 1."),
    "beta_ramp": (_REAL, "The share of the run over which beta rises from 1. Default: 0.4."),
    "precision": (_TEXT, "float32 (default), or bfloat16 for the hidden layers."),
    "kl": (
        _TEXT,
        "gmm_full: exact (default) or sampled. gumbel: categorical (default) or relaxed.",
    ),
    "prior": (_TEXT, "gumbel: uniform (default) or gaussian_cdf."),
    "anchored": (_WHOLE, "gmm_anchored: how many latents are standard normal. Default: 10."),
    "weight_decay": (_REAL, "AdamW's weight decay. Default: 0, or 3 for qlae."),
    "steer": (_REAL, "How hard labels or constraints pull, or 0 to only read them off a VAE."),
    "stick_cost": (_REAL, "gmm_stick: the cost in nats of each class past two. Default: 0.1."),
    "encoder": (_TEXT, "words, backbone: a hub name or a folder. Default: SigLIP 2; DINOv2."),
    "words": (_TEXT, "words: a text file of further phrases and scales to look for."),
    "embeddings": (_TEXT, "backbone: your own vector for each image, as .npy, .npz or a table."),
    **SURVEY_FLAGS,
}


def define_train_flags(command: Command) -> Callable[[], dict[str, Any]]:
    """Defines the flags, and returns a function that gives those the user set."""
    holders = {
        name: command.define(kind, name, None, text) for name, (kind, text) in TRAIN_FLAGS.items()
    }
    return lambda: {name: flag.value for name, flag in holders.items() if flag.value is not None}


def define_grid_flags(command: Command) -> Callable[[], dict[str, list[Any]]]:
    """The same flags, each with a list of values: separated by commas, or given again.

    A sweep's --labels only scores, so the labels that train are --train_labels.
    """
    holders = {
        name: command.define(
            flags.DEFINE_multi_string, "train_labels" if name == "labels" else name, None, text
        )
        for name, (_, text) in TRAIN_FLAGS.items()
    }
    flags.DEFINE_alias("seeds", "seed", command.flags)
    return lambda: {name: _values(name, flag.value) for name, flag in holders.items() if flag.value}


def _values(name: str, given: list[str]) -> list[Any]:
    if name in (
        "data",
        "labels",
        "embeddings",
        "words",
        "constraints",
        "supervised",
    ):  # These may themselves hold commas.
        return given
    convert = {_TEXT: str, _WHOLE: int, _REAL: float}[TRAIN_FLAGS[name][0]]
    try:
        return [convert(part.strip()) for text in given for part in text.split(",")]
    except ValueError:
        raise DvaeError(f"--{name}={','.join(given)}: give numbers separated by commas.") from None
