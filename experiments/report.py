"""Write one self-contained HTML page about a run, its rules, or rules from tables alone.

Example: python -m experiments.report --workdir=runs/demo --rules=rules.lp --json=rules.json
"""

from typing import Any

from absl import flags

from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)


def _text(name: str, help: str, default: str | None = None) -> Any:
    return command.define(flags.DEFINE_string, name, default, help)


WORKDIR = _text("workdir", "A run, for its concepts, reconstructions and training curves.")
DATA = _text("data", "Images for the run to describe. Without a run, pictures of the items.")
ITEMS = _text("items", "The item table that the rules were learnt from, if there was one.")
ID = _text("id", "The column of item ids.")
RULES = _text("rules", "The file that learn --out saved, for examples beside each rule.")
JSON = _text("json", "The file that learn --json saved, for accuracy, stability and misses.")
PREDICT = _text("predict", "New images, to show with their predictions and reasons.")
NAME_PEOPLE = command.define(
    flags.DEFINE_bool,
    "name_people",
    False,
    "After --by, the report names people in place of numbering them.",
)
OUT = _text("out", "Where to write the page.", "report.html")


def main() -> None:
    from dvae.files import refuse_overwrites
    from dvae.present.write import report_from_files

    inputs = {flag.name: flag.value for flag in (DATA, ITEMS, RULES, JSON, PREDICT)}
    refuse_overwrites(inputs, {"out": OUT.value})
    path = report_from_files(
        OUT.value,
        workdir=WORKDIR.value,
        data=DATA.value,
        table=ITEMS.value,
        id_column=ID.value,
        rules=RULES.value,
        figures=JSON.value,
        predict=PREDICT.value,
        name_people=NAME_PEOPLE.value,
    )
    print(f"Open {path.resolve().as_uri()}")
    source = {flag.name: flag.value for flag in (WORKDIR, DATA, ITEMS, ID)}
    source["data"] = DATA.value if WORKDIR.value else None
    if not (WORKDIR.value or ITEMS.value):
        source["items"] = "items.csv"
    if RULES.value or JSON.value:
        suggest("rank", rules=RULES.value or "rules.lp", **source, out="ranking.csv")
    else:
        suggest("learn", **source, pairs="pairs.csv", out="rules.lp", json="rules.json")


if __name__ == "__main__":
    command.run(main)
