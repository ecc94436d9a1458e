"""Trains what is missing, then writes the page and its pictures."""

import hashlib
import logging
from pathlib import Path
from typing import Any

import jinja2

from dvae.concepts.stored import read_concepts
from dvae.files import kept_json, write_text
from dvae.present.markdown import spread
from dvae.sweeps.grid import Launcher, run_all
from dvae.sweeps.job import Job
from experiments.studies.machine import describe_machine
from experiments.studies.thesis import figures, tables
from experiments.studies.thesis.chapter6 import preference_tasks
from experiments.studies.thesis.claims import Claim, claims
from experiments.studies.thesis.likelihood import write_likelihoods
from experiments.studies.thesis.plan import Plan, make_plan

FORMAT_VERSION = 1
_SEEDS = 3
_FACE_FILES = ("faces_2.tar.gz", "factors_2.csv")

logger = logging.getLogger(__name__)


def reproduce(
    folder: Path, out: Path, faces: Path, launcher: Launcher, steps: int, choosers: int, seeds: int
) -> list[Claim]:
    """Writes `README.md` and its pictures into `out`. All else is kept in `folder`."""
    has_faces = all((faces / name).is_file() for name in _FACE_FILES)
    if not has_faces:
        logger.warning("%s lacks %s, so the faces are left out.", faces, " or ".join(_FACE_FILES))
    given = faces.resolve() if has_faces else None
    plans = [make_plan(folder, given, steps, seed) for seed in range(seeds)]
    plan, jobs = plans[0], list({j.folder: j for own in plans for j in own.jobs()}.values())
    run_all(folder, jobs, launcher)
    tasks = [_preference_tasks(folder, plan, seed, choosers) for seed in range(_SEEDS)]
    logger.info("Drawing the figures.")
    figures.draw_traversals(out / "models.png", plan.chairs)
    figures.draw_traversals(out / "categories.png", plan.categories)
    figures.draw_reconstructions(out / "collapse.png", plan.collapse["chairs, uniform"])
    figures.draw_curves(out / "chair-curves.png", plan.chairs)
    if plan.faces:
        figures.draw_curves(out / "face-curves.png", plan.faces)
    verdicts = claims(plans, tasks)
    write_text(out / "README.md", _page(plan, jobs, tasks, verdicts, steps, choosers))
    write_likelihoods(folder, out / "README.md")
    return verdicts


def _preference_tasks(folder: Path, plan: Plan, seed: int, choosers: int) -> dict[str, Any]:
    labels = {"beta_vae": "beta_vae, β=250", "gmm_full": "gmm_full, β=250", "pca": "pca"}
    runs = {model: plan.accuracy[label][seed].folder for model, label in labels.items()}
    inputs = " ".join(read_concepts(run)[-1].fingerprint for run in runs.values())
    path = (
        folder / f"chapter6-{hashlib.sha256(f'{inputs} {choosers}'.encode()).hexdigest()[:8]}.json"
    )
    logger.info("Chapter 6, seed %d.", seed)
    return kept_json(path, FORMAT_VERSION, lambda: preference_tasks(runs, seed, choosers))


def _page(
    plan: Plan,
    jobs: list[Job],
    tasks: list[dict[str, Any]],
    verdicts: list[Claim],
    steps: int,
    choosers: int,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("experiments.studies.thesis"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    main = {k: plan.accuracy[k] for k in ("gmm_full, β=250", "beta_vae, β=250", "pca")}
    return environment.get_template("page.md").render(
        claims=verdicts,
        steps=steps,
        choosers=choosers,
        machine=describe_machine(),
        runs=len(jobs),
        minutes=sum(tables.result(job)["processor_seconds"] or 0 for job in jobs) / 60,
        accuracy=tables.accuracy_table(plan.accuracy),
        metrics=tables.metrics_table(main),
        chairs=tables.discovery_table(plan.chairs),
        faces=tables.discovery_table(plan.faces) if plan.faces else None,
        categories=tables.discovery_table(plan.categories),
        collapse=tables.collapse_table(plan.collapse),
        preferences=tables.preference_table(tasks),
        written=tasks[0]["written"]["rules"],
        written_accuracy=spread([task["written"]["accuracy"] for task in tasks]),
    )
