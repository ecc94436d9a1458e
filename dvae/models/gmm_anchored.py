"""The mean-field model with standard normal priors on its first latents (section 5.2, model 2).

Those latents have identical components, which can tell no class, so they are binned instead.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import (
    Mixture,
    mixture_prior,
)
from dvae.errors import DvaeError
from dvae.models import gmm_mean_field
from dvae.models.binning import bin_centres, binned_code
from dvae.models.code import Code
from dvae.models.space import (
    Heads,
    VaeConfig,
)
from dvae.runs.options import option
from dvae.training.step import Params


@dataclass(frozen=True)
class Config(VaeConfig):
    """`anchored` is the thesis's D."""

    anchored: int = option("anchored")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.anchored > self.latents:
            raise DvaeError(
                f"--anchored={self.anchored} is more than --latents={self.latents}. Lower it."
            )


class Space(gmm_mean_field.Space):
    def prior(self, params: Params) -> Mixture:
        return mixture_prior(self.config.latents, self.config.categories, self.config.anchored)

    def code(self, params: Params, heads: Heads) -> Code:
        count = self.config.anchored
        return jax.tree.map(
            lambda first, rest: jnp.concatenate([first[:, :count], rest[:, count:]], axis=1),
            binned_code(self.posterior(params, heads), self.config.categories),
            super().code(params, heads),
        )

    def levels(self, params: Params) -> Array:
        count = self.config.anchored
        return super().levels(params).at[:count].set(bin_centres(count, self.config.categories))
