"""List a run's concepts, name them, check a name, or hide one.

Names flow into item tables, rules and the report. Saved rules keep their meaning. Examples:

  python -m experiments.name --workdir=runs/demo --auto
  python -m experiments.name --workdir=runs/demo --labels=factors.csv
  python -m experiments.name --workdir=runs/demo --concept=c07 --name=back --values=low,tall
  python -m experiments.name --workdir=runs/demo --concept=back --check=back.csv
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

command = Command(__doc__, opens_runs=True)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "The run folder.", required=True)
CONCEPT = command.define(flags.DEFINE_string, "concept", None, "The concept's id or its name.")
NAME = command.define(
    flags.DEFINE_string, "name", None, "What to call it. For both ends of a scale, 'low | high'."
)
VALUES = command.define(flags.DEFINE_list, "values", None, "A word for each class, in order.")
HIDE = command.define(
    flags.DEFINE_bool, "hide", None, "Keep it out of new rules. --nohide brings it back."
)
CHECK = command.define(
    flags.DEFINE_string, "check", None, "Tests and improves it, from ratings of a few images."
)
AUTO = command.define(
    flags.DEFINE_bool, "auto", False, "Names the concepts that a measure or a phrase fits."
)
LABELS = command.define(
    flags.DEFINE_string, "labels", None, "Names concepts from this table of a few labelled images."
)
WORDS = command.define(
    flags.DEFINE_string, "words", None, "Further phrases: for --auto, or to add to a words run."
)
ENCODER = command.define(
    flags.DEFINE_string, "encoder", None, "For --auto: another SigLIP, or none for measures alone."
)


def main() -> None:
    from dvae.api.name import check_name, list_concepts, name_concept, name_concepts

    if CONCEPT.value is None and any(f.present for f in (NAME, VALUES, HIDE, CHECK)):
        raise DvaeError("Say which concept to change, as in --concept=c07.")
    if any(flag.value for flag in (AUTO, LABELS, WORDS, ENCODER)):
        name_concepts(WORKDIR.value, **{f.name: f.value for f in (AUTO, LABELS, WORDS, ENCODER)})
    if CONCEPT.value is not None and (
        CHECK.value is None or NAME.present or VALUES.present or HIDE.present
    ):
        name_concept(
            WORKDIR.value, CONCEPT.value, name=NAME.value, values=VALUES.value, hidden=HIDE.value
        )
    if CHECK.value is not None:
        print(check_name(WORKDIR.value, NAME.value or CONCEPT.value, CHECK.value))
        return
    for concept in list_concepts(WORKDIR.value).concepts:
        print(concept)


if __name__ == "__main__":
    command.run(main)
