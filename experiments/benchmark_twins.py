"""Score gmm_full's concepts on the chairs, with its twins merged and apart.

It prints the table of docs/results/concepts.md. The same command resumes. Example:

  python -m experiments.benchmark_twins
"""

from pathlib import Path

from absl import flags

from experiments._command import Command

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/twins", "Holds one run a seed.")
FIRST_SEED = command.define(flags.DEFINE_integer, "first_seed", 20, "The first seed.", 0)
SEEDS = command.define(flags.DEFINE_integer, "seeds", 5, "How many seeds.", 1)


def main() -> None:
    from dvae.present.markdown import markdown_table
    from experiments.studies import twins
    from experiments.studies.machine import describe_machine

    seeds = range(FIRST_SEED.value, FIRST_SEED.value + SEEDS.value)
    print(markdown_table(twins.HEADER, twins.merged_and_not(Path(WORKDIR.value), seeds)))
    print(f"\nSeeds {', '.join(map(str, seeds))}; {describe_machine()}.")


if __name__ == "__main__":
    command.run(main)
