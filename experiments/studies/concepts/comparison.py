"""Trains what is missing, scores every run on images that it never saw, and makes one table."""

import logging
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvae.concepts.encode import encode
from dvae.concepts.stored import read_concepts
from dvae.evaluation.concept_accuracy import CHOOSE_ON, best_match
from dvae.evaluation.rule_accuracy import as_choices, simulated_tasks
from dvae.evaluation.simulated import agreement
from dvae.files import kept_json
from dvae.learning.calls import learn_preferences
from dvae.present.markdown import markdown_table, spread
from dvae.sweeps.agreement import agreements
from dvae.sweeps.grid import Launcher, run_all
from dvae.sweeps.job import Job, Scoring
from dvae.tables.labels import table_labels
from experiments.studies.concepts import sets
from experiments.studies.machine import describe_machine
from experiments.studies.thesis.chapter6 import mlp_accuracies

FORMAT_VERSION = 1
_PREFERENCES = 20

# A setting is a model at its defaults, or with the split's labels and the options below.
_BASELINES = ("pca", "beta_vae")
_SETTINGS = {
    "chairs": (*_BASELINES, "gmm_full", "gmm_stick", "qlae", "gmm_sharp", "beta_vae labels"),
    "houses": (*_BASELINES, "gmm_sharp", "beta_vae labels"),
    **dict.fromkeys(sets.PHOTOGRAPHS, (*_BASELINES, "backbone", "backbone labels")),
}
_WITH_LABELS = {"beta_vae": {"latents": 64, "steps": 5000}, "backbone": {}}
SETS = tuple(_SETTINGS)

logger = logging.getLogger(__name__)


class _Entry(NamedTuple):
    name: str
    setting: str
    split: sets.Split
    job: Job


def compare(
    folder: Path, root: Path, names: Sequence[str], seeds: Sequence[int], launcher: Launcher
) -> str:
    """The table, in Markdown. `root` holds a folder for each set of photographs."""
    entries = [entry for name in names for entry in _entries(folder, root, name, seeds)]
    jobs = [entry.job for entry in entries]
    run_all(folder, jobs, launcher)
    agreed = agreements(jobs)
    rows: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for entry in entries:
        row = _scores(entry) | {"agreement": agreed.get(entry.job.folder)}
        rows.setdefault((entry.name, entry.setting), []).append(row)
    header = ["images", "model", "concepts", "classes", "agreement", "concept accuracy"]
    header += ["rule accuracy", "worst", "MLP", "training, s"]
    table = markdown_table(header, (_line(*key, group) for key, group in rows.items()))
    return f"{table}\n\nSeeds {', '.join(map(str, seeds))}; {describe_machine()}."


def _entries(folder: Path, root: Path, name: str, seeds: Sequence[int]) -> list[_Entry]:
    if name in sets.GENERATED:
        splits = [sets.generated_split(folder, name, seed) for seed in seeds]
    elif (root / name).is_dir():
        splits = [sets.photograph_split(folder, root, name, seed) for seed in seeds]
    else:
        logger.warning("%s is absent, so it is left out.", root / name)
        return []
    entries = []
    for setting in _SETTINGS[name]:
        model, _, labelled = setting.partition(" ")
        for seed, split in zip(seeds, splits, strict=True):
            options = {"model": model, "data": split.training, "seed": seed}
            if labelled:
                options |= {"labels": str(split.labels.resolve()), **_WITH_LABELS[model]}
            job = Job.under(folder, options, Scoring(split.scored, options={"preferences": 0}))
            entries.append(_Entry(name, setting, split, job))
    return entries


def _scores(entry: _Entry) -> dict[str, Any]:
    """Kept in the run's folder, under its concepts' fingerprint."""
    run = entry.job.folder
    path = run / f"comparison-{read_concepts(run)[-1].fingerprint}.json"
    logger.info("Scoring %s.", run.name)
    return kept_json(path, FORMAT_VERSION, lambda: _score(entry))


def _score(entry: _Entry) -> dict[str, Any]:
    split, encoded = entry.split, encode(entry.job.folder, entry.split.scored, allow_empty=True)
    concepts, items, truth = encoded.concepts.concepts, encoded.items, table_labels(split.truth)
    code = np.stack([encoded.classes(concept) for concept in concepts], axis=1)
    rows = np.concatenate([split.seen[:CHOOSE_ON], split.unseen])
    matches = {n: best_match(code[rows], t.classes[rows]) for n, t in truth.items()}
    seed, rules, networks = entry.job.options["seed"], [], []
    for training, test in simulated_tasks(truth, _PREFERENCES, seed, (split.seen, split.unseen)):
        if concepts:
            ranks = learn_preferences(items, as_choices(items.ids, training), folds=0).rules.ranks(
                items
            )
        rules.append(agreement(ranks, test)[0] if concepts else 0.5)
        if entry.setting == "beta_vae":
            networks += mlp_accuracies(encoded.code.values[..., 0], training, [test])
    return {
        "concepts": len(concepts),
        "classes": [len(concept.shares) for concept in concepts],
        "factors": {name: match.accuracy for name, match in matches.items()},
        "concept_accuracy": statistics.mean(match.accuracy for match in matches.values()),
        "rule_accuracy": statistics.median(rules),
        "worst": min(rules),
        "mlp": statistics.median(networks) if networks else None,
        "seconds": (entry.job.result() or {})["seconds"] or None,
    }


def _line(name: str, setting: str, rows: Sequence[dict[str, Any]]) -> list[str]:
    def known(key: str) -> list[float]:
        return [row[key] for row in rows if row[key] is not None]

    def middle(key: str, digits: int) -> str:
        return f"{statistics.median(known(key)):.{digits}f}" if known(key) else "-"

    model, _, labelled = setting.partition(" ")
    classes = sorted({count for row in rows for count in row["classes"]}) or [0]
    return [
        name,
        f"`{model}`" + (f", {100 if name in sets.GENERATED else 200} labels" if labelled else ""),
        middle("concepts", 0),
        " to ".join(map(str, dict.fromkeys([classes[0], classes[-1]]))),
        middle("agreement", 1),
        spread(known("concept_accuracy")),
        spread(known("rule_accuracy")),
        f"{min(known('worst')):.2f}",
        middle("mlp", 3),
        middle("seconds", 0),
    ]
