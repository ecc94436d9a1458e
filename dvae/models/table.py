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
from dvae.models.survey import table as survey
from dvae.runs.options import Options

if TYPE_CHECKING:
    from dvae.models.interface import Model

# Modules are named, not imported, so that listing the models does not load JAX.
MODELS = {
    "gmm_full": "dvae.models.gmm_full",
    "gmm_sharp": "dvae.models.gmm_sharp",
    "gmm_stick": "dvae.models.gmm_stick",
    "gmm_mean_field": "dvae.models.gmm_mean_field",
    "gmm_anchored": "dvae.models.gmm_anchored",
    "beta_vae": "dvae.models.beta_vae",
    "beta_tcvae": "dvae.models.beta_tcvae",
    "gumbel": "dvae.models.gumbel",
    "qlae": "dvae.models.qlae",
    "words": "dvae.models.words.model",
    "backbone": "dvae.models.backbone.model",
    "pca": "dvae.models.pca",
    **survey.MODELS,
    **survey.SUPERVISED,
}
NETWORKS = {"light": "dvae.networks.light", "thesis": "dvae.networks.thesis"}
_TABLES = {"model": MODELS, "network": NETWORKS}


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
