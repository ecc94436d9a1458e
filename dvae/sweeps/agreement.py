"""Ranks the runs of a sweep without labels."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dvae.evaluation.agreement import seed_agreement
from dvae.files import read_versioned_json
from dvae.sweeps.job import CODE_FILE, FORMAT_VERSION, Job

_MOST_OTHERS = 10


def agreements(jobs: Sequence[Job]) -> dict[Path, float]:
    """By folder, for each finished run that has another with the same options but the seed."""
    settings: dict[str, list[Job]] = {}
    for job in jobs:
        if job.succeeded() and (job.folder / CODE_FILE).exists():
            setting = json.dumps(job.options | {"seed": 0}, sort_keys=True)
            settings.setdefault(setting, []).append(job)
    scores = {}
    for group in (group for group in settings.values() if len(group) > 1):
        codes = [_code(job) for job in group]
        for i, job in enumerate(group):
            others = (codes[i + 1 :] + codes[:i])[:_MOST_OTHERS]
            scores[job.folder] = seed_agreement(codes[i], others)
    return scores


def _code(job: Job) -> np.ndarray:
    return np.array(read_versioned_json(job.folder / CODE_FILE, FORMAT_VERSION)["classes"], int)
