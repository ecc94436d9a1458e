"""The flags of `train` that only the survey's models have. docs/survey.md gives the defaults."""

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
        "isa, block_sparse_ae, bilinear, trilinear: how many coefficients a pool has.",
    ),
    "penalty": (flags.DEFINE_float, "contractive_ae, predictability_min: the penalty's weight."),
    "noise": (flags.DEFINE_float, "denoising_ae: the scale of the noise. Default: 1."),
    "layers": (flags.DEFINE_integer, "recursive_ica: how many layers there are. Default: 2."),
}
