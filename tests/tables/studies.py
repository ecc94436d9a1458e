"""What the tests of judgements share. Items m1 and m2 are matt, and people like matt."""

import re
import shlex

from dvae.tables.items import ItemTable
from dvae.tables.roles import Roles

ITEMS = ItemTable(("m1", "m2", "g1", "g2"), {"finish": ("matt", "matt", "gloss", "gloss")})


def said(found):
    """The pairs, such as "m1>g1*3 g1=g2"."""
    return " ".join(
        f"{c.winner}{'=' if c.tie else '>'}{c.loser}{f'*{c.weight}' * (c.weight != 1)}"
        for c in found.pairs()
    )


def rated(found):
    """The ratings, such as "p1:m1=6"."""
    rows = zip(found.groups, found.shown[0], found.outcomes, strict=True)
    return " ".join(
        f"{found.group_names[who] or ''}:{found.items.ids[item]}={value:g}".lstrip(":")
        for who, item, value in rows
    )


def advised(error):
    """The first flags that an error tells the user to give, as keywords."""
    advice = re.search(r"(?:give|add) (--.*?)(\. |\.$|, after| in place| to leave|;)", str(error))
    flags = {}
    for flag in shlex.split(advice[1]):
        name, equals, value = flag[2:].partition("=")
        option = Roles.declared()[name]
        several = option.kind is list and not option.repeated
        flags[name] = value.split(",") if several else value if equals else True
    return flags
