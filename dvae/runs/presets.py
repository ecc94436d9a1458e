"""Named sets of training options. An option given beside a preset overrides it."""

from typing import Any

_CHAIRS = {"colour": "grey", "likelihood": "bernoulli", "beta": 5, "categories": 2}
_FACES = {"colour": "rgb", "likelihood": "gaussian_heads", "beta": 250, "categories": 5}
_THESIS = {
    "network": "thesis",
    "steps": 500_000,
    "batch_size": 16,
    "learning_rate": 1e-4,
    "schedule": "constant",
    "clip": 0,
    "beta_ramp": 0,
    "latents": 32,
}

# Set on shoes by the catalogue protocol, with seeds from 100 (docs/results/photographs.md).
PHOTOGRAPHS = "photographs"
_PHOTOGRAPHS = {
    "network": "conv",
    "likelihood": "correlated",
    "beta": 3,
    "steps": 2000,
    "learning_rate": 3e-3,
    "shift": 2,
}

# The thesis's exact settings (chapter 5), and the same models on the default network and recipe.
# Of those, only cpu_chairs has been run as it stands. docs/results/thesis gives its score. The
# thesis_* presets have not been run to their end, and cpu_faces only on grey faces with a third of
# its β.
PRESETS: dict[str, dict[str, Any]] = {
    "thesis_chairs": _CHAIRS | _THESIS,
    "thesis_faces": _FACES | _THESIS,
    "cpu_chairs": _CHAIRS,
    "cpu_faces": _FACES,
    PHOTOGRAPHS: _PHOTOGRAPHS,
}
