"""Train and score a grid of runs, and compare them in one table and plot.

Every flag of `train` takes a list; for files and --supervised, repeat the flag. The same
command resumes. Example:

  python -m experiments.sweep --model=gmm_full,beta_vae --beta=100,250 --seed=0,1,2
"""

from absl import flags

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
    from dvae.sweeps.sweep import sweep

    done = sweep(
        WORKDIR.value,
        score_data=SCORE_DATA.value or None,
        labels=LABELS.value or None,
        factors=FACTORS.value,
        launcher=LAUNCHER.value,
        jobs=JOBS.value,
        slurm=SLURM.value or [],
        **GRID(),
    )
    table, plot = (done.workdir / f"results.{kind}" for kind in ("csv", "png"))
    print(f"{done}\n\nEvery run is in {table}, and plotted in {plot}.")
    if done.best:
        print(f"Best by agreement between seeds, without labels: {done.best}")
    if done.runs:
        suggest("report", workdir=done.best or done.runs[0])
    return 1 if done.failed else 0


if __name__ == "__main__":
    command.run(main)
