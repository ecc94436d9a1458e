"""Order or label items by learnt rules, and give the reason for each.

Example: python -m experiments.rank --rules=rules.lp --items=items.csv --out=ranking.csv
"""

import logging

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)
RULES = command.define(flags.DEFINE_string, "rules", None, "The file that learn --out saved.")
WORKDIR = command.define(
    flags.DEFINE_string, "workdir", None, "The run whose concepts the rules speak of."
)
DATA = command.define(
    flags.DEFINE_string, "data", None, "Images to rank, if not those that the run was trained on."
)
ITEMS = command.define(flags.DEFINE_string, "items", None, "A table of items to rank.")
ID = command.define(flags.DEFINE_string, "id", None, "The column of item ids.")
ENCODING = command.define(flags.DEFINE_string, "encoding", None, "Of that table, if not Unicode.")
OUT = command.define(
    flags.DEFINE_string, "out", None, "Where to save all items as CSV. The first 10 are printed."
)
BREAK_TIES = command.define(
    flags.DEFINE_bool, "break_ties", False, "Lets Bradley–Terry order items that the rules tie."
)
FACTS = command.define(
    flags.DEFINE_string, "facts", None, "Where to save the items as a program for plain clingo."
)

_SHOWN = 10


def main() -> None:
    if RULES.value is None:
        raise DvaeError("No rules. Give --rules, the file that learn --out saved.")
    from dvae.api.learn import gather_items
    from dvae.files import refuse_overwrites, write_text
    from dvae.learning.rank import rank
    from dvae.symbolic.language.rules_file import load_rules
    from dvae.tables.write import write_table

    inputs = {"rules": RULES.value, "items": ITEMS.value}
    refuse_overwrites(inputs, {"out": OUT.value, "facts": FACTS.value})
    rules = load_rules(RULES.value)
    if WORKDIR.value and rules.fingerprint is None:
        logging.getLogger("dvae").warning(
            "%s was learnt from a table, so nothing shows that its columns are this run's "
            "present concepts. Learn with --workdir to tie rules to concepts.",
            RULES.value,
        )
    items, _ = gather_items(
        workdir=WORKDIR.value,
        data=DATA.value,
        table=ITEMS.value,
        id_column=ID.value,
        encoding=ENCODING.value,
        fingerprint=rules.fingerprint,
    )
    header, rows = rank(rules, items, break_ties=BREAK_TIES.value)
    if FACTS.value:
        write_text(FACTS.value, rules.facts(items))
    if OUT.value:
        write_table(OUT.value, header, rows)
    shown = [
        ["" if cell is None else str(cell) for cell in row] for row in [header, *rows[:_SHOWN]]
    ]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if len(rows) > _SHOWN:
        rest = f"in {OUT.value}" if OUT.value else "which --out=ranking.csv would save"
        print(f"and {len(rows) - _SHOWN:,} more, {rest}.")
    suggest("report", workdir=WORKDIR.value, items=ITEMS.value, rules=RULES.value)


if __name__ == "__main__":
    command.run(main)
