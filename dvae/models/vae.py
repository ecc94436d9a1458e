"""What the VAEs share. Each adds its own latent space: heads, bound, classes and levels."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from dvae.elbo.likelihoods import MIN_SCALE
from dvae.elbo.terms import LogLikelihood, Noise, Terms, sample_noise
from dvae.models import steering
from dvae.models.code import features_of
from dvae.models.interface import Code, Images
from dvae.models.pixels import PIXEL_MODELS
from dvae.models.spectrum import beta_that_keeps, principal_components, sample_images
from dvae.networks.light import light_network
from dvae.networks.thesis import thesis_network
from dvae.runs.options import number, one_of
from dvae.training.batches import Examples
from dvae.training.loop import optimise
from dvae.training.schedules import ramped_beta
from dvae.training.session import Session
from dvae.training.step import Context, Metrics, Params, TrainingConfig

NETWORKS = {"light": light_network, "thesis": thesis_network}

# A posterior that starts narrow lets the decoder find the code before the KL can remove it.
INITIAL_LOG_SCALE = -2.0
_SAMPLE_VALUES = 2000 * 64 * 64 * 3
_LINEAR_LATENTS = 24
_SHORTCUT_COMPONENTS = 8
# Classes that start as coin tosses are noise, which the decoder learns to ignore.
_LOGIT_GAIN = 4.0


@dataclass(frozen=True)
class VaeConfig(TrainingConfig):
    """Options of every VAE.

    Attributes:
        beta: The weight of the KL terms, or None to choose it from the images.
        beta_ramp: The share of the run over which β rises geometrically from 1.
        precision: The type of the hidden layers. Weights and losses are always float32.
        steer: The weight of the error on labels or constraints, if there are any.
    """

    latents: int = number(32, 1, 1024, whole=True)
    categories: int = number(2, 2, 64, whole=True)
    beta: float | None = number(None, 0, 10**9)
    beta_ramp: float = number(0.4, 0, 1)
    likelihood: str = one_of(*PIXEL_MODELS)
    network: str = one_of(*NETWORKS)
    precision: str = one_of("float32", "bfloat16")
    steer: float = number(100.0, 0, 10**9)


class LatentSpace(Protocol):
    """The part in which the VAEs differ."""

    @property
    def heads(self) -> Sequence[Sequence[int]]:
        """The sizes of the encoder's outputs, grouped by the dense layer that they share."""

    @property
    def scale(self) -> float:
        """Divides the code on its way to the decoder, to bring it near unit size."""

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms: ...

    def code(self, heads: Sequence[Array]) -> tuple[Array | None, ...]:
        """The fields of `Code`."""

    def levels(self) -> Float[ArrayLike, "latent category width"]: ...


class Vae:
    """A network, a likelihood and a latent space, trained by the shared loop."""

    def __init__(self, config: VaeConfig, shape: tuple[int, ...], space: LatentSpace) -> None:
        self.config, self.shape, self.space = config, shape, space
        self.pixel_model = PIXEL_MODELS[config.likelihood]
        self.network = NETWORKS[config.network](
            shape, space.heads, self.pixel_model.outputs, jnp.dtype(config.precision)
        )

    def resolve(self, images: Images) -> dict[str, Any]:
        if self.config.beta is not None:
            return {}
        wanted = max(_LINEAR_LATENTS, 3 * self.config.latents // 4)
        count = min(wanted, max(1, len(images) // 4))
        spectrum = principal_components(sample_images(images, _SAMPLE_VALUES), count)
        bernoulli = self.config.likelihood == "bernoulli"
        # Where the spectrum is flat, the β that keeps many latents is close to keeping none.
        collapse = beta_that_keeps(spectrum, 1, bernoulli)
        beta = min(beta_that_keeps(spectrum, count, bernoulli), collapse / 5)
        return {"beta": float(f"{max(beta, 0.1):.2g}")}

    def fit(self, images: Images, session: Session) -> None:
        told = session.supervision
        if not told or not self.config.steer:
            examples = Examples(len(images), images.__getitem__)
            optimise(self.objective, lambda: self.init(images), examples, self.config, session)
            return

        def init() -> Params:
            params = self.init(images)
            size = jax.eval_shape(self._features, params, images[:1]).shape[1]
            return params | {"steering": steering.initial_head(size, told, self.config.seed)}

        objective = functools.partial(self.steered, form=getattr(told.constraints, "form", ""))
        optimise(objective, init, steering.examples(images, told), self.config, session)

    def init(self, images: Images) -> Params:
        """Fresh weights, and under "fixed" the statistics of the images, which are not learnt."""
        spectrum = principal_components(sample_images(images, _SAMPLE_VALUES), _SHORTCUT_COMPONENTS)
        mean = spectrum.mean.reshape(1, *self.shape)
        if self.config.network == "thesis":  # Table C.1 has a bias a channel, not a pixel.
            mean = np.broadcast_to(mean.mean((1, 2), keepdims=True), mean.shape)
        components = spectrum.components * np.sqrt(spectrum.variances)[:, None]
        fixed = {
            "mean": self.network.flatten(mean),
            "spread": np.float32(max(np.sqrt(spectrum.total / mean.size), MIN_SCALE)),
            "components": self.network.flatten(components.reshape(-1, *self.shape)),
        }
        return self._init(jax.random.key(self.config.seed), fixed)

    @functools.partial(jax.jit, static_argnums=0)
    def _init(self, key: Array, fixed: Params) -> Params:
        first, second = jax.random.split(key)
        code = jnp.asarray(self.space.levels())[:, 0].reshape(1, -1)
        return {
            "encoder": self.network.encoder.init(first, fixed["mean"]),
            "decoder": self.network.decoder.init(second, code, fixed["components"]),
            "fixed": fixed,
        }

    def objective(self, params: Params, images: Array, context: Context) -> Metrics:
        """-R + β·KL and its terms, in nats for each image."""
        config = self.config
        assert config.beta is not None, "resolve() comes first"
        pixels = self.network.flatten(images) / 255

        def log_likelihood(z: Array) -> Array:
            outputs = self._outputs(params, z)
            return self.pixel_model.log_likelihood(pixels, outputs, context.average)

        noise = jax.vmap(lambda k: sample_noise(k, config.latents, config.categories))(context.keys)
        heads = self.heads(params, pixels)
        terms = self.space.terms(heads, noise, log_likelihood, context.progress)
        beta = ramped_beta(config.beta, config.beta_ramp, context.progress)
        return {
            "loss": terms.loss(beta),
            "reconstruction": -terms.log_likelihood,
            "kl": terms.kl,
            "kl_continuous": terms.kl_continuous,
            "kl_discrete": terms.kl_discrete,
            "beta": beta,
        }

    def steered(self, params: Params, batch: Any, context: Context, form: str = "") -> Metrics:
        """The objective on unlabelled images, plus the error on as many labels or constraints."""
        terms = self.objective(params, batch.image, context)
        features = functools.partial(self._features, params)
        error = steering.error(params["steering"], features, batch, form, context)
        return terms | error | {"loss": terms["loss"] + self.config.steer * sum(error.values())}

    def _features(self, params: Params, images: Any) -> Any:
        return features_of(self.encode(params, images))

    @functools.partial(jax.jit, static_argnums=0)
    def encode(self, params: Params, images: Any) -> Code:
        fields: Any = self.space.code(self.heads(params, self.network.flatten(images) / 255))
        return Code(*fields)

    @functools.partial(jax.jit, static_argnums=0)
    def decode(self, params: Params, values: Any) -> Array:
        return self.network.unflatten(self.pixel_model.picture(self._outputs(params, values)[0]))

    def levels(self) -> Float[ArrayLike, "latent category width"]:
        return self.space.levels()

    def heads(self, params: Params, pixels: Array) -> Any:
        """What the latent space is given of flat pixels."""
        fixed = jax.lax.stop_gradient(params["fixed"])
        standard = (pixels - fixed["mean"]) / fixed["spread"]
        return self.network.encoder.apply(params["encoder"], standard)

    def _outputs(self, params: Params, z: Array) -> list[Array]:
        code = z.reshape(len(z), -1) / self.space.scale
        fixed = jax.lax.stop_gradient(params["fixed"])
        components = fixed["components"] * self.pixel_model.slope
        outputs: Any = self.network.decoder.apply(params["decoder"], code, components)
        return [outputs[0] + self.pixel_model.link(fixed["mean"]), *outputs[1:]]


def class_log_probabilities(head: Array, config: VaeConfig) -> Float[Array, "... latent category"]:
    """ln φ. Table C.1's softplus head is read as unnormalised probabilities."""
    logits = _LOGIT_GAIN * head.reshape(-1, config.latents, config.categories)
    if config.network == "thesis":
        logits = jnp.log(jax.nn.softplus(logits) + 1e-20)
    return jax.nn.log_softmax(logits)
