"""Reads finished runs into the figures that the page shows."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import entropy

from dvae.concepts.encode import encode
from dvae.concepts.latents import descriptive_latents
from dvae.concepts.stored import read_concepts
from dvae.present.markdown import spread
from dvae.sweeps.job import Job
from dvae.sweeps.summary import measures
from experiments.studies.thesis.plan import FACTORS, FRESH_CHAIRS

Table = list[list[str]]


class Selections(NamedTuple):
    """How many latents each way of choosing finds, and how many both do."""

    information: int
    variance: int
    both: int


def result(job: Job) -> dict[str, Any]:
    return job.result() or {}


def over_seeds(jobs: Sequence[Job], measure: str) -> list[float]:
    return [value for job in jobs if (value := measures(job).get(measure)) is not None]


def discovered(job: Job) -> int:
    return len(result(job)["scores"]["factors_discovered"])


def classes_in_use(job: Job) -> float:
    """The median, over the concepts, of e to the entropy of their classes: 1 to K."""
    concepts = read_concepts(job.folder)[-1].concepts
    return statistics.median([float(np.exp(entropy(c.shares))) for c in concepts] or [1.0])


def selections(folder: Path) -> Selections:
    code = encode(folder, FRESH_CHAIRS, allow_empty=True).code
    first, second = (
        {concept.latent for concept in descriptive_latents(code, by_variance)[1]}
        for by_variance in (False, True)
    )
    return Selections(len(first), len(second), len(first & second))


def accuracy_table(groups: Mapping[str, Sequence[Job]]) -> Table:
    names = [name.replace("_", " ") for name in FACTORS]
    table = [
        ["model", "seeds", *names, "mean of the four", "rule accuracy", "worst preference", "ties"]
    ]
    for label, jobs in groups.items():
        scores = [result(job)["scores"] for job in jobs]
        rules = [s["rule_accuracy"] for s in scores if s["rule_accuracy"]]
        each = [statistics.median(s["factors"][f]["accuracy"] for s in scores) for f in FACTORS]
        table.append(
            [
                label,
                str(len(jobs)),
                *(f"{accuracy:.2f}" for accuracy in each),
                spread(over_seeds(jobs, "concept_accuracy")),
                spread(over_seeds(jobs, "rule_accuracy")),
                f"{min(r['worst'] for r in rules):.2f}" if rules else "-",
                f"{statistics.mean(r['ties'] for r in rules):.0%}" if rules else "-",
            ]
        )
    return table


def metrics_table(groups: Mapping[str, Sequence[Job]]) -> Table:
    names = ["modularity", "explicitness", "compactness"]
    names += ["disentanglement", "completeness", "informativeness", "mig"]
    rows = [
        [label, *(spread(over_seeds(jobs, n), 2) for n in names)] for label, jobs in groups.items()
    ]
    perfect = result(next(iter(groups.values()))[0])["scores"]["perfect"]
    best = perfect["infomec"] | perfect["dci"] | {"mig": perfect["mig"]}
    header = [
        "model",
        *(f"InfoMEC {n}" for n in names[:3]),
        *(f"DCI {n}" for n in names[3:6]),
        "MIG",
    ]
    return [header, *rows, ["the perfect code", *(f"{best[name]:.2f}" for name in names)]]


def discovery_table(jobs: Mapping[str, Job]) -> Table:
    factors = list(result(next(iter(jobs.values())))["scores"]["factors"])
    names = [name.replace("_", " ") for name in factors]
    table = [["model", *names, "concepts", "classes in use", "reconstruction", "KL"]]
    for label, job in jobs.items():
        found = result(job)
        matches = [found["scores"]["factors"][factor] for factor in factors]
        table.append(
            [
                label,
                *(f"{m['accuracy']:.2f}{' ✓' * m['discovered']}" for m in matches),
                str(found["concepts"]),
                f"{classes_in_use(job):.1f}",
                f"{found['terms']['reconstruction']:.0f}",
                f"{found['terms']['kl']:.1f}",
            ]
        )
    return table


def collapse_table(jobs: Mapping[str, Job]) -> Table:
    rows = [
        [label, f"{r['beta']:g}", str(r["concepts"]), f"{r['terms']['kl']:.2f}"]
        for label, r in ((label, result(job)) for label, job in jobs.items())
    ]
    return [["data, prior", "β", "concepts", "KL"], *rows]


def preference_table(tasks: Sequence[Mapping[str, Any]]) -> Table:
    published = {"true factors": "0.88", "beta_vae": "0.86", "gmm_full": "0.79", "MLP": "0.87"}
    rows = [
        [
            name,
            published.get(name, "-"),
            *(spread([t["unwritten"][name][k] for t in tasks]) for k in (0, 1)),
        ]
        for name in tasks[0]["unwritten"]
    ]
    return [["learnt from", "thesis", "held-out answers", "noise-free preference"], *rows]
