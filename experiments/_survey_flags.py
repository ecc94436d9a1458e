"""The flags of `train` that only the survey's models have. Their docs give the defaults."""

from collections.abc import Callable
from typing import Any

from absl import flags

SURVEY_FLAGS: dict[str, tuple[Callable[..., Any], str]] = {
    "sparsity": (
        flags.DEFINE_float,
        "sparse_ica, sparse_ae, isa, block_sparse_ae, bilinear, trilinear: the L1 weight.",
    ),
    "pool": (
        flags.DEFINE_integer,
        "isa, block_sparse_ae, bilinear, trilinear, siamese, disbm: the size of a pool.",
    ),
    "penalty": (
        flags.DEFINE_float,
        "contractive_ae, predictability_min, cross_covariance: the penalty's weight.",
    ),
    "noise": (flags.DEFINE_float, "denoising_ae: the scale of the noise. Default: 1."),
    "transform": (flags.DEFINE_string, "analogy: additive (default), multiplicative or deep."),
    "layers": (flags.DEFINE_integer, "recursive_ica: how many layers there are. Default: 2."),
}
