"""Runs the parts of the study, and gives their figures as the tables of docs/survey.md."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dvae.models.survey.table import MODELS
from dvae.pipeline.evaluate import evaluate
from dvae.runs.options import check_choice
from dvae.studies.machine import describe_machine
from dvae.studies.survey import toys
from dvae.studies.survey.runs import Runs
from dvae.studies.sweep.summary import spread

# For each toy set: its function, what that measures, and the digits to show.
_TOYS = {
    "rectangles": (toys.rectangles, "share of a component on one side", 2),
    "shapes": (toys.shapes, "places of 16 in one quantiser", 0),
    "patches": (toys.patches, "share of the patch that a component covers", 2),
}
_TRAINING, _SCORING = "chairs:count=4000", "chairs:count=2200,seed=1"
_SCORES = {"concepts": 0, "concept_accuracy": 2, "linear_probe": 2, "bits": 1, "variance_kept": 2}


def tables(folder: Path, out: Path, parts: Sequence[str], seeds: int) -> Iterator[str]:
    """Trains in `folder` and draws in `out`. Each table is given as soon as it is ready."""
    for part in parts:
        check_choice("parts", part, [*_TOYS, "chairs"])
    runs = Runs(folder, seeds)
    yield f"Seeds: {seeds}, as median (least to most). Hardware: {describe_machine()}."
    for part in parts:
        if part in _TOYS:
            study, measure, digits = _TOYS[part]
            measures = study(runs, out / f"survey_{part}.png")
            yield _table([part, measure], [[k, spread(v, digits)] for k, v in measures.items()])
        else:
            header = ["model", *(name.replace("_", " ") for name in _SCORES)]
            yield _table(header, [_on_chairs(runs, model) for model in ("pca", *MODELS)])


def _on_chairs(runs: Runs, model: str) -> list[str]:
    scores = [
        evaluate(run.items, run.images.factors, images=run.images, preferences=0).scores
        for run in runs.of(model, _TRAINING, _SCORING)
        if run.images.factors
    ]
    return [f"`{model}`", *(spread([s[k] for s in scores], n) for k, n in _SCORES.items())]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
