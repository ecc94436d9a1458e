"""The quantised-latent autoencoder (Hsu et al. 2023): a learnt codebook for each number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo.quantised import quantise
from dvae.elbo.terms import LogLikelihood, Noise, Terms
from dvae.models.interface import Images
from dvae.models.vae import Vae, VaeConfig
from dvae.runs.options import number
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(VaeConfig):
    """`beta` weighs the quantisation error. The weight decay is what pulls factors apart."""

    latents: int = number(12, 1, 1024, whole=True)
    categories: int = number(10, 2, 64, whole=True)
    beta: float | None = number(100.0, 0, 10**9)
    weight_decay: float = number(3.0, 0, 1000)


class _Space:
    """The last head is not the encoder's: it is the codebooks, each in rising order."""

    scale = 0.5

    def __init__(self, config: Config) -> None:
        self.config, self.heads = config, ((config.latents,),)

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms:
        values, _, error = quantise(*heads)
        return Terms(log_likelihood(values), error, jnp.zeros_like(error))

    def code(self, heads: Sequence[Array]) -> tuple[Array | None, ...]:
        z, codes = heads
        values, classes, _ = quantise(z, codes)
        spread = jnp.maximum(jnp.ptp(codes, axis=1, keepdims=True), 1e-6) / codes.shape[1] / 2
        nearness = jax.nn.softmax(-0.5 * jnp.square((z[..., None] - codes) / spread))
        return values[..., None], classes, nearness, None, z

    def levels(self) -> Array:
        grid = jnp.linspace(-0.5, 0.5, self.config.categories)
        return jnp.tile(grid, (self.config.latents, 1))[..., None]


class _Qlae(Vae):
    def init(self, images: Images) -> Params:
        return super().init(images) | {"codes": jnp.asarray(self.space.levels())[..., 0]}

    def heads(self, params: Params, pixels: Array) -> Any:
        return [*super().heads(params, pixels), jnp.sort(params["codes"])]

    def objective(self, params: Params, images: Array, context: Context) -> Metrics:
        terms = super().objective(params, images, context)
        others = {name: value for name, value in terms.items() if not name.startswith("kl")}
        return others | {"quantisation": terms["kl"]}

    def learnt_levels(self, params: Params) -> Array:
        return jnp.sort(params["codes"])[..., None]


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return _Qlae(config, shape, _Space(config))
