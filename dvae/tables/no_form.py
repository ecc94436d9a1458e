"""Says why a table is in no form that dvae knows, and which flags would read it."""

import itertools

from dvae.errors import DvaeError
from dvae.tables.cells import plain_number
from dvae.tables.columns import Columns
from dvae.tables.doubts import is_out_of, rate_advice
from dvae.tables.id_column import share_of_ids
from dvae.tables.ids import IdMatcher
from dvae.tables.profile import Profile, known_kind
from dvae.tables.sheet import listed


def no_form(columns: Columns, matcher: IdMatcher | None) -> DvaeError:
    sheet = columns.sheet
    start = f"{sheet.source}: cannot tell which item was preferred from the columns"
    start = f"{start} {listed(sheet.names)}."
    profiles = {column: Profile(sheet.texts(column)) for column in columns.ignored()}
    numbers = [c for c, own in profiles.items() if own.mostly_numbers and own.count > 1]
    numbers = [column for column in numbers if not known_kind(sheet.names[column])]
    ids = [c for c in profiles if matcher and share_of_ids(sheet.texts(c), matcher) >= 0.5]
    ids = [column for column in ids if column not in numbers]
    if all(plain_number(n) or (matcher and matcher.knows(n)) for n in sheet.names) and (
        ids or len(sheet.names) == 2
    ):
        return DvaeError(
            f"{sheet.source}: its first row ({listed(sheet.names, 4)}) holds data. Add a header "
            "above it, such as id,rating or winner,loser."
        )
    if (columns.roles.rating or columns.roles.rank or columns.roles.hits) and not ids:
        return DvaeError(
            f"{sheet.source}: none of the columns {listed(sheet.names)} holds ids of "
            f"{matcher.source if matcher else 'items'}. Name theirs with --item_column."
        )
    if len(ids) == 1 and numbers:
        last = columns.flag(numbers[-1])
        advice = f"If {last} holds ratings, give --rating={last}. If the lower are the better, add "
        advice += "--lower_is_better. For ranks, use --rank."
        if len(numbers) > 1:
            advice += " If each column of numbers is one person, give --wide=people."
        for hits, chances in itertools.permutations(numbers if len(numbers) < 4 else (), 2):
            counts = profiles[hits].floats, profiles[chances].floats
            if counts[1].max() > 20 and is_out_of(*counts):
                advice = (
                    f"If {columns.flag(hits)} are counted out of {columns.flag(chances)}, give "
                    f"{rate_advice(columns, hits, chances)}. Otherwise name the ratings with "
                    "--rating."
                )
        return DvaeError(f"{start} {advice}")
    return DvaeError(
        f"{start} If a row shows two items and says which was picked, name those columns with "
        "--left, --right and --answer (--options for more items). If one column always holds the "
        "preferred item, use --winner and --loser. With one row an item, use --rating, --rank or "
        "--chosen, and --item_column. For a wide table, use --wide=items, people or alternatives."
    )
