"""The table of models. A model's module has a `Config` and `build(config, image_shape)`."""

import importlib
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dvae.models.survey import table as survey
from dvae.runs.options import Options, check_choice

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
    "gumbel": "dvae.models.gumbel",
    "qlae": "dvae.models.qlae",
    "words": "dvae.models.words.model",
    "backbone": "dvae.models.backbone.model",
    "pca": "dvae.models.pca",
    **survey.MODELS,
    **survey.SUPERVISED,
}


def model_config(name: str, options: Mapping[str, Any]) -> Options:
    """Checks the options and fills in the model's defaults."""
    return _module(name).Config.from_mapping(options, name)


def build_model(name: str, options: Mapping[str, Any], shape: tuple[int, ...]) -> "Model":
    return _module(name).build(model_config(name, options), shape)


def _module(name: str) -> ModuleType:
    check_choice("model", name, list(MODELS))
    return importlib.import_module(MODELS[name])
