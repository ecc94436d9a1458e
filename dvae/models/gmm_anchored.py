"""The mean-field model with standard normal priors on its first latents (section 5.2, model 2).

Those latents have identical components, which can tell no class, so they are binned instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array

from dvae.errors import DvaeError
from dvae.models.binning import bin_centres, binned_code
from dvae.models.gmm_mean_field import MeanFieldSpace
from dvae.models.vae import Vae, VaeConfig
from dvae.runs.options import number


@dataclass(frozen=True)
class Config(VaeConfig):
    """`anchored` is the thesis's D: how many latents are standard normal."""

    anchored: int = number(10, 0, 1024, whole=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.anchored > self.latents:
            raise DvaeError(
                f"--anchored={self.anchored} is more than --latents={self.latents}. Lower it."
            )


class _Space(MeanFieldSpace):
    def __init__(self, config: Config) -> None:
        super().__init__(config, config.anchored)
        self.config = config

    def code(self, heads: Sequence[Array]) -> tuple[Array, ...]:
        binned, count = (
            binned_code(self.posterior(heads), self.config.categories),
            self.config.anchored,
        )
        return tuple(
            jnp.concatenate([first[:, :count], rest[:, count:]], axis=1)
            for first, rest in zip(binned, super().code(heads), strict=True)
        )

    def levels(self) -> Array:
        count = self.config.anchored
        return super().levels().at[:count].set(bin_centres(count, self.config.categories))


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return Vae(config, shape, _Space(config))
