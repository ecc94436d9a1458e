"""Runs the parts of the study, and gives their figures as the tables of docs/results/survey.md."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dvae.options import check_choice
from dvae.present.markdown import markdown_table, spread
from experiments.studies.machine import describe_machine
from experiments.studies.survey import toys
from experiments.studies.survey.runs import Runs

# For each toy set: its function, what that measures, and the digits to show.
_TOYS = {
    "rectangles": (toys.rectangles, "share of a component on one side", 2),
    "shapes": (toys.shapes, "places of 16 in one quantiser", 0),
    "patches": (toys.patches, "share of the patch that a component covers", 2),
}


def tables(folder: Path, out: Path, parts: Sequence[str], seeds: int) -> Iterator[str]:
    """Trains in `folder` and draws in `out`. Each table is given as soon as it is ready."""
    for part in parts:
        check_choice("--parts", part, list(_TOYS))
    runs = Runs(folder, seeds)
    yield f"Seeds: {seeds}, as median (least to most). Hardware: {describe_machine()}."
    for part in parts:
        study, measure, digits = _TOYS[part]
        measures = study(runs, out / f"survey_{part}.png")
        yield markdown_table([part, measure], [[k, spread(v, digits)] for k, v in measures.items()])
