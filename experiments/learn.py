"""Learns short logic rules from pairwise choices or from labels.

The items are a run's discovered concepts (--workdir), a table (--items), or both joined.

Example: python -m experiments.learn --items=items.csv --pairs=pairs.csv --folds=5 --out=rules.lp
"""

import sys
from typing import Any

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__)


def _text(name: str, help: str) -> Any:
    return command.define(flags.DEFINE_string, name, None, help)


def _columns(name: str, help: str) -> Any:
    return command.define(flags.DEFINE_list, name, [], help)


def _integer(name: str, default: int | None, help: str) -> Any:
    return command.define(flags.DEFINE_integer, name, default, help)


WORKDIR = _text("workdir", "A run whose concepts describe the items.")
DATA = _text("data", "Images for that run to describe, if not those that it was trained on.")
ITEMS = _text("items", "A table with one row an item and one column an attribute.")
PAIRS = _text("pairs", "A table of choices: winner, loser and optionally weight.")
LABELS = _text("labels", "A table of id and label, to learn a classification instead.")
OUT = _text("out", "Where to save the rules, such as rules.lp. With --by, a folder.")
JSON = _text("json", "Where to save the rules with all their figures.")
ID = _text("id", "The column of item ids.")
WINNER = _text("winner", "The column of preferred items.")
LOSER = _text("loser", "The column of the other items.")
LABEL = _text("label", "The column of labels.")
WHERE = command.define(
    flags.DEFINE_multi_string, "where", [], 'Keeps the choices where "Column=value". Repeatable.'
)
BY = _text("by", "Learns rules for each value of this column of the choices, such as a person.")
IGNORE = _columns("ignore", "Columns that rules may not use.")
ORDERED = _columns(
    "ordered", 'Columns whose values can be compared. For words, give the order: "size=S<M<L".'
)
NOMINAL = _columns("nominal", "Columns whose numbers are only codes. Otherwise they are ordered.")
MAX_LITERALS = _integer("max_literals", None, "The most conditions a rule. Default: validated.")
MAX_RULES = _integer("max_rules", None, "The most rules. Default: validated, up to 5; 10 a class.")
MAX_LEVELS = _integer("max_levels", None, "The most priority levels. Default: one a rule.")
PENALTY = _integer("penalty", 1, "What an unexplained example costs, against 1 for a literal.")
PROVE = command.define(flags.DEFINE_bool, "prove", False, "Searches until proved optimal.")
TIME_LIMIT = command.define(
    flags.DEFINE_float, "time_limit", None, "Seconds until the best rules so far are returned."
)
FOLDS = _integer("folds", 0, "Folds of cross-validation, beside Bradley–Terry or a tree.")
HOLD_OUT = command.define(
    flags.DEFINE_enum, "hold_out", "pairs", ["pairs", "items"], "Folds hold out pairs or items."
)
GROUPS = _text("groups", "Folds hold out whole groups, given by this column of choices or labels.")
RESAMPLES = _integer("resamples", None, "Bootstrap samples for stability. Default: 20 with folds.")
SEED = _integer("seed", 0, "Seeds the folds and the samples.")

_SETTINGS = (ORDERED, NOMINAL, MAX_LITERALS, MAX_RULES, MAX_LEVELS, PENALTY, PROVE, TIME_LIMIT)


def _check_flags() -> None:
    if (PAIRS.value is None) == (LABELS.value is None):
        raise DvaeError("Give either --pairs, to learn preferences, or --labels, to classify.")
    unused = (LABEL,) if PAIRS.value else (WINNER, LOSER, WHERE, BY, MAX_LEVELS)
    for flag in unused:
        if flag.value:
            raise DvaeError(f"--{flag.name} needs {'--labels' if PAIRS.value else '--pairs'}.")
    if GROUPS.value and HOLD_OUT.present:
        raise DvaeError("--groups and --hold_out both say what to hold out. Give one of them.")


def main() -> None:
    _check_flags()
    from dvae.files import write_json
    from dvae.pipeline.learn import learn_preferences
    from dvae.pipeline.learn_each import learn_for_each
    from dvae.pipeline.learn_inputs import gather_items, gather_labels
    from dvae.pipeline.learn_labels import learn_labels
    from dvae.tables.read import read_choices

    items, fingerprint = gather_items(
        workdir=WORKDIR.value,
        data=DATA.value,
        table=ITEMS.value,
        id_column=ID.value,
        ignore=IGNORE.value,
    )
    options: dict[str, Any] = {
        **{flag.name: flag.value for flag in (*_SETTINGS, FOLDS, RESAMPLES, SEED)},
        "hold_out": "groups" if GROUPS.value else HOLD_OUT.value,
        "fingerprint": fingerprint,
        "keep_on_interrupt": True,
    }
    result: Any
    if LABELS.value is not None:
        items, labels, groups = gather_labels(
            LABELS.value, items, id_column=ID.value, label=LABEL.value, groups=GROUPS.value
        )
        result = learn_labels(items, labels, groups=groups, **options)
    else:
        choices = read_choices(
            PAIRS.value,
            items,
            winner=WINNER.value,
            loser=LOSER.value,
            where=WHERE.value,
            by=BY.value or GROUPS.value,
        )
        result = (learn_for_each if BY.value else learn_preferences)(items, choices, **options)

    saved = OUT.value
    try:  # The result is shown even if it cannot be saved, and saved even if nobody reads it.
        if JSON.value:
            write_json(JSON.value, result.to_json())
        if saved and BY.value:
            saved = result.save(saved)[0]
        elif saved:
            result.rules.save(saved)
    finally:
        print(result, flush=True)
    if not saved:
        saved = "rules/rules-NAME.lp" if BY.value else "rules.lp"
        print(f"Add --out={saved.split('/')[0]} to save the rules.", file=sys.stderr)
    source = {flag.name: flag.value for flag in (WORKDIR, DATA, ITEMS, ID)}
    suggest("rank", rules=saved, **source, out="labelled.csv" if LABELS.value else "ranking.csv")


if __name__ == "__main__":
    command.run(main)
