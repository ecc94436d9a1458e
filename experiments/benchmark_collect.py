"""Measure a study's server under load, and whether a kill loses an answer.

It works on a copy of the run. Example:

  python -m experiments.benchmark_collect --workdir=runs/photos
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "A run, whose images are shown.")
PARTICIPANTS = command.define(flags.DEFINE_integer, "participants", 200, "At once.", 1, 800)
SECONDS = command.define(flags.DEFINE_integer, "seconds", 15, "Before the kill, and after.", 3, 400)
SEED = command.define(flags.DEFINE_integer, "seed", 0, "For when each begins.", 0)


def main() -> None:
    from dvae.present.markdown import print_tables
    from experiments.studies.machine import describe_machine
    from experiments.studies.study_load import HEADER, load_row

    if WORKDIR.value is None:
        raise DvaeError("No run. Give --workdir.")
    print(describe_machine())
    row = load_row(WORKDIR.value, PARTICIPANTS.value, SECONDS.value, SEED.value)
    print_tables([(HEADER, [row])])


if __name__ == "__main__":
    command.run(main)
