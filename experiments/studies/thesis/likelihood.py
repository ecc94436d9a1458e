"""Each model's held-out log-likelihood, from short runs at β = 1 on the colour chairs."""

import logging
import re
from pathlib import Path
from typing import Any

import dvae
from dvae.api.load import SAMPLES
from dvae.errors import DvaeError
from dvae.files import kept_json, write_text
from dvae.present.markdown import markdown_table
from experiments.studies.machine import describe_machine

FORMAT_VERSION = 1
STEPS = 400
MODELS: dict[str, dict[str, Any]] = {
    "dβ-VAE": {"model": "beta_vae"},
    "Gumbel, uniform": {"model": "gumbel"},
    "Gumbel, GCDF": {"model": "gumbel", "prior": "gaussian_cdf"},
    "mean field": {"model": "gmm_mean_field"},
    "anchored": {"model": "gmm_anchored"},
    "full": {"model": "gmm_full"},
}
_SHARED: dict[str, Any] = {
    "data": "chairs:count=2000",
    "image_size": 32,
    "beta": 1,
    "categories": 5,
}
_HELD_OUT = "chairs:count=256,seed=1"
_SECTION = re.compile(r"^## Held-out log-likelihood\n.*?(?=^## |\Z)", re.DOTALL | re.MULTILINE)

logger = logging.getLogger(__name__)


def write_likelihoods(folder: Path, page: Path) -> None:
    """Trains and scores what is missing, and writes its section of the page."""
    if not page.is_file():
        raise DvaeError(f"{page}: there is no such page. Run `reproduce` once without --only.")
    scores = {label: _score(folder / "likelihood", label) for label in MODELS}
    write_text(page, with_section(page.read_text(encoding="utf-8"), scores))


def with_section(page: str, scores: dict[str, dict]) -> str:
    """The page with these scores as its last section, in place of any earlier ones."""
    rows = [
        [
            label,
            f"{score['log_likelihood']:.0f} ± {score['standard_error']:.0f}",
            f"{score['elbo']:.0f}",
            f"{score['rate']:.1f}",
            f"{score['distortion']:.0f}",
            "no" if score["notes"] else "yes",
        ]
        for label, score in scores.items()
    ]
    header = ["model", "log-likelihood", "ELBO", "rate", "distortion", "trained on a bound"]
    images = min(score["images"] for score in scores.values())
    return f"""{_SECTION.sub("", page).rstrip()}

## Held-out log-likelihood

The thesis reports none. These are separate, short runs: seed 0, {STEPS:,} steps at β=1, five
categories, 2,000 colour chairs of 32×32 pixels, and a Gaussian likelihood. Figures are
[nats an image](../../elbo.md#scoring-a-trained-model) on {images} fresh chairs, with {SAMPLES}
samples each. ± is the standard error over chairs, not over seeds. The Gumbel-Softmax models are
scored under the relaxed prior, which their loss ignores, so their bounds are loose.
`python -m experiments.reproduce --only=likelihood` wrote them, on
{describe_machine()}.

{markdown_table(header, rows).rstrip()}
"""


def _score(folder: Path, label: str) -> dict:
    run = folder / "-".join([*MODELS[label].values(), str(STEPS)])

    def score() -> dict:
        logger.info("The likelihood of %s.", label)
        dvae.train(
            run, save_every=600, steps=STEPS, select="information", **_SHARED, **MODELS[label]
        )
        return dvae.load(run).score(_HELD_OUT)

    return kept_json(run / "likelihood.json", FORMAT_VERSION, score)
