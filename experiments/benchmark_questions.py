"""Measure effects, kinds of taste, rules for folders, and rates.

It prints the tables of docs/results/questions.md. The sets are laid out as for benchmark_words.

Example: python -m experiments.benchmark_questions --photographs=data --parts=effects
"""

from pathlib import Path

from absl import flags

from dvae.options import check_choice
from experiments._command import Command

_PARTS = ("effects", "planted", "food", "fashion", "fruit", "rates", "speed")

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/words", "Holds one run a set.")
TOKENS = command.define(flags.DEFINE_enum, "tokens", None, ["all", "merged"], "For new runs.")
PHOTOGRAPHS = command.define(flags.DEFINE_string, "photographs", "data", "Holds the sets' folders.")
PARTS = command.define(flags.DEFINE_list, "parts", ",".join(_PARTS), f"Of {', '.join(_PARTS)}.")
SEED = command.define(flags.DEFINE_integer, "seed", 0, "The first seed.", 0)
TRIALS = command.define(
    flags.DEFINE_integer, "trials", 20, "Effects get 25 times as many, and rates 5 times.", 1
)


def main() -> None:
    from dvae.present.markdown import print_tables
    from experiments.studies.machine import describe_machine
    from experiments.studies.questions import effects, folders, rates, segments
    from experiments.studies.rule_accuracy import FRUIT_HEADER
    from experiments.studies.words.taste import Sets

    for part in PARTS.value:
        check_choice("--parts", part, _PARTS)
    sets = Sets(Path(PHOTOGRAPHS.value).expanduser(), Path(WORKDIR.value), tokens=TOKENS.value)
    seed, trials = SEED.value, TRIALS.value
    seeds = range(seed, seed + trials)
    tables = {
        "effects": (effects.HEADER, effects.effect_rows(25 * trials, seed)),
        "planted": (segments.PLANTED_HEADER, segments.planted_rows(sets, trials, seed)),
        "food": (segments.FOOD_HEADER, segments.food_rows(sets, seeds[:5])),
        "fashion": (folders.FASHION_HEADER, folders.fashion_rows(sets, seeds)),
        "fruit": (FRUIT_HEADER, folders.fruit_rows(sets, seed)),
        "rates": (rates.HEADER, rates.rate_rows(sets, 5 * trials, seed)),
        "speed": (("", "time", "processor time", "memory", "rules"), segments.speed_rows(sets)),
    }
    print(describe_machine())
    print_tables(tables[part] for part in PARTS.value)


if __name__ == "__main__":
    command.run(main)
