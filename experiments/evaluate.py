"""Score a run's concepts, or any item table, against known factors.

Example:

  python -m experiments.evaluate --workdir=runs/demo --labels=factors.csv --json=scores.json
"""

import logging
import os

from absl import flags

import dvae
from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "The run to score.")
DATA = command.define(
    flags.DEFINE_string, "data", None, "The images. Default: those the run was trained on."
)
ITEMS = command.define(flags.DEFINE_string, "items", None, "A table to score instead of a run.")
LABELS = command.define(
    flags.DEFINE_string,
    "labels",
    None,
    "A table of id and one column a factor, for some or all items. Default: the data's own.",
)
BASELINE = command.define(
    flags.DEFINE_string,
    "baseline",
    None,
    "A run or an item table without supervision, against which cross-over is measured.",
)
FACTORS = command.define(flags.DEFINE_list, "factors", [], "The factors to score. Default: all.")
NOMINAL = command.define(
    flags.DEFINE_list, "nominal", [], "Factors whose numbers are names, not measurements."
)
PREFERENCES = command.define(
    flags.DEFINE_integer, "preferences", 20, "Simulated preferences for rule accuracy.", 0
)
SEED = command.define(flags.DEFINE_integer, "seed", 0, "Seeds the split and the preferences.", 0)
JSON = command.define(flags.DEFINE_string, "json", None, "Also write the scores to this file.")


def main() -> None:
    from dvae.evaluation.evaluate import evaluate
    from dvae.files import refuse_overwrites, write_json
    from dvae.tables.read import read_items, read_labels

    inputs = {flag.name: flag.value for flag in (DATA, ITEMS, LABELS, BASELINE)}
    refuse_overwrites(inputs, {"json": JSON.value})
    if bool(WORKDIR.value) == bool(ITEMS.value):
        raise DvaeError("Give either --workdir=RUN or --items=TABLE: what is to be scored.")
    if ITEMS.value:
        items, labels, images, data = read_items(ITEMS.value), None, None, DATA.value
    else:
        encoded = dvae.encode(WORKDIR.value, DATA.value, allow_empty=True)
        items, images, data = encoded.items, encoded.images, encoded.data
        labels = encoded.images.factors
        if encoded.was_told:
            logging.getLogger("dvae").warning(
                "This run was supervised on these images, so the scores may flatter it. Give "
                "--data others."
            )
    baseline = None
    if BASELINE.value and os.path.isdir(os.path.expanduser(BASELINE.value)):
        baseline = dvae.encode(BASELINE.value, data, allow_empty=True).items
    elif BASELINE.value:
        baseline = read_items(BASELINE.value)
    if LABELS.value:
        labels = read_labels(LABELS.value, items)
    if labels is None:
        raise DvaeError("These items come without factors. Give --labels=factors.csv.")
    result = evaluate(
        items,
        labels,
        images=images,
        baseline=baseline,
        factors=FACTORS.value,
        nominal=NOMINAL.value,
        preferences=PREFERENCES.value,
        seed=SEED.value,
    )
    if JSON.value:
        write_json(JSON.value, result.to_json())
    print(result)
    if WORKDIR.value:
        suggest("report", workdir=WORKDIR.value)
    else:
        suggest("learn", items=ITEMS.value, pairs="pairs.csv")


if __name__ == "__main__":
    command.run(main)
