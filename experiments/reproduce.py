"""Rerun chapters 5 and 6 of the thesis, and write the tables and figures of the docs.

The same command resumes. Example:

  python -m experiments.reproduce --faces=data/cmu_faces
"""

from pathlib import Path

from absl import flags

from experiments._command import Command, suggest

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/thesis", "Holds one folder a run.")
OUT = command.define(flags.DEFINE_string, "out", "docs/results/thesis", "The folder of the page.")
FACES = command.define(
    flags.DEFINE_string,
    "faces",
    "data/cmu_faces",
    "A folder with the half-size CMU faces as faces_2.tar.gz, and factors_2.csv. If it is absent, "
    "they are left out.",
)
STEPS = command.define(
    flags.DEFINE_integer, "steps", 3000, "Steps a run for Table 5.4; the others get half.", 1
)
CHOOSERS = command.define(
    flags.DEFINE_integer, "choosers", 10, "Simulated choosers a seed for Table 6.1.", 1
)
SEEDS = command.define(
    flags.DEFINE_integer, "seeds", 3, "Seeds for sections 5.1 and 5.2. A verdict needs 3.", 1, 3
)
JOBS = command.define(
    flags.DEFINE_integer, "jobs", None, "Runs at once. Default: one for each GPU or core.", 1
)
ONLY = command.define(
    flags.DEFINE_enum, "only", None, ["likelihood"], "likelihood rewrites that section alone."
)


def main() -> None:
    from dvae.sweeps.local import Local
    from experiments.studies.thesis.likelihood import write_likelihoods
    from experiments.studies.thesis.reproduce import reproduce

    folder, out, faces = (Path(flag.value).expanduser() for flag in (WORKDIR, OUT, FACES))
    if ONLY.value:
        write_likelihoods(folder, out / "README.md")
    else:
        sizes = STEPS.value, CHOOSERS.value, SEEDS.value
        for claim in reproduce(folder, out, faces, Local(JOBS.value), *sizes):
            print(f"{claim.verdict:<12}  {claim.thesis} {claim.ours}")
    print(f"\nThe tables and figures are in {out / 'README.md'}.")
    suggest("train", preset="thesis_chairs")


if __name__ == "__main__":
    command.run(main)
