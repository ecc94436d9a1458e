"""The tables of models and networks, and the rule for users' own modules.

A model's module has a `Config`, and either a latent `Space` or `build(config, image_shape)`. A
network's module has `build`, and a `Config` if it has options.

A run folder may come from anyone, so a name that is read from one is never imported. It is found
only if it is in a table, is installed as an entry point, or has been imported by the user.
"""

import dataclasses
import functools
import importlib
import importlib.metadata
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dvae.errors import DvaeError
from dvae.runs.options import Options

if TYPE_CHECKING:
    from dvae.models.interface import Model


@dataclasses.dataclass(frozen=True)
class Capabilities:
    """What a model can do. It is stated here, so that reading it does not load JAX.

    Attributes:
        module: Where the model is defined.
        may_draw: False if it has no decoder. Otherwise `TrainedModel.can_decode` tells.
        pretrained: Whether it reads images with an encoder that dvae does not train.
        takes_phrases: Whether it makes concepts of phrases, such as those of `--words`. Its
            `encoder` is then a SigLIP, which sets the images' size and their resampling.
        takes_embeddings: Whether `--embeddings` may stand in for its encoder.
        keeps_selection: Whether a run's `--select` lasts through further training.
        adapts: Whether it takes the preset `photographs` by default, on photographs.
        preparation: Its own defaults for `--image_size`, `--colour` and `--fit`.
    """

    module: str
    may_draw: bool = True
    pretrained: bool = False
    takes_phrases: bool = False
    takes_embeddings: bool = False
    keeps_selection: bool = True
    adapts: bool = False
    preparation: Mapping[str, Any] = dataclasses.field(default_factory=dict)


# The models of Ridgeway's survey, without supervision and with it.
SURVEY = {
    "factor_analysis": Capabilities("dvae.models.survey.distribution.factor_analysis"),
    "ica": Capabilities("dvae.models.survey.distribution.ica"),
    "sparse_ica": Capabilities("dvae.models.survey.distribution.sparse_ica"),
    "sparse_ae": Capabilities("dvae.models.survey.distribution.sparse_ae"),
    "denoising_ae": Capabilities("dvae.models.survey.distribution.denoising_ae"),
    "contractive_ae": Capabilities("dvae.models.survey.distribution.contractive_ae"),
    "predictability_min": Capabilities("dvae.models.survey.distribution.predictability_min"),
    "isa": Capabilities("dvae.models.survey.invariance.isa"),
    "cvq": Capabilities("dvae.models.survey.invariance.cvq"),
    "block_sparse_ae": Capabilities("dvae.models.survey.invariance.block_sparse_ae"),
    "bilinear": Capabilities("dvae.models.survey.combination.bilinear"),
    "trilinear": Capabilities("dvae.models.survey.combination.trilinear"),
    "nmf": Capabilities("dvae.models.survey.combination.nmf"),
    "mcvq": Capabilities("dvae.models.survey.combination.mcvq"),
    "recursive_ica": Capabilities("dvae.models.survey.combination.recursive_ica", may_draw=False),
}
SUPERVISED = {
    "ssvae": Capabilities("dvae.models.survey.supervised.ssvae"),
    "cross_covariance": Capabilities("dvae.models.survey.supervised.cross_covariance"),
    "dc_ign": Capabilities("dvae.models.survey.supervised.dc_ign"),
    "siamese": Capabilities("dvae.models.survey.supervised.siamese", may_draw=False),
    "multi_map_tsne": Capabilities("dvae.models.survey.supervised.multi_map_tsne", may_draw=False),
    "triplet_vae": Capabilities("dvae.models.survey.supervised.triplet_vae"),
    "analogy": Capabilities("dvae.models.survey.supervised.analogy"),
    "transforming_ae": Capabilities("dvae.models.survey.supervised.transforming_ae"),
    "disbm": Capabilities("dvae.models.survey.supervised.disbm"),
}
MODELS = {
    "gmm_full": Capabilities("dvae.models.gmm_full", adapts=True),
    # It promises sharpened cuts, which only the default selection makes.
    "gmm_sharp": Capabilities("dvae.models.gmm_sharp", keeps_selection=False),
    "gmm_stick": Capabilities("dvae.models.gmm_stick"),
    "gmm_mean_field": Capabilities("dvae.models.gmm_mean_field", adapts=True),
    "gmm_anchored": Capabilities("dvae.models.gmm_anchored", adapts=True),
    "beta_vae": Capabilities("dvae.models.beta_vae", adapts=True),
    "beta_tcvae": Capabilities("dvae.models.beta_tcvae"),
    "gumbel": Capabilities("dvae.models.gumbel", adapts=True),
    "qlae": Capabilities("dvae.models.qlae"),
    "words": Capabilities(
        "dvae.models.words.model",
        may_draw=False,
        pretrained=True,
        takes_phrases=True,
    ),
    "backbone": Capabilities(
        "dvae.models.backbone.model",
        may_draw=False,
        pretrained=True,
        takes_embeddings=True,
        preparation={"image_size": 128},
    ),
    "pca": Capabilities("dvae.models.pca"),
    **SURVEY,
    **SUPERVISED,
}
NETWORKS = {
    "light": "dvae.networks.light",
    "conv": "dvae.networks.conv",
    "thesis": "dvae.networks.thesis",
}
_TABLES = {"model": {name: model.module for name, model in MODELS.items()}, "network": NETWORKS}


def capabilities(name: str) -> Capabilities:
    """What the model with this name can do. A user's own model has the defaults."""
    return MODELS.get(name) or Capabilities(name)


def import_own(given: Mapping[str, Any]) -> None:
    """Imports the `model` and the `network` that the user has named, if they are their own."""
    for kind, table in _TABLES.items():
        name = given.get(kind)
        if name is None or (isinstance(name, str) and _listed(kind, name)):
            continue
        cause = "it is not the name of a module"
        if isinstance(name, str) and all(part.isidentifier() for part in name.split(".")):
            try:
                importlib.import_module(name)
                continue
            except ImportError as error:
                cause = str(error)
        raise DvaeError(
            f"--{kind}={name} is not known ({cause}). Use one of {', '.join(table)}, or a module "
            "that is installed or on PYTHONPATH, such as my_package.module."
        )


def config_class(name: str, options: Mapping[str, Any]) -> type[Options]:
    """The model's `Config`, joined by that of the network in `options` if it has one."""
    config = _module("model", name).Config
    if "network" in options and hasattr(config, "network"):
        own = vars(_module("network", options["network"])).get("Config")
        return _joined(config, own) if own else config
    return config


def model_config(name: str, options: Mapping[str, Any]) -> Options:
    """Checks the options and fills in the model's defaults."""
    return config_class(name, options).from_mapping(options, name)


def build_model(name: str, options: Mapping[str, Any], shape: tuple[int, ...]) -> "Model":
    module = _module("model", name)
    config: Any = model_config(name, options)
    if "build" in vars(module):
        return module.build(config, shape)

    from dvae.models.vae import Vae  # Imports JAX.

    return Vae(config, shape, module.Space(config), _module("network", config.network).build)


@functools.cache
def _joined(model: type, network: type) -> type[Options]:
    return dataclasses.make_dataclass("Config", [], bases=(model, network), frozen=True)


def _listed(kind: str, name: str) -> str | None:
    """The module of a built-in name, or of one installed under dvae.models or dvae.networks."""
    if name in _TABLES[kind]:
        return _TABLES[kind][name]
    points = importlib.metadata.entry_points(group=f"dvae.{kind}s")
    return next((point.module for point in points if name in (point.name, point.module)), None)


def _module(kind: str, name: str) -> ModuleType:
    listed = _listed(kind, str(name))
    module = importlib.import_module(listed) if listed else sys.modules.get(str(name))
    if module is None:
        raise DvaeError(
            f"--{kind}={name} is not known. dvae imports no code that only a run folder names. If "
            f"you trust that module, name it again with --{kind}, or import it first in Python."
        )
    names = vars(module)
    config = names.get("Config", Options if kind == "network" else None)
    builds = "build" in names or (kind == "model" and "Space" in names)
    if not (builds and isinstance(config, type) and issubclass(config, Options)):
        needs = "`Config(VaeConfig)` and a `Space`" if kind == "model" else "a function `build`"
        raise DvaeError(
            f"--{kind}={name} is a module, but not a {kind}. Give it {needs}, as in "
            "docs/add-a-model.md. Any `Config` must derive from dvae.parts.Options."
        )
    return module
