"""How much supervision, of which form, do correlated factors need? (The survey's 3.3.1.)

A model learns, without labels, from chairs whose back height and width go together. Answers about
those same chairs then name the two factors in its code. It is scored on chairs where the two are
independent, so that using one factor for the other costs it.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dvae.concepts.cuts import Space
from dvae.concepts.encode import encode
from dvae.concepts.probes import probe
from dvae.concepts.views import constrained_concepts
from dvae.errors import DvaeError
from dvae.evaluation.concept_accuracy import best_match
from dvae.files import kept_json
from dvae.present.figures import save_figure
from dvae.present.markdown import markdown_table
from dvae.supervision.label_table import table_factors
from dvae.supervision.sampling import sample_constraints, sample_labels
from dvae.sweeps.grid import Launcher, run_all
from dvae.sweeps.job import Job, Scoring
from dvae.tables.labels import table_labels
from experiments.studies.compare.models import SCORING, SIZE, TRAINING

FORMAT_VERSION = 1
FACTORS = ("back_height", "width")
CORRELATIONS = (0, 0.6, 0.9, 0.99)
BUDGETS = (10, 30, 100, 300, 1000, 3000)
FORMS = ("direct", "equality", "distance", "inequality", "analogy")
ENOUGH = 0.9

# For each form, and for "none", the accuracy at each budget. None if the images hold too few
# such constraints.
Curves = dict[str, Sequence[float | None]]

logger = logging.getLogger(__name__)


def supervision_needed(folder: Path, plot: Path, seeds: Sequence[int], launcher: Launcher) -> str:
    """Draws the plot, and gives a table of the least budget that reaches `ENOUGH`."""
    jobs = {c: [_job(folder, c, seed) for seed in seeds] for c in CORRELATIONS}
    run_all(folder, [job for group in jobs.values() for job in group], launcher)
    found = {c: [_kept_curves(job) for job in group] for c, group in jobs.items()}
    _draw(plot, found)

    def least(runs: Sequence[Curves], form: str) -> str:
        medians = np.median(_stacked(runs, form), axis=0)
        reached = [b for b, median in zip(BUDGETS, medians, strict=True) if median >= ENOUGH]
        return f"{reached[0]:,}" if reached else "-"

    rows = [[form, *(least(runs, form) for runs in found.values())] for form in FORMS]
    return markdown_table([f"answers to reach {ENOUGH}", *(f"ρ = {c}" for c in found)], rows)


def curves(run: Path, seed: int) -> Curves:
    """The mean accuracy of the two factors' concepts."""
    seen, unseen = encode(run), encode(run, SCORING)
    assert seen.images.factors is not None
    assert unseen.images.factors is not None
    known = table_factors(seen.images.factors, seen.images.ids, seen.data)
    truth = [table_labels(unseen.images.factors)[name].classes for name in FACTORS]
    space = Space(seen.code)

    def accuracy(form: str, budget: int) -> float | None:
        if form == "direct":
            asked = [factor for factor in known if factor.name in FACTORS]
            concepts = [probe(f, seen.code, space) for f in sample_labels(asked, budget, seed)]
        else:
            try:
                constraints = sample_constraints(form, known, FACTORS, budget, seed)
            except DvaeError:
                return None
            if len(constraints.rows) < budget:
                return None
            concepts = constrained_concepts(constraints, seen.code, space, 2)
        classes = np.stack([unseen.classes(concept) for concept in concepts], axis=1)
        return float(
            np.mean([best_match(classes[:, [i]], t).accuracy for i, t in enumerate(truth)])
        )

    own = np.stack([unseen.classes(concept) for concept in unseen.concepts.concepts], axis=1)
    alone = float(np.mean([best_match(own, t).accuracy for t in truth]))
    found: Curves = {form: [accuracy(form, budget) for budget in BUDGETS] for form in FORMS}
    return found | {"none": [alone] * len(BUDGETS)}


def _job(folder: Path, correlation: float, seed: int) -> Job:
    data = f"{TRAINING},{'+'.join(FACTORS)}={correlation}"
    options = {"model": "gmm_full", "data": data, "image_size": SIZE, "seed": seed}
    return Job.under(folder, options, Scoring(SCORING, options={"preferences": 0}))


def _kept_curves(job: Job) -> Curves:
    logger.info("Naming the factors of %s.", job.folder.name)
    path, seed = job.folder / "curves.json", job.options["seed"]
    return kept_json(path, FORMAT_VERSION, lambda: {"curves": curves(job.folder, seed)})["curves"]


def _stacked(runs: Sequence[Curves], form: str) -> np.ndarray:
    return np.array([run[form] for run in runs], float)


def _draw(path: Path, found: dict[float, list[Curves]]) -> None:
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    panels = figure.subplots(1, len(found), sharey=True, squeeze=False)[0]
    for axes, (correlation, runs) in zip(panels, found.items(), strict=True):
        for form, marker in zip(("none", *FORMS), " osD^v", strict=True):
            low, middle, high = np.quantile(_stacked(runs, form), [0, 0.5, 1], axis=0)
            style = {"color": "grey", "linestyle": "--"} if form == "none" else {}
            (line,) = axes.plot(BUDGETS, middle, marker=marker, markersize=4, label=form, **style)
            axes.fill_between(BUDGETS, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
        axes.set(xscale="log", title=f"correlation {correlation}", ylim=(0.48, 1))
        axes.set_xticks(BUDGETS, map(str, BUDGETS), fontsize=8)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("concept accuracy, on independent factors")
    figure.supxlabel("simulated answers about back height and width", fontsize=10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    save_figure(figure, path)
