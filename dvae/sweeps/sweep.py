"""Trains and scores a grid of runs: the `sweep` command as a function."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dvae.api.in_memory import as_files
from dvae.data.load import canonical_source
from dvae.errors import DvaeError
from dvae.files import PathLike, local_path
from dvae.runs.catalogue import FILES
from dvae.sweeps.grid import Launcher, expand, failure, run_jobs
from dvae.sweeps.job import Job, Scoring
from dvae.sweeps.local import Local
from dvae.sweeps.slurm import Slurm, parse_settings
from dvae.sweeps.summary import summarise

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Sweep:
    """A finished sweep. It shows itself as its table.

    Attributes:
        runs: The folder of each run that succeeded.
        best: The run that its other seeds agree with most. None if no setting has two seeds.
        failed: The reason for each run that failed, by folder.
    """

    workdir: Path
    table: str
    runs: list[Path]
    best: Path | None
    failed: dict[Path, str]

    def __repr__(self) -> str:
        failures = [f"Failed: {run.name}: {why}" for run, why in self.failed.items()]
        return "\n".join([self.table, *failures])

    def to_pandas(self) -> "pd.DataFrame":
        """One row a run, with its options and scores."""
        import pandas as pd

        return pd.read_csv(self.workdir / "results.csv", index_col="run", encoding="utf-8-sig")


def sweep(
    workdir: PathLike = "runs/sweep",
    *,
    score_data: Any = None,
    labels: Any = None,
    factors: Sequence[str] = (),
    launcher: str = "local",
    jobs: int | None = None,
    slurm: Sequence[str] = (),
    **grid: Any,
) -> Sweep:
    """Trains and scores every combination of the options, each in a process of its own.

    The same call resumes.

    Args:
        workdir: Holds one folder a run, `results.csv` and `results.png`.
        score_data: Other images to score on. VAEs then get their held-out likelihood too.
        labels: Factors, for scoring only. Those that train are `train_labels`.
        factors: The factors to score. By default, all.
        launcher: "local" or "slurm".
        jobs: How many run at once. By default, one for each GPU or core.
        slurm: Settings for sbatch, such as "partition=gpu".
        **grid: The options of `train`, each with one value or a list.

    Example:
        >>> sweep(model="beta_tcvae", gamma=[1, 5], seed=[0, 1]).best  # doctest: +SKIP
    """
    folder = local_path(workdir)
    if launcher not in ("local", "slurm"):
        raise DvaeError(f"--launcher={launcher} is not known. Use local or slurm.")
    if slurm and launcher == "local":
        raise DvaeError("--slurm has no effect on a local sweep. Add --launcher=slurm.")
    start: Launcher = Local(jobs)
    if launcher == "slurm":
        start = Slurm(folder / "slurm", parse_settings(slurm), jobs)
    scored = as_files({"data": score_data, "labels": labels}, folder)
    table = str(Path(scored["labels"]).expanduser().resolve()) if "labels" in scored else None
    if table and not os.path.isfile(table):
        raise DvaeError(f"{labels}: there is no such file. Check --labels.")
    data = canonical_source(scored["data"]) if "data" in scored else None
    scoring = Scoring(data, table, {"factors": list(factors)})
    grid = {"labels" if k == "train_labels" else k: v for k, v in grid.items() if v is not None}
    lists = {name: _values(name, values, folder) for name, values in grid.items()}
    planned = [Job.under(folder, options, scoring) for options in expand(lists)]
    run_jobs(folder, planned, start)
    text, best = summarise(folder, planned)
    failed = {folder / job.folder.name: failure(job) for job in planned if not job.succeeded()}
    runs = [folder / job.folder.name for job in planned if job.succeeded()]
    return Sweep(folder, text, runs, folder / best.folder.name if best else None, failed)


def _values(name: str, given: Any, folder: Path) -> list[Any]:
    """Plain values, which JSON can hold. An array or a list of images is one value of `data`."""
    many = isinstance(given, list | tuple | range | np.ndarray)
    if name == "data" and many:
        many = all(isinstance(source, str | os.PathLike) for source in given)
    values = list(given) if many else [given]
    if name in ("data", *FILES):
        return [as_files({name: value}, folder)[name] for value in values]
    values = [os.fspath(value) if isinstance(value, os.PathLike) else value for value in values]
    return [value.item() if isinstance(value, np.generic) else value for value in values]
