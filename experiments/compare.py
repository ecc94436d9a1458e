"""Compare every model, and every form of supervision, on the same data.

It makes the tables and the plot of docs/results/models.md. The same command resumes. Example:

  python -m experiments.compare --parts=models --models=pca,siamese
"""

import logging
from pathlib import Path

from absl import flags

from dvae.options import check_choice
from experiments._command import Command, suggest

ALL_PARTS = ("models", "correlation", "triplets")

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/compare", "Holds one folder a run.")
PARTS = command.define(flags.DEFINE_list, "parts", ",".join(ALL_PARTS), "The studies to run.")
CHOSEN = command.define(flags.DEFINE_list, "models", [], "The models of the table. Default: all.")
PLOT = command.define(
    flags.DEFINE_string, "plot", "docs/images/supervision.png", "Where the plot is drawn."
)
SHOES = command.define(
    flags.DEFINE_string, "shoes", "data/zappos_triplets", "The folder of human triplets."
)
FIRST_SEED = command.define(flags.DEFINE_integer, "first_seed", 0, "The first seed.", 0)
SEEDS = command.define(flags.DEFINE_integer, "seeds", 3, "How many seeds.", 1)
JOBS = command.define(
    flags.DEFINE_integer, "jobs", None, "Runs at once. Default: one for each GPU or core.", 1
)


def main() -> None:
    import jax

    # This process only reads results. Its jobs do not inherit the setting, and get the devices.
    jax.config.update("jax_platforms", "cpu")

    from dvae.sweeps.local import Local
    from experiments.studies.compare import correlation, models, triplets
    from experiments.studies.machine import describe_machine

    for part in PARTS.value:
        check_choice("--parts", part, ALL_PARTS)
    tabled = list(dict.fromkeys(model for model, _ in models.settings()))
    for model in CHOSEN.value:
        check_choice("--models", model, tabled)
    folder, plot, shoes = (Path(flag.value).expanduser() for flag in (WORKDIR, PLOT, SHOES))
    seeds, launcher = range(FIRST_SEED.value, FIRST_SEED.value + SEEDS.value), Local(JOBS.value)
    if "models" in PARTS.value:
        chosen = [s for s in models.settings() if s[0] in (CHOSEN.value or tabled)]
        print(models.compare_models(folder, chosen, seeds, launcher), end="\n\n", flush=True)
    if "correlation" in PARTS.value:
        print(correlation.supervision_needed(folder, plot, seeds, launcher), end="\n\n", flush=True)
    if "triplets" in PARTS.value and shoes.is_dir():
        print(triplets.held_out_triplets(folder, shoes, seeds, launcher), end="\n\n", flush=True)
    elif "triplets" in PARTS.value:
        logging.getLogger("dvae").warning("%s is absent, so the triplets are left out.", shoes)
    print(f"Seeds {', '.join(map(str, seeds))}; {describe_machine()}.")
    suggest("train", model="gmm_full", supervision="inequality")


if __name__ == "__main__":
    command.run(main)
