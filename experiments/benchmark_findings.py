"""Measure whether firm findings are true: absent on noise, and back again on other images.

It prints the tables of docs/results/findings.md. The sets are laid out as for benchmark_words.

Example: python -m experiments.benchmark_findings --photographs=data --parts=noise
"""

from pathlib import Path

from absl import flags

from dvae.options import check_choice
from experiments._command import Command

_PARTS = ("noise", "power", "halves")

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/words", "Holds one run a set.")
TOKENS = command.define(flags.DEFINE_enum, "tokens", None, ["all", "merged"], "For new runs.")
PHOTOGRAPHS = command.define(flags.DEFINE_string, "photographs", "data", "Holds the sets' folders.")
PARTS = command.define(flags.DEFINE_list, "parts", ",".join(_PARTS), f"Of {', '.join(_PARTS)}.")
SETS = command.define(
    flags.DEFINE_list, "sets", "oasis_beauty,paintings_abstract,ads", "For halves: rated sets."
)
SEED = command.define(flags.DEFINE_integer, "seed", 0, "The first seed.", 0)
TRIALS = command.define(flags.DEFINE_integer, "trials", 100, "For each kind of noise or taste.", 1)
CUTS = command.define(flags.DEFINE_integer, "cuts", 30, "For halves: how many cuts.", 1)


def main() -> None:
    from dvae.present.markdown import print_tables
    from experiments.studies.machine import describe_machine
    from experiments.studies.words import findings, taste

    for part in PARTS.value:
        check_choice("--parts", part, _PARTS)
    sets = taste.Sets(
        Path(PHOTOGRAPHS.value).expanduser(), Path(WORKDIR.value), tokens=TOKENS.value
    )
    cuts = range(SEED.value, SEED.value + CUTS.value)
    tables = {
        "noise": (
            ["noise", "trials", "a verdict other than `none`", "a firm condition"],
            findings.noise_rows(sets, TRIALS.value, SEED.value),
        ),
        "power": (
            ["taste", "trials", "it leads a pattern", "it is firm", "something else is firm"],
            findings.power_rows(sets, TRIALS.value, SEED.value),
        ),
        "halves": (
            ["set", "firm", "come back", "the same with an unused column", "in the means' rule"],
            (findings.coming_back(sets, name, cuts) for name in SETS.value),
        ),
    }
    print(describe_machine())
    print_tables(tables[part] for part in PARTS.value)


if __name__ == "__main__":
    command.run(main)
