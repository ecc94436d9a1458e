"""Measure the rule learner: its speed, or its accuracy on cars or on fruit.

Prints the Markdown tables of docs/rules-results.md.

Example: python -m experiments.benchmark_rules --study=speed --seeds=5
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from dvae.report.markdown import markdown_lines
from experiments._command import Command, suggest

command = Command(__doc__)
STUDY = command.define(
    flags.DEFINE_enum, "study", "speed", ["speed", "cars", "fruit"], "One of speed, cars and fruit."
)
SEEDS = command.define(
    flags.DEFINE_integer, "seeds", 5, "For speed and cars: how many seeds, from 0.", lower_bound=1
)
SIZES = command.define(
    flags.DEFINE_integer, "sizes", 5, "For speed: how many sizes, from the smallest.", lower_bound=1
)
TIME_LIMIT = command.define(
    flags.DEFINE_float, "time_limit", 10, "For speed: plain clingo's seconds.", lower_bound=1
)
FOLDER = command.define(
    flags.DEFINE_string, "folder", None, "For cars: the folder of items1.csv and prefs1.csv."
)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "For fruit: a run on Fruits-360.")
LABELS = command.define(
    flags.DEFINE_string, "labels", None, "For fruit: a table of id, fruit, variety and mount."
)


def main() -> None:
    for flag in {"speed": (), "cars": (FOLDER,), "fruit": (WORKDIR, LABELS)}[STUDY.value]:
        if flag.value is None:
            raise DvaeError(f"--study={STUDY.value} needs --{flag.name}. See --help.")
    from dvae.api.inputs import gather_items
    from experiments.studies import rule_accuracy, rule_speed

    seeds = range(SEEDS.value)
    header: tuple[str, ...]
    if STUDY.value == "speed":
        header = rule_speed.HEADER
        rows = rule_speed.speed_table(rule_speed.SIZES[: SIZES.value], seeds, TIME_LIMIT.value)
    elif STUDY.value == "cars":
        header = rule_accuracy.CAR_HEADER
        rows = rule_accuracy.car_table(Path(FOLDER.value), seeds)
    else:
        header = rule_accuracy.FRUIT_HEADER
        items, _ = gather_items(workdir=WORKDIR.value)
        rows = rule_accuracy.fruit_table(items, Path(LABELS.value), seed=0)
    for line in markdown_lines(header, rows):
        print(line, flush=True)
    suggest("learn", items="items.csv", pairs="pairs.csv", folds=5, out="rules.lp")


if __name__ == "__main__":
    command.run(main)
