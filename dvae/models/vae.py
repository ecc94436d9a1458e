"""What the VAEs share. Each adds only its own latent space."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dvae.elbo import (
    Estimate,
    Noise,
    fitted_variance,
    importance_weighted,
    latent_kl,
    posterior_mean,
    sample_noise,
)
from dvae.elbo.likelihoods import MIN_SCALE
from dvae.models.code import Code, Images, features_of
from dvae.models.pixels import PIXEL_MODELS, Variance
from dvae.models.space import Heads, LatentSpace, VaeConfig
from dvae.models.spectrum import (
    beta_that_keeps,
    colourful_components,
    principal_components,
    sample_images,
)
from dvae.networks.interface import Builder
from dvae.networks.precision import fastest_precision
from dvae.supervision import distillation, steering
from dvae.supervision.stored import Supervision
from dvae.supervision.teacher import NO_TEACHER, TeacherScores
from dvae.training.augmentation import random_shifts
from dvae.training.batches import image_examples
from dvae.training.loop import optimise
from dvae.training.schedules import ramped_beta
from dvae.training.session import Session
from dvae.training.step import Context, Metrics, Params

_SAMPLE_VALUES = 2000 * 64 * 64 * 3
_LINEAR_LATENTS = 24
_SHORTCUT_COMPONENTS, _COLOURFUL_COMPONENTS = 8, 16


class Vae:
    """A network, a likelihood and a latent space, trained by the shared loop."""

    def __init__(
        self, config: VaeConfig, shape: tuple[int, ...], space: LatentSpace, network: Builder
    ) -> None:
        self.config, self.shape, self.space = config, shape, space
        self.pixel_model, self.supervision = PIXEL_MODELS[config.likelihood], Supervision()
        self.network = network(config, shape, space.heads, self.pixel_model.outputs)

    def steer_by(self, supervision: Supervision) -> None:
        self.supervision = supervision

    def resolve(self, images: Images) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        if self.config.beta is None:
            chosen["beta"] = self._suggested_beta(images)
        if self.config.products is None and self.config.network in ("light", "conv"):
            chosen["products"] = fastest_precision()
        return chosen

    def _suggested_beta(self, images: Images) -> float:
        wanted = max(_LINEAR_LATENTS, 3 * self.config.latents // 4)
        count = min(wanted, max(1, len(images) // 4))
        spectrum = principal_components(sample_images(images, _SAMPLE_VALUES), count)
        bernoulli = self.config.likelihood == "bernoulli"
        # Where the spectrum is flat, the β that keeps many latents is close to keeping none.
        collapse = beta_that_keeps(spectrum, 1, bernoulli)
        beta = min(beta_that_keeps(spectrum, count, bernoulli), collapse / 5)
        return float(f"{max(beta, 0.1):.2g}")

    def fit(self, images: Images, session: Session) -> None:
        supervision = self.supervision
        if supervision.teacher:
            self._fit_to_teacher(images, supervision.teacher, session)
            return
        if not supervision or not self.config.steer:
            examples = image_examples(images)
            optimise(self.objective, lambda: self.init(images), examples, self.config, session)
            return

        def init() -> Params:
            params = self.init(images)
            size = jax.eval_shape(self._features, params, images[:1]).shape[1]
            return params | {"steering": steering.initial_head(size, supervision, self.config.seed)}

        objective = functools.partial(
            self.steered, form=getattr(supervision.constraints, "form", "")
        )
        optimise(objective, init, steering.examples(images, supervision), self.config, session)

    def _fit_to_teacher(self, images: Images, teacher: TeacherScores, session: Session) -> None:
        def init() -> Params:
            params = self.init(images)
            size = jax.eval_shape(self._features, params, images[:1]).shape[1]
            return params | {"distillation": distillation.initial_head(size, teacher)}

        optimise(self.taught, init, distillation.examples(images, teacher), self.config, session)

    def init(self, images: Images) -> Params:
        """Fresh weights, and under "fixed" the statistics of the images, which are not learnt."""
        sample = sample_images(images, _SAMPLE_VALUES)
        spectrum = principal_components(sample, _SHORTCUT_COMPONENTS)
        mean = spectrum.mean.reshape(1, *self.shape)
        if self.config.network == "thesis":  # Table C.1 has a bias a channel, not a pixel.
            mean = np.broadcast_to(mean.mean((1, 2), keepdims=True), mean.shape)
        components = spectrum.components * np.sqrt(spectrum.variances)[:, None]
        if self.pixel_model.whiten:
            components = colourful_components(sample, _COLOURFUL_COMPONENTS)
        fixed = {
            "mean": self.network.flatten(mean),
            "spread": np.float32(max(np.sqrt(spectrum.total / mean.size), MIN_SCALE)),
            "components": self.network.flatten(components.reshape(-1, *self.shape)),
        }
        # It runs once, and optimising it would take several seconds.
        draw = jax.jit(self._init, compiler_options={"xla_backend_optimization_level": 0})
        return draw(jax.random.key(self.config.seed), fixed)

    def _init(self, key: Array, fixed: Params) -> Params:
        first, second = jax.random.split(key)
        own = self.space.init()
        code = self.space.levels(own)[:, 0].reshape(1, -1)
        return own | {
            "encoder": self.network.encoder.init(first, fixed["mean"]),
            "decoder": self.network.decoder.init(second, code, fixed["components"]),
            "fixed": fixed,
        }

    def objective(self, params: Params, images: Array, context: Context) -> Metrics:
        """-R + β·(KL + penalties) and its terms, in nats for each image."""
        return self._objective(
            params, images, self._shifted_heads(params, images, context), context
        )

    def _shifted_heads(self, params: Params, images: Array, context: Context) -> Heads:
        """The decoder must still draw the image where it was. Any posterior gives a valid bound."""
        if self.config.shift:
            images = random_shifts(images, context.keys, self.config.shift)
        return self.heads(params, self.network.flatten(images) / 255)

    def _objective(self, params: Params, images: Array, heads: Heads, context: Context) -> Metrics:
        config = self.config
        assert config.beta is not None, "resolve() comes first"
        pixels = self.network.flatten(images) / 255
        variance = functools.partial(fitted_variance, average=context.average)

        def log_likelihood(z: Array) -> Array:
            return self._log_likelihood(pixels, self._outputs(params, z), variance)

        noise = self._noise(context.keys)
        terms = self.space.terms(params, heads, noise, log_likelihood, context)
        beta = ramped_beta(config.beta, config.beta_ramp, context.progress)
        return {
            **terms.penalties,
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

    def taught(self, params: Params, batch: distillation.Taught, context: Context) -> Metrics:
        """The objective, plus the error on the teacher's scores for the images that have them."""
        heads = self._shifted_heads(params, batch.image, context)
        terms = self._objective(params, batch.image, heads, context)
        parts = _parts(self.space.code(params, heads))
        error = distillation.error(params["distillation"], parts, batch, context)
        return terms | {"distillation": error, "loss": terms["loss"] + self.config.teach * error}

    def _log_likelihood(self, pixels: Array, outputs: list[Array], variance: Variance) -> Array:
        if whiten := self.pixel_model.whiten:
            pixels = whiten(self.network.unflatten(pixels - outputs[0]))
            outputs = [jnp.zeros_like(pixels)]
        return self.pixel_model.log_likelihood(pixels, outputs, variance)

    def _features(self, params: Params, images: Any) -> Any:
        return features_of(self.encode(params, images))

    @functools.partial(jax.jit, static_argnums=0)
    def encode(self, params: Params, images: Any) -> Code:
        code = self.space.code(params, self.heads(params, self.network.flatten(images) / 255))
        if self.config.teacher == NO_TEACHER:
            return code
        # Each latent's features stay together, where they can be told apart.
        parts = _parts(code)
        groups = math.gcd(code.values.shape[1], parts[-1].shape[1])
        features = jnp.concatenate([part.reshape(len(part), groups, -1) for part in parts], axis=2)
        return code._replace(features=features)

    @functools.partial(jax.jit, static_argnums=0)
    def decode(self, params: Params, values: Any) -> Array:
        return self.network.unflatten(self.pixel_model.picture(self._outputs(params, values)[0]))

    @functools.partial(jax.jit, static_argnums=0)
    def sample(self, params: Params, keys: Array) -> Array:
        """One code from the prior for each key."""
        return self.space.decoder_input(self.space.prior(params).rsample(self._noise(keys)))

    @functools.partial(jax.jit, static_argnums=(0, 4))
    def estimate(
        self, params: Params, images: Any, keys: Array, samples: int, variance: Array
    ) -> Estimate:
        """Each image's bounds, from its own key. `variance` is that of the `gaussian` pixels."""
        pixels = self.network.flatten(images) / 255

        def log_likelihood(sample: Array) -> Array:
            outputs = self._outputs(params, self.space.decoder_input(sample))
            return self._log_likelihood(pixels, outputs, lambda *_: variance)

        each = jax.vmap(lambda key: jax.random.split(key, samples), out_axes=1)(keys)
        posterior = self.space.posterior(params, self.heads(params, pixels))
        noise = jax.vmap(self._noise)(each)
        return importance_weighted(posterior, self.space.prior(params), noise, log_likelihood)

    @functools.partial(jax.jit, static_argnums=0)
    def usage(self, params: Params, images: Any) -> tuple[Array, Array]:
        """Each image's KL [image, latent] and posterior mean [image, latent, width]."""
        heads = self.heads(params, self.network.flatten(images) / 255)
        posterior = self.space.posterior(params, heads)
        return latent_kl(posterior, self.space.prior(params)), posterior_mean(posterior)

    def learnt_levels(self, params: Params) -> Float[Array, "latent category width"]:
        return self.space.levels(params)

    def class_counts(self, params: Params) -> Int[Array, " latent"] | None:
        return self.space.class_counts(params)

    def _noise(self, keys: Array) -> Noise:
        shape = self.config.latents, self.config.categories
        return jax.vmap(lambda key: sample_noise(key, *shape))(keys)

    def heads(self, params: Params, pixels: Array) -> Heads:
        """What the latent space is given of flat pixels."""
        fixed = jax.lax.stop_gradient(params["fixed"])
        standard = (pixels - fixed["mean"]) / fixed["spread"]
        heads: Any = self.network.encoder.apply(params["encoder"], standard)
        return heads

    def _outputs(self, params: Params, z: Array) -> list[Array]:
        code = z.reshape(len(z), -1) / self.space.scale
        fixed = jax.lax.stop_gradient(params["fixed"])
        components = fixed["components"] * self.pixel_model.slope
        outputs: Any = self.network.decoder.apply(params["decoder"], code, components)
        return [outputs[0] + self.pixel_model.link(fixed["mean"]), *outputs[1:]]


def _parts(code: Code) -> list[Array]:
    """What a teacher's scores are read from: the values that are drawn, and any finer features."""
    parts = [code.values] if code.features is None else [code.values, code.features]
    return [part.reshape(len(part), -1) for part in parts]
