"""Measure the rule learner: its trust, accuracy and speed, on simulated and on real choices.

Prints the Markdown tables of docs/results/rules.md.

Example: python -m experiments.benchmark_rules --study=speed --seeds=5
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from dvae.present.markdown import markdown_lines
from experiments._command import Command, suggest

command = Command(__doc__)
_STUDIES = ["speed", "trust", "sums", "chairs", "cars", "fruit", "timing"]
STUDY = command.define(flags.DEFINE_enum, "study", "speed", _STUDIES, "speed is that of the score.")
SEED = command.define(flags.DEFINE_integer, "seed", 0, "The first seed.", lower_bound=0)
SEEDS = command.define(
    flags.DEFINE_integer, "seeds", 5, "How many seeds; for trust, how many trials.", lower_bound=1
)
PEER = command.define(flags.DEFINE_bool, "peer", False, "For sums: FasterRisk too, if installed.")
RATINGS = command.define(flags.DEFINE_string, "ratings", None, "For timing: a CSV file of ratings.")
SIZES = command.define(
    flags.DEFINE_integer, "sizes", 5, "For speed: how many sizes, from the smallest.", lower_bound=1
)
TIME_LIMIT = command.define(
    flags.DEFINE_float, "time_limit", 10, "For speed: plain clingo's seconds.", lower_bound=1
)
FOLDER = command.define(
    flags.DEFINE_string,
    "folder",
    None,
    "For cars and timing: the folder of items1.csv and prefs1.csv.",
)
WORKDIR = command.define(
    flags.DEFINE_string,
    "workdir",
    None,
    "For fruit: a run on Fruits-360. For chairs: runs, with commas between.",
)
LABELS = command.define(
    flags.DEFINE_string, "labels", None, "For fruit: a table of id, fruit, variety and mount."
)


def main() -> None:
    for flag in {"cars": (FOLDER,), "chairs": (WORKDIR,), "fruit": (WORKDIR, LABELS)}.get(
        STUDY.value, ()
    ):
        if flag.value is None:
            raise DvaeError(f"--study={STUDY.value} needs --{flag.name}. See --help.")
    from dvae.api.learn import gather_items
    from experiments.studies import (
        rule_accuracy,
        rule_recovery,
        rule_speed,
        rule_timing,
        rule_trust,
    )

    seeds = range(SEED.value, SEED.value + SEEDS.value)
    header: tuple[str, ...]
    if STUDY.value == "speed":
        header = rule_speed.HEADER
        rows = rule_speed.speed_table(rule_speed.SIZES[: SIZES.value], seeds, TIME_LIMIT.value)
    elif STUDY.value == "trust":
        header, rows = rule_trust.HEADER, rule_trust.trust_table(SEEDS.value, SEED.value)
    elif STUDY.value == "sums":
        header, rows = rule_recovery.SUMS_HEADER, rule_recovery.sums_table(seeds, PEER.value)
    elif STUDY.value == "chairs":
        header = rule_recovery.CHAIRS_HEADER
        rows = rule_recovery.chairs_table(WORKDIR.value.split(","), SEED.value)
    elif STUDY.value == "timing":
        cars, ratings = (flag.value and Path(flag.value) for flag in (FOLDER, RATINGS))
        header, rows = rule_timing.HEADER, rule_timing.timing_table(cars, ratings, SEED.value)
    elif STUDY.value == "cars":
        header = rule_accuracy.CAR_HEADER
        rows = rule_accuracy.car_table(Path(FOLDER.value), seeds)
    else:
        header = rule_accuracy.FRUIT_HEADER
        items, _ = gather_items(workdir=WORKDIR.value)
        rows = rule_accuracy.fruit_table(items, Path(LABELS.value), seed=SEED.value)
    for line in markdown_lines(header, rows):
        print(line, flush=True)
    suggest("learn", items="items.csv", pairs="pairs.csv", out="rules.lp")


if __name__ == "__main__":
    command.run(main)
