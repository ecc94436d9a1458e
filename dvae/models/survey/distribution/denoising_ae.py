"""The denoising autoencoder: it must reconstruct the clean image from a noisy one (2.2.3)."""

from dataclasses import dataclass

from dvae.models.survey.autoencoder import Autoencoder
from dvae.models.survey.gradient import Coordinates, GradientConfig, normal_noise, unexplained
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    """`noise` is the Gaussian noise's scale, where the average principal component's is 1."""

    noise: float = option("noise")


class DenoisingAutoencoder(Autoencoder):
    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        noisy = x + self.config.noise * normal_noise(context, x)
        return {"loss": unexplained(x, self.reconstruct(weights, self.infer(weights, noisy)))}


build = DenoisingAutoencoder
