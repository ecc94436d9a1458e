"""Draw what each concept changes: a few images, with it set to each of its classes.

Example:

  python -m experiments.traverse --workdir=runs/demo --out=traversals.png
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "The run folder.", required=True)
DATA = command.define(
    flags.DEFINE_string, "data", None, "The images. Default: those the run was trained on."
)
CONCEPT = command.define(
    flags.DEFINE_multi_string, "concept", [], "A concept's name or id. Repeat it. Default: all."
)
COUNT = command.define(flags.DEFINE_integer, "count", 3, "How many images are redrawn.", 1, 64)
SEED = command.define(flags.DEFINE_integer, "seed", 0, "Seeds the choice of those images.", 0)
OUT = command.define(flags.DEFINE_string, "out", "traversals.png", "Where to write the picture.")


def main() -> None:
    from dvae.concepts.encode import encode
    from dvae.files import refuse_overwrites
    from dvae.present.traversals import write_traversals

    refuse_overwrites({"data": DATA.value}, {"out": OUT.value})
    if not OUT.value.lower().endswith(".png"):
        raise DvaeError(f"--out={OUT.value}: the picture is a PNG. End its name in .png.")
    encoded = encode(WORKDIR.value, DATA.value)
    drawn = write_traversals(OUT.value, encoded, CONCEPT.value, COUNT.value, SEED.value)
    print(f"{drawn} concepts in {OUT.value}")
    suggest("name", workdir=WORKDIR.value)


if __name__ == "__main__":
    command.run(main)
