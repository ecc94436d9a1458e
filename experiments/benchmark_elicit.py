"""Measure the choosing page with simulated choosers: answers needed, or the wait for a pair.

Prints the figures of docs/results/elicit.md. But for replay, the runs must be of the chairs.

Example: python -m experiments.benchmark_elicit --workdirs=runs/a,runs/b --out=curve.png
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__)
STUDY = command.define(
    flags.DEFINE_enum,
    "study",
    "answers",
    ["answers", "wait", "claims", "replay", "pictures"],
    "One of answers, wait, claims, replay and pictures.",
)
WORKDIRS = command.define(flags.DEFINE_list, "workdirs", [], "Runs on the chairs.")
SEED = command.define(flags.DEFINE_integer, "seed", 0, "Seeds the choosers.", lower_bound=0)
PREFERENCES = command.define(
    flags.DEFINE_integer, "preferences", 20, "For answers: choosers for each run.", lower_bound=2
)
FORCED = command.define(
    flags.DEFINE_bool, "forced", False, 'For answers: choosers never say "no preference".'
)
RATINGS = command.define(flags.DEFINE_string, "ratings", None, "For replay: each person's ratings.")
FRUITS = command.define(
    flags.DEFINE_string, "fruits", None, "For pictures: the folder of Fruits-360."
)
OUT = command.define(
    flags.DEFINE_string, "out", None, "Where to draw the curves, or a folder for pictures."
)


def main() -> None:
    if not WORKDIRS.value:
        raise DvaeError("No runs. Give --workdirs, folders that `train --data=chairs` made.")
    import numpy as np

    from experiments.studies import doc_pictures, elicitation, page_answers, page_speed
    from experiments.studies.machine import describe_machine

    if STUDY.value == "answers":
        curves = elicitation.learning_curves(
            WORKDIRS.value, preferences=PREFERENCES.value, seed=SEED.value, forced=FORCED.value
        )
        print("\n".join(elicitation.summary(curves)))
        if OUT.value:
            elicitation.draw_curves(Path(OUT.value), curves)
    elif STUDY.value == "claims":
        print("\n".join(page_answers.claims(WORKDIRS.value, PREFERENCES.value, SEED.value)))
    elif STUDY.value == "pictures":
        if len(WORKDIRS.value) != 2 or not FRUITS.value or not OUT.value:
            raise DvaeError(
                "--study=pictures needs --fruits, --out and --workdirs=DEMO,NEW_FOLDER."
            )
        demo, workdir = map(Path, WORKDIRS.value)
        doc_pictures.take_pictures(demo, Path(FRUITS.value), workdir, Path(OUT.value))
    elif STUDY.value == "replay":
        if RATINGS.value is None:
            raise DvaeError("--study=replay needs --ratings, a file with a column of people.")
        seeds = range(SEED.value, SEED.value + 5)
        print("\n".join(page_answers.replay(WORKDIRS.value[0], RATINGS.value, seeds)))
    else:
        print("| run | median ms | 95th percentile | longest | server's CPU, mean |")
        print("|---" * 5 + "|")
        for place, workdir in enumerate(WORKDIRS.value):
            wait, cpu = page_speed.waits(workdir, seed=SEED.value + place).T
            cells = [f"{ms:.0f}" for ms in (*np.percentile(wait, [50, 95, 100]), cpu.mean())]
            print(f"| {' | '.join([Path(workdir).name, *cells])} |", flush=True)
    print(describe_machine())
    suggest("elicit", workdir=WORKDIRS.value[0])


if __name__ == "__main__":
    command.run(main)
