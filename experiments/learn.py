"""Learn short logic rules from pairwise choices, from labels, or from an ILASP task (--task).

The items are a run's discovered concepts (--workdir), a table (--items), or both joined.

Example: python -m experiments.learn --items=items.csv --pairs=pairs.csv --folds=5 --out=rules.lp
"""

import logging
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


def _switch(name: str, short: str, help: str) -> Any:
    return command.define(flags.DEFINE_bool, name, False, help, short_name=short)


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
MAX_LITERALS = command.define(
    flags.DEFINE_integer,
    "max_literals",
    None,
    "The most conditions a rule. Also -ml. Default: validated, or 3 with --task.",
    short_name="ml",
)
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
EMIT_TASK = _text("emit_task", "Where to write the task that was solved, as a .las file.")
TASK = _text("task", "A task in ILASP's language, to solve in place of any table.")
SPACE = _switch("search_space", "s", "With --task: lists the candidates and stops. Also -s.")
QUIET = _switch("quiet", "q", "With --task: prints the solution alone. Also -q.")
NO_CONSTRAINTS = _switch("no_constraints", "nc", "With --task: learns no constraint. Also -nc.")
NO_AGGREGATES = _switch("no_aggregates", "na", "With --task: learns no choice rule. Also -na.")
MAX_RULE_LENGTH = _integer("max_rule_length", 5, "With --task: the most literals in a rule.")
MAX_WC_LENGTH = _integer("max_wc_length", 3, "With --task: the most in a weak constraint.")

_TASK_ONLY = (SPACE, QUIET, NO_CONSTRAINTS, NO_AGGREGATES, MAX_RULE_LENGTH, MAX_WC_LENGTH)
_SETTINGS = (ORDERED, NOMINAL, MAX_LITERALS, MAX_RULES, MAX_LEVELS, PENALTY, PROVE, TIME_LIMIT)


def _check_flags() -> None:
    if TASK.value is not None:
        allowed = {flag.name for flag in (TASK, OUT, JSON, MAX_LITERALS, TIME_LIMIT, PROVE)}
        allowed |= {flag.name for flag in _TASK_ONLY}
        for given in (command.flags[name] for name in command.flags):
            if given.present and given.name not in allowed:
                raise DvaeError(f"--{given.name} is for tables, and --task has its own. Omit it.")
        if SPACE.value and (OUT.value or JSON.value):
            raise DvaeError("-s learns nothing to save. Redirect its output with > instead.")
        return
    for flag in _TASK_ONLY:
        if flag.present:
            raise DvaeError(f"--{flag.name} needs --task.")
    if (PAIRS.value is None) == (LABELS.value is None):
        raise DvaeError(
            "Give either --pairs, to learn preferences, or --labels, to classify; or a --task."
        )
    if EMIT_TASK.value and BY.value:
        raise DvaeError("--by makes many tasks, and --emit_task writes one. Use --where instead.")
    unused = (LABEL,) if PAIRS.value else (WINNER, LOSER, WHERE, BY, MAX_LEVELS)
    for flag in unused:
        if flag.value:
            raise DvaeError(f"--{flag.name} needs {'--labels' if PAIRS.value else '--pairs'}.")
    if GROUPS.value and HOLD_OUT.present:
        raise DvaeError("--groups and --hold_out both say what to hold out. Give one of them.")


def _solve_task() -> int:
    from dvae.files import write_json, write_text
    from dvae.learning.tasks import learn_task, list_rule_space

    options = {
        "max_literals": 3 if MAX_LITERALS.value is None else MAX_LITERALS.value,
        "constraints": not NO_CONSTRAINTS.value,
        "choice_rules": not NO_AGGREGATES.value,
        **{flag.name: flag.value for flag in (MAX_RULE_LENGTH, MAX_WC_LENGTH, TIME_LIMIT)},
    }
    if QUIET.value:
        logging.getLogger("dvae").setLevel(logging.WARNING)
    if SPACE.value:
        sys.stdout.writelines(f"{line}\n" for line in list_rule_space(TASK.value, **options))
        return 0
    result = learn_task(TASK.value, keep_on_interrupt=True, **options)
    text = f"{result}\n" if str(result) else ""
    try:
        if JSON.value:
            write_json(JSON.value, result.to_json())
        if OUT.value and result.rules is not None:
            write_text(OUT.value, text)
    finally:
        print(text, end="", flush=True)
    if not (QUIET.value and result.optimal):
        print(result.summary(), file=sys.stderr)
    if result.rules is None and not result.unsatisfiable:
        return 130 if result.stopped == "interrupt" else 1
    return 0


def main() -> int:
    _check_flags()
    if TASK.value is not None:
        return _solve_task()
    _learn_from_tables()
    return 0


def _learn_from_tables() -> None:
    from dvae.api.inputs import gather_items, gather_labels
    from dvae.files import write_json
    from dvae.learning.labels import learn_labels
    from dvae.learning.people import learn_for_each
    from dvae.learning.preferences import learn_preferences
    from dvae.learning.write_task import write_label_task, write_task
    from dvae.tables.read_choices import read_choices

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
        if EMIT_TASK.value and LABELS.value is not None:
            write_label_task(EMIT_TASK.value, items, labels, result, PENALTY.value)
        elif EMIT_TASK.value:
            size = {name: result.space[name] for name in ("max_literals", "max_rules")}
            settings = {flag.name: flag.value for flag in _SETTINGS}
            write_task(EMIT_TASK.value, items, choices, **settings | size)
    finally:
        print(result, flush=True)
    if not saved:
        saved = "rules/rules-NAME.lp" if BY.value else "rules.lp"
        print(f"Add --out={saved.split('/')[0]} to save the rules.", file=sys.stderr)
    source = {flag.name: flag.value for flag in (WORKDIR, DATA, ITEMS, ID)}
    suggest("rank", rules=saved, **source, out="labelled.csv" if LABELS.value else "ranking.csv")


if __name__ == "__main__":
    command.run(main)
