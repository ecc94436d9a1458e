"""Write the item table: one row an image, one column a concept.

Example:

  python -m experiments.encode --workdir=runs/demo --data=photos/ --out=items.csv
"""

from absl import flags

from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "The run folder.", required=True)
DATA = command.define(
    flags.DEFINE_string, "data", None, "The images. Default: those the run was trained on."
)
OUT = command.define(flags.DEFINE_string, "out", "items.csv", "Where to write the table.")
SELECT = command.define(
    flags.DEFINE_string,
    "select",
    None,
    "Choose the concepts anew. merged, the default for VAEs, makes one concept of each set of "
    "twins. information and variance keep each latent that passes that test. The run remembers it.",
)
EMBEDDINGS = command.define(
    flags.DEFINE_string, "embeddings", None, "Vectors for --data, if `train` had --embeddings."
)
SCORES = command.define(
    flags.DEFINE_bool, "scores", False, "Writes continuous scores in place of levels and classes."
)


def main() -> None:
    from dvae.concepts.encode import encode
    from dvae.files import refuse_overwrites
    from dvae.tables.write import write_items

    refuse_overwrites({"data": DATA.value, "embeddings": EMBEDDINGS.value}, {"out": OUT.value})
    encoded = encode(WORKDIR.value, DATA.value, select=SELECT.value, embeddings=EMBEDDINGS.value)
    write_items(OUT.value, encoded.scores if SCORES.value else encoded.items)
    print(
        f"{len(encoded.items.ids)} items and {len(encoded.items.columns)} concepts in {OUT.value}"
    )
    suggest("learn", workdir=WORKDIR.value, data=DATA.value, pairs="pairs.csv")


if __name__ == "__main__":
    command.run(main)
