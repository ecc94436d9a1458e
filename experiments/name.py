"""List a run's concepts, or name or hide one.

Names flow into item tables, rules and the report. Saved rules keep their meaning. Example:

  python -m experiments.name --workdir=runs/demo --concept=c07 --name=back --values=low,tall
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "The run folder.", required=True)
CONCEPT = command.define(flags.DEFINE_string, "concept", None, "The concept's id or its name.")
NAME = command.define(flags.DEFINE_string, "name", None, "What to call it.")
VALUES = command.define(flags.DEFINE_list, "values", None, "A word for each class, in order.")
HIDE = command.define(
    flags.DEFINE_bool, "hide", None, "Keep it out of new rules. --nohide brings it back."
)


def main() -> None:
    from dvae.api.name import list_concepts, name_concept

    if CONCEPT.value is not None:
        concepts = name_concept(
            WORKDIR.value, CONCEPT.value, name=NAME.value, values=VALUES.value, hidden=HIDE.value
        )
    elif NAME.present or VALUES.present or HIDE.present:
        raise DvaeError("Say which concept to change, as in --concept=c07.")
    else:
        concepts = list_concepts(WORKDIR.value)
    for concept in concepts.concepts:
        shares = zip(concept.cells, concept.shares, strict=True)
        said = ", ".join(f"{value} ({share:.0%})" for value, share in shares)
        print(f"{concept.id} {concept.name}".strip() + f": {said}" + "; hidden" * concept.hidden)


if __name__ == "__main__":
    command.run(main)
