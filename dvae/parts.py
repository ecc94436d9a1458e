"""The public parts from which an own model or network is built. See docs/add-a-model.md."""

from dvae.models.beta_vae import Space as GaussianSpace
from dvae.models.code import Code
from dvae.models.gmm_full import Config as MixtureConfig
from dvae.models.gmm_full import Space as MixtureSpace
from dvae.models.space import Heads, LatentSpace, VaeConfig
from dvae.networks.interface import Network
from dvae.networks.light import light_network
from dvae.runs.options import Options, number, one_of
from dvae.training.step import Context, Params

__all__ = [
    "Code",
    "Context",
    "GaussianSpace",
    "Heads",
    "LatentSpace",
    "MixtureConfig",
    "MixtureSpace",
    "Network",
    "Options",
    "Params",
    "VaeConfig",
    "light_network",
    "number",
    "one_of",
]
