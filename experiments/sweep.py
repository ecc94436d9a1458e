"""Train and score a grid of runs, and compare them in one table and plot.

Every flag of `train` takes a list; for files and --supervised, repeat the flag. The same
command resumes. Example:

  python -m experiments.sweep --model=gmm_full,beta_vae --beta=100,250 --seed=0,1,2
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest
from experiments._train_flags import define_grid_flags

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/sweep", "Holds one folder a run.")
GRID = define_grid_flags(command)
SCORE_DATA = command.define(
    flags.DEFINE_string, "score_data", None, "The images to score on. Default: each run's own."
)
LABELS = command.define(
    flags.DEFINE_string, "labels", None, "Factors, for scoring only. Default: the data's own."
)
FACTORS = command.define(flags.DEFINE_list, "factors", [], "The factors to score. Default: all.")
LAUNCHER = command.define(
    flags.DEFINE_enum, "launcher", "local", ["local", "slurm"], "Where to run."
)
JOBS = command.define(
    flags.DEFINE_integer, "jobs", None, "Runs at once. Default: one for each GPU or core.", 1
)
SLURM = command.define(
    flags.DEFINE_multi_string,
    "slurm",
    None,
    "A setting for sbatch, such as partition=gpu, gres=gpu:1 or time=60. Repeat the flag for more.",
)


def main() -> int:
    from dvae.data.load import canonical_source
    from dvae.sweeps.grid import Launcher, expand, failure, run_jobs
    from dvae.sweeps.job import Job, Scoring
    from dvae.sweeps.local import Local
    from dvae.sweeps.slurm import Slurm, parse_settings
    from dvae.sweeps.summary import summarise

    folder = Path(WORKDIR.value).expanduser()
    labels = Path(LABELS.value).expanduser().resolve() if LABELS.value else None
    if labels and not labels.is_file():
        raise DvaeError(f"{LABELS.value}: there is no such file. Check --labels.")
    data = SCORE_DATA.value and canonical_source(SCORE_DATA.value)
    scoring = Scoring(data, str(labels) if labels else None, {"factors": FACTORS.value})
    launcher: Launcher = Local(JOBS.value)
    if LAUNCHER.value == "slurm":
        launcher = Slurm(folder / "slurm", parse_settings(SLURM.value or []), JOBS.value)
    elif SLURM.value:
        raise DvaeError("--slurm has no effect on a local sweep. Add --launcher=slurm.")
    jobs = [Job.under(folder, options, scoring) for options in expand(GRID())]
    run_jobs(folder, jobs, launcher)
    table, best = summarise(folder, jobs)
    print(table)
    print(f"\nEvery run is in {folder / 'results.csv'}, and plotted in {folder / 'results.png'}.")
    failed = [job for job in jobs if not job.succeeded()]
    for job in failed:
        print(f"Failed: {job.folder.name}: {failure(job)}")
    if best:
        print(f"Best by agreement between seeds, without labels: {folder / best.folder.name}")
    if shown := best or next((job for job in jobs if job not in failed), None):
        suggest("report", workdir=folder / shown.folder.name)
    return 1 if failed else 0


if __name__ == "__main__":
    command.run(main)
