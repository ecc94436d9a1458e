"""Score a VAE's likelihood, and a run's concepts or any item table against known factors.

Example:

  python -m experiments.evaluate --workdir=runs/demo --labels=factors.csv --json=scores.json
"""

import logging
import os
from typing import Any

from absl import flags

import dvae
from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)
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
SAMPLES = command.define(
    flags.DEFINE_integer, "samples", 64, "Importance samples an image, or 0 for no likelihood.", 0
)
JSON = command.define(flags.DEFINE_string, "json", None, "Also write the scores to this file.")


def main() -> None:
    from dvae.evaluation.evaluate import FORMAT_VERSION, evaluate
    from dvae.files import refuse_overwrites, write_json
    from dvae.tables.read import read_items, read_labels

    inputs = {flag.name: flag.value for flag in (DATA, ITEMS, LABELS, BASELINE)}
    refuse_overwrites(inputs, {"json": JSON.value})
    if bool(WORKDIR.value) == bool(ITEMS.value):
        raise DvaeError("Give either --workdir=RUN or --items=TABLE: what is to be scored.")
    likelihood = None
    if ITEMS.value:
        items, labels, images, data = read_items(ITEMS.value), None, None, DATA.value
    else:
        encoded = dvae.encode(WORKDIR.value, DATA.value, allow_empty=True)
        items, images, data = encoded.items, encoded.images, encoded.data
        labels = encoded.images.factors
        if encoded.was_supervised:
            logging.getLogger("dvae").warning(
                "This run was supervised on these images, so the scores may flatter it. Give "
                "--data others."
            )
        likelihood = _likelihood(encoded) if SAMPLES.value else None
    baseline = None
    if BASELINE.value and os.path.isdir(os.path.expanduser(BASELINE.value)):
        baseline = dvae.encode(BASELINE.value, data, allow_empty=True).items
    elif BASELINE.value:
        baseline = read_items(BASELINE.value)
    if LABELS.value:
        labels = read_labels(LABELS.value, items)
    if labels is None and likelihood is None:
        raise DvaeError("These items come without factors. Give --labels=factors.csv.")
    fields: dict[str, Any] = {"format_version": FORMAT_VERSION}
    shown = "Give --labels=factors.csv to score the concepts too."
    if labels is not None:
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
        fields, shown = result.to_json(), str(result)
    if JSON.value:
        write_json(JSON.value, fields | {"likelihood": likelihood})
    print(shown)
    if likelihood:
        from dvae.api.load import describe_score

        print(f"\n{describe_score(likelihood)}")
    if WORKDIR.value:
        suggest("report", workdir=WORKDIR.value)
    else:
        suggest("learn", items=ITEMS.value, pairs="pairs.csv")


def _likelihood(encoded: Any) -> dict[str, Any] | None:
    from dvae.api.load import LoadedModel

    if not encoded.trained.is_vae:
        return None
    model = LoadedModel(encoded.trained)
    try:
        return model.score(encoded.images.images, samples=SAMPLES.value, seed=SEED.value)
    except DvaeError as error:
        logging.getLogger("dvae").warning("The likelihood is left out. %s", error)
        return None


if __name__ == "__main__":
    command.run(main)
