"""Compare the models' concepts on generated images and on photographs.

It prints the last table of docs/results/models.md. The same command resumes. Example:

  python -m experiments.benchmark_concepts --sets=chairs,houses
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/concepts", "Holds one folder a run.")
SETS = command.define(
    flags.DEFINE_list, "sets", [], "Of chairs, houses, cmu_faces, coil20, fruits360. Default: all."
)
PHOTOGRAPHS = command.define(
    flags.DEFINE_string, "photographs", "data", "Holds a folder for each public set."
)
FIRST_SEED = command.define(flags.DEFINE_integer, "first_seed", 10, "The first seed.", 0)
SEEDS = command.define(flags.DEFINE_integer, "seeds", 3, "How many seeds.", 1)
JOBS = command.define(
    flags.DEFINE_integer, "jobs", None, "Runs at once. Default: one for each GPU or core.", 1
)


def main() -> None:
    from dvae.sweeps.local import Local
    from experiments.studies.concepts import comparison

    if unknown := set(SETS.value) - set(comparison.SETS):
        raise DvaeError(f"--sets: no set {min(unknown)!r}. Use {', '.join(comparison.SETS)}.")
    folder, root = (Path(flag.value).expanduser() for flag in (WORKDIR, PHOTOGRAPHS))
    seeds = range(FIRST_SEED.value, FIRST_SEED.value + SEEDS.value)
    print(comparison.compare(folder, root, SETS.value or comparison.SETS, seeds, Local(JOBS.value)))


if __name__ == "__main__":
    command.run(main)
