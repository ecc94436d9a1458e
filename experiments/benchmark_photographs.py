"""Score models on catalogues of real photographs, by rules for a simulated shopper.

It prints the tables of docs/results/photographs.md, and resumes if stopped. Each set's folder holds
images.zip, and factors.csv with the columns type and colour. Example:

  python -m experiments.benchmark_photographs --photographs=data --models=gmm_full,pca
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

_PARTS = ("cost", "accuracy", "redrawing")

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/photographs", "Holds the runs.")
PHOTOGRAPHS = command.define(flags.DEFINE_string, "photographs", "data", "Holds the sets' folders.")
SET = command.define(flags.DEFINE_string, "set", "shoes", "The catalogue's folder there.")
PARTS = command.define(flags.DEFINE_list, "parts", "accuracy", f"Of {', '.join(_PARTS)}.")
MODELS = command.define(
    flags.DEFINE_list,
    "models",
    "gmm_full,taught,pca",
    "For accuracy: models with their defaults, or taught, drawings_recipe or pca_scales.",
)
FIRST_SEED = command.define(flags.DEFINE_integer, "first_seed", 0, "The first seed.", 0)
SEEDS = command.define(flags.DEFINE_integer, "seeds", 3, "How many seeds.", 1)


def main() -> None:
    from dvae.present.markdown import print_tables
    from experiments.studies.machine import describe_machine
    from experiments.studies.photographs import catalogues, cost, redrawing

    if unknown := set(PARTS.value) - set(_PARTS):
        raise DvaeError(f"--parts: no part {min(unknown)!r}. Use {', '.join(_PARTS)}.")
    source, runs = Path(PHOTOGRAPHS.value) / SET.value, Path(WORKDIR.value)
    catalogue = catalogues.Catalogue(source.expanduser(), runs.expanduser())
    seeds = range(FIRST_SEED.value, FIRST_SEED.value + SEEDS.value)
    tables = {
        "cost": (cost.HEADER, cost.cost_rows(catalogue, seeds[0])),
        "accuracy": (catalogues.HEADER, catalogues.accuracy_rows(catalogue, MODELS.value, seeds)),
        "redrawing": (redrawing.HEADER, redrawing.redrawing_rows(catalogue, seeds)),
    }
    print(f"Seeds {', '.join(map(str, seeds))}; {describe_machine()}.")
    print_tables(tables[part] for part in _PARTS if part in PARTS.value)


if __name__ == "__main__":
    command.run(main)
