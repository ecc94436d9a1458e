"""Measure rules in words on public sets of photographs with real people's judgements.

It prints the tables of docs/results/words.md. Each set's folder holds images.zip, and ratings.csv,
pairs.csv, factors.csv or attributes.csv. Example:

  python -m experiments.benchmark_words --photographs=data --parts=crowd,people
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

_USUAL = ("crowd", "people", "pairs", "fashion", "ads", "leads", "phrases", "names")
_PARTS = (*_USUAL, "further", "blind")
_RATED = ("oasis_beauty", "paintings_abstract")

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/words", "Holds one run a set.")
PHOTOGRAPHS = command.define(flags.DEFINE_string, "photographs", "data", "Holds the sets' folders.")
PARTS = command.define(flags.DEFINE_list, "parts", ",".join(_USUAL), f"Of {', '.join(_PARTS)}.")
ENCODER = command.define(flags.DEFINE_string, "encoder", None, "Another SigLIP.")
TOKENS = command.define(flags.DEFINE_enum, "tokens", None, ["all", "merged"], "For new runs.")
FURTHER = command.define(
    flags.DEFINE_list,
    "further",
    "",
    "For further, names and blind: sets that had no part in tuning.",
)
FIRST_SEED = command.define(flags.DEFINE_integer, "first_seed", 0, "The first split's seed.", 0)
SEEDS = command.define(flags.DEFINE_integer, "seeds", 5, "How many splits.", 1)


def main() -> None:
    from dvae.present.markdown import print_tables
    from experiments.studies.machine import describe_machine
    from experiments.studies.words import fashion, names, qualities, taste

    if unknown := set(PARTS.value) - set(_PARTS):
        raise DvaeError(f"--parts: no part {min(unknown)!r}. Use {', '.join(_PARTS)}.")
    root = Path(PHOTOGRAPHS.value).expanduser()
    sets = taste.Sets(root, Path(WORKDIR.value), ENCODER.value, FURTHER.value, TOKENS.value)
    seeds, scored = (
        range(FIRST_SEED.value, FIRST_SEED.value + SEEDS.value),
        ["", "rule", "black box"],
    )
    real = (("websites_pairs", False), ("food_choices", True))
    tables = {
        "crowd": (scored, (r for n in _RATED for r in taste.crowd(sets, n, seeds))),
        "people": (
            ["", *taste.ONE_RATER_HEADER],
            (r for n in _RATED for r in taste.one_rater(sets, n, seeds)),
        ),
        "pairs": (scored, (r for n, e in real for r in taste.real_pairs(sets, n, seeds, each=e))),
        "fashion": (["seed", f"right, of {fashion.TASTES}"], fashion.recovered_tastes(sets, seeds)),
        "ads": ([*scored, "it says"], names.held_out(sets, ["ads"], seeds)),
        "further": ([*scored, "it says"], names.held_out(sets, sets.further, seeds)),
        "leads": (["quality", "its rule begins", "its word"], qualities.leads(sets)),
        "phrases": (
            ["quality", "no ratings", f"{qualities.RATED} ratings"],
            qualities.phrases_against_people(sets, seeds),
        ),
        "names": (["", "firm conditions", "named", "described"], names.worded(sets)),
        "blind": (["", "trials", "right"], names.blind_test(sets, FIRST_SEED.value)),
    }
    print(describe_machine())
    print_tables(tables[part] for part in PARTS.value)


if __name__ == "__main__":
    command.run(main)
