"""One run of a sweep, as a process of its own: `python -m dvae.sweeps.job FOLDER`.

A sweep's run is a process of its own, so a crash or a leak ends with it. On Slurm, only a command
line passes through submitit's pickles, and results are read from JSON.
"""

import dataclasses
import hashlib
import json
import logging
import math
import os
import re
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.runs.metrics import read_metrics

FORMAT_VERSION = 1
CODE_FILE = "code.json"
_CODE_ITEMS, _CODE_CONCEPTS = 2000, 64


@dataclass(frozen=True)
class Scoring:
    """How finished runs are scored. Without factors, only their training terms are given.

    Attributes:
        data: The images to score on. By default, each run's own.
        labels: A table of factors. By default, those that come with the images.
        options: Passed on to `evaluate`.
    """

    data: str | None = None
    labels: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """A run to train and score. Its folder also holds `job.json`, `job.log`, `result.json`, and
    in `code.json` the classes of some images, to compare it with other seeds.
    """

    folder: Path
    options: dict[str, Any]
    scoring: Scoring

    @classmethod
    def under(cls, parent: Path, options: Mapping[str, Any], scoring: Scoring) -> "Job":
        """Names the folder from the options, so that a grid can grow and keep its runs."""
        ordered = dict(sorted(options.items()))
        code = hashlib.sha256(json.dumps(ordered).encode()).hexdigest()[:6]
        words = [f"{k}={Path(v).name if isinstance(v, str) else v}" for k, v in ordered.items()]
        name = re.sub(r"[^\w=.-]+", "_", "-".join(words), flags=re.ASCII)[:100]
        return cls(parent.absolute() / f"{name}-{code}".lstrip("-"), ordered, scoring)

    @property
    def log(self) -> Path:
        return self.folder / "job.log"

    def prepare(self) -> list[str]:
        """Writes the job down, and gives the command that runs it."""
        write_json(self.folder / "job.json", {"format_version": FORMAT_VERSION, **self._record()})
        (self.folder / "result.json").unlink(missing_ok=True)
        return [sys.executable, "-m", "dvae.sweeps.job", str(self.folder)]

    def result(self) -> dict[str, Any] | None:
        """What this very job left, which has an `error` if it failed. None if it left nothing."""
        try:
            result = read_versioned_json(self.folder / "result.json", FORMAT_VERSION)
        except DvaeError:
            return None
        return result if result.get("job") == json.loads(json.dumps(self._record())) else None

    def succeeded(self) -> bool:
        return "error" not in (self.result() or {"error": None})

    def run(self) -> bool:
        try:
            outcome = self._train_and_score()
        except DvaeError as error:
            outcome = {"error": str(error)}
        result = {"format_version": FORMAT_VERSION, "job": self._record(), **outcome}
        write_json(self.folder / "result.json", result)
        return "error" not in outcome

    def _record(self) -> dict[str, Any]:
        return {"options": self.options, "scoring": dataclasses.asdict(self.scoring)}

    def _train_and_score(self) -> dict[str, Any]:
        from dvae.api.load import LoadedModel
        from dvae.api.train import train
        from dvae.concepts.encode import encode
        from dvae.evaluation.evaluate import evaluate
        from dvae.tables.read import read_labels

        started = time.monotonic() - sum(row["seconds"] for row in read_metrics(self.folder))
        resumed, processor_started = bool(read_metrics(self.folder)), time.process_time()
        run = train(self.folder, **self.options)
        processor_seconds = None if resumed else time.process_time() - processor_started
        wall_seconds = time.monotonic() - started
        encoded = encode(self.folder, self.scoring.data, allow_empty=True)
        sample = np.random.default_rng(0).permutation(len(encoded.items.ids))[:_CODE_ITEMS]
        concepts = encoded.concepts.concepts[:_CODE_CONCEPTS]
        columns = [encoded.classes(concept)[sample] for concept in concepts]
        classes = np.reshape(columns, (len(concepts), len(sample))).T.tolist()
        write_json(self.folder / CODE_FILE, {"format_version": FORMAT_VERSION, "classes": classes})
        labels, scores = encoded.images.factors, None
        if self.scoring.labels:
            labels = read_labels(self.scoring.labels, encoded.items)
        if labels is not None:
            options = self.scoring.options
            scores = evaluate(encoded.items, labels, images=encoded.images, **options).to_json()
        likelihood = None
        if self.scoring.data and encoded.trained.is_vae:
            likelihood = LoadedModel(encoded.trained).score(encoded.images.images)
        rows = read_metrics(self.folder)
        last = rows[-min(10, math.ceil(len(rows) / 4)) :]  # A short run's early rows are far off.
        return {
            "beta": run.config.options.get("beta"),
            "concepts": len(encoded.items.columns),
            "terms": {k: sum(row[k] for row in last) / len(last) for k in (last or [{}])[0]},
            "scores": scores,
            "likelihood": likelihood,
            "scored_on_told": encoded.was_supervised and scores is not None,
            "seconds": sum(row["seconds"] for row in rows),
            "wall_seconds": wall_seconds,
            "processor_seconds": processor_seconds,
        }


def _main(folder: Path) -> int:
    log = logging.FileHandler(folder / "job.log", encoding="utf-8")
    assert log.stream is not None, "the handler opens its file at once"
    os.dup2(log.stream.fileno(), sys.stderr.fileno())  # Under Slurm, a crash would go elsewhere.
    logger = logging.getLogger("dvae")
    logger.addHandler(log)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    record = read_versioned_json(folder / "job.json", FORMAT_VERSION)
    try:
        return 0 if Job(folder, record["options"], Scoring(**record["scoring"])).run() else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
