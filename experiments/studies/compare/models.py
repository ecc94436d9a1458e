"""Every model on the same chairs, for the same steps, and with the same number of answers."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dvae.models.table import MODELS, capabilities, model_config
from dvae.present.markdown import markdown_table, spread
from dvae.sweeps.grid import Launcher, run_all
from dvae.sweeps.job import Job, Scoring

TRAINING, SCORING, SIZE = "chairs:count=4000", "chairs:count=2200,seed=1", 32
TERMS = ("direct", "inequality", "unnamed_inequality")
_OWN_IMAGES_ONLY = "multi_map_tsne"

# Each column's path in a job's result, and its digits.
_RANGES = {
    "concept accuracy": (("scores", "concept_accuracy"), 2),
    "rule accuracy": (("scores", "rule_accuracy", "median"), 2),
}
_MEDIANS = {
    "distillation": (("scores", "factorisation", "distillation"), 2),
    "disentangling": (("scores", "factorisation", "disentangling"), 2),
    "linear probe": (("scores", "linear_probe"), 2),
    "concepts": (("concepts",), 0),
    "bits": (("scores", "bits"), 0),
    "variance kept": (("scores", "variance_kept"), 2),
    "processor seconds": (("processor_seconds",), 0),
}


def settings() -> list[tuple[str, str]]:
    """Each model with its own form of supervision, if any, and then `gmm_full` with labels
    and with triplets. The study of correlated factors compares the other forms. Pretrained
    encoders are left out, since they have learnt from other images.
    """
    own = [(name, getattr(model_config(name, {}), "forms", [""])[0]) for name in MODELS]
    own = [(name, form) for name, form in own if not capabilities(name).pretrained]
    return own + [("gmm_full", form) for form in TERMS]


def compare_models(
    folder: Path, chosen: Sequence[tuple[str, str]], seeds: Sequence[int], launcher: Launcher
) -> str:
    """Trains what is missing, and gives the table in Markdown."""
    jobs = {s: [_job(folder, *s, seed) for seed in seeds] for s in chosen}
    pending = [job for same_seed in zip(*jobs.values(), strict=True) for job in same_seed]
    run_all(folder, pending, launcher)
    rows = [_row(*setting, group) for setting, group in jobs.items()]
    return markdown_table(["model", "supervision", *_RANGES, *_MEDIANS], rows)


def _job(folder: Path, model: str, form: str, seed: int) -> Job:
    options = {"model": model, "data": TRAINING, "image_size": SIZE, "seed": seed}
    scored = None if model == _OWN_IMAGES_ONLY else SCORING
    return Job.under(folder, options | ({"supervision": form} if form else {}), Scoring(scored))


def _row(model: str, form: str, jobs: Sequence[Job]) -> list[str]:
    def values(path: Sequence[str]) -> list[float]:
        found: list[Any] = [job.result() for job in jobs]
        for key in path:
            found = [part[key] for part in found if part[key] is not None]
        return found

    def median(path: Sequence[str], digits: int) -> str:
        return f"{statistics.median(found):.{digits}f}" if (found := values(path)) else "-"

    return [
        f"`{model}`" + " †" * (model == _OWN_IMAGES_ONLY),
        form.replace("_", " ") or "none",
        *(spread(values(path), digits) for path, digits in _RANGES.values()),
        *(median(*column) for column in _MEDIANS.values()),
    ]
