"""Learn short logic rules from choices, ratings or labels, or from an ILASP task (--task).

The items are a run's discovered concepts (--workdir), a table (--items), or both joined.

Example: python -m experiments.learn --items=items.csv --pairs=pairs.csv --out=rules.lp
"""

import logging
import os
import sys
from typing import Any

from absl import flags

from dvae.api.request import Request
from dvae.errors import DvaeError
from dvae.learning.settings import Settings
from dvae.tables.roles import Roles
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)


def _text(name: str, help: str) -> Any:
    return command.define(flags.DEFINE_string, name, None, help)


def _switch(name: str, short: str | None, help: str) -> Any:
    return command.define(flags.DEFINE_bool, name, False, help, short_name=short)


WORKDIR = _text("workdir", "A run whose concepts describe the items.")
DATA = _text("data", "Images for that run to describe, if not those that it was trained on.")
ITEMS = _text("items", "A table with one row an item and one column an attribute.")
GIVEN = command.define_options(Request, Settings, Roles)
TASK = _text("task", "A task in ILASP's language, to solve in place of any table.")
SPACE = _switch("search_space", "s", "With --task: lists the candidates and stops. Also -s.")
QUIET = _switch("quiet", "q", "With --task: prints the solution alone. Also -q.")
NO_CONSTRAINTS = _switch("no_constraints", "nc", "With --task: learns no constraint. Also -nc.")
NO_AGGREGATES = _switch("no_aggregates", "na", "With --task: learns no choice rule. Also -na.")
MAX_RULE_LENGTH = command.define(
    flags.DEFINE_integer, "max_rule_length", 5, "With --task: the most literals in a rule."
)
MAX_WC_LENGTH = command.define(
    flags.DEFINE_integer, "max_wc_length", 3, "With --task: the most in a weak constraint."
)
VERSION = _text("version", "With --task: accepted for ILASP's sake, and changes nothing.")
CLINGO5 = _switch("clingo5", None, "With --task: likewise.")

_LENGTHS, _IDLE = (MAX_RULE_LENGTH, MAX_WC_LENGTH), (VERSION, CLINGO5)
_TASK_ONLY = (SPACE, QUIET, NO_CONSTRAINTS, NO_AGGREGATES, *_LENGTHS, *_IDLE)


def main() -> int:
    if TASK.value is not None:
        return _solve_task()
    for flag in _TASK_ONLY:
        if flag.present:
            raise DvaeError(f"--{flag.name} needs --task.")
    _learn_from_tables()
    return 0


def _learn_from_tables() -> None:
    from dvae.api.learn import gather_items, learn, read, save

    request, table = Request.of(**GIVEN(), keep_on_interrupt=True), ITEMS.value
    request.check(items=table)
    if request.forest and not request.settings.test:
        raise DvaeError("--forest plots the effects of --test. Add that, or leave it out.")
    if (
        table
        and isinstance(request.pairs, str)
        and os.path.realpath(table) == os.path.realpath(request.pairs)
    ):
        table = None  # One sheet of attributes and answers.
    items = fingerprint = None
    if table or WORKDIR.value or DATA.value:
        items, fingerprint = gather_items(
            workdir=WORKDIR.value,
            data=DATA.value,
            table=table,
            id_column=request.id,
            encoding=request.roles.encoding,
        )
    judgements = read(items, request)
    result = learn(judgements, request, fingerprint)
    try:  # The result is shown even if it cannot be saved, and saved even if nobody reads it.
        saved: object = save(result, judgements, request)
    finally:
        print(result, flush=True)
    if not saved:
        saved = "rules/rules-NAME.lp" if request.by else "rules.lp"
        print(f"Add --out={saved.split('/')[0]} to save the rules.", file=sys.stderr)
    source = {flag.name: flag.value for flag in (WORKDIR, DATA, ITEMS)}
    if not (WORKDIR.value or ITEMS.value):
        source["items"] = request.pairs if isinstance(request.pairs, str) else "items.csv"
    out = "labelled.csv" if request.labels else "ranking.csv"
    suggest("rank", rules=saved, **source, id=request.id, out=out)


def _solve_task() -> int:
    from dvae.files import refuse_overwrites, write_json, write_text
    from dvae.learning.tasks import learn_task, list_rule_space

    allowed = {"task", "out", "json", "max_literals", "time_limit", "prove", "objective"}
    allowed |= {flag.name for flag in _TASK_ONLY}
    allowed -= {"objective"} if command.flags.objective == "evidence" else set()
    for given in (command.flags[name] for name in command.flags):
        if given.present and given.name not in allowed:
            raise DvaeError(f"--{given.name} is for tables, and --task has its own. Omit it.")
    out, json, literals = command.flags.out, command.flags.json, command.flags.max_literals
    if SPACE.value and (out or json):
        raise DvaeError("-s learns nothing to save. Redirect its output with > instead.")
    refuse_overwrites({"task": TASK.value}, {"out": out, "json": json})
    options = {
        "max_literals": 3 if literals is None else literals,
        "constraints": not NO_CONSTRAINTS.value,
        "choice_rules": not NO_AGGREGATES.value,
        "time_limit": command.flags.time_limit,
        **{flag.name: flag.value for flag in _LENGTHS},
    }
    logger = logging.getLogger("dvae")
    if QUIET.value:
        logger.setLevel(logging.WARNING)
    for flag in (flag for flag in _IDLE if flag.present):
        logger.info("--%s changes nothing here: there is one search, on clingo 5.", flag.name)
    if SPACE.value:
        sys.stdout.writelines(f"{line}\n" for line in list_rule_space(TASK.value, **options))
        return 0
    result = learn_task(TASK.value, keep_on_interrupt=True, **options)
    text = f"{result}\n" if str(result) else ""
    try:
        if json:
            write_json(json, result.to_json())
        if out and result.rules is not None:
            write_text(out, text)
    finally:
        print(text, end="", flush=True)
    if not (QUIET.value and result.optimal):
        print(result.summary(), file=sys.stderr)
    if result.rules is None and not result.unsatisfiable:
        return 130 if result.stopped == "interrupt" else 1
    return 0


if __name__ == "__main__":
    command.run(main)
