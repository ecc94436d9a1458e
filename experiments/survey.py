"""Draw the toy figures of Ridgeway's survey.

The same command resumes. Example:

  python -m experiments.survey --parts=rectangles,shapes --out=figures
"""

from pathlib import Path

from absl import flags

from experiments._command import Command, suggest

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/survey", "Holds one folder a run.")
OUT = command.define(flags.DEFINE_string, "out", "docs/images", "The folder of the figures.")
PARTS = command.define(
    flags.DEFINE_list, "parts", "rectangles,shapes,patches", "The sets to train on."
)
SEEDS = command.define(flags.DEFINE_integer, "seeds", 3, "Runs of each model on each set.", 1)


def main() -> None:
    from experiments.studies.survey.study import tables

    folder, out = (Path(flag.value).expanduser() for flag in (WORKDIR, OUT))
    for table in tables(folder, out, PARTS.value, SEEDS.value):
        print(table, end="\n\n", flush=True)
    suggest("train", model="ica", data="rectangles", latents=4)


if __name__ == "__main__":
    command.run(main)
