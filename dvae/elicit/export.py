"""A person's choices, task, rules and ranking, in the files that the other commands read."""

import io
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dvae.concepts.concept import Concepts
from dvae.concepts.names import named_rules
from dvae.elicit.answers import Answer, Item
from dvae.elicit.interview import Interview
from dvae.errors import DvaeError
from dvae.files import atomic_writer, write_json, write_text
from dvae.learning.preferences import assess
from dvae.learning.rank import rank, tie_breaker
from dvae.learning.write_task import write_task
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.write import write_choices, write_items, write_table

FORMAT_VERSION = 2
_README = f"""\
An export of dvae elicit, format version {FORMAT_VERSION}. RUN is the run folder.

dvae rank --workdir=RUN --rules=rules.lp --data=NEW_IMAGES --out=new_ranking.csv
dvae report --workdir=RUN --rules=rules.lp --json=rules.json
dvae learn --workdir=RUN --pairs=pairs.csv --folds=5
dvae learn --items=items.csv --pairs=pairs_with_generated.csv --folds=5
dvae learn --task=task.las

pairs.csv leaves out the generated pairs, whose pictures are not among the run's images.
"""


def export(interview: Interview, concepts: Concepts) -> bytes:
    """A zip archive of all the files, in the names of `concepts`."""
    if all(answer.choice == "tie" for answer in interview.answers):
        raise DvaeError("There is nothing to export yet. Prefer one image to another first.")
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _write(folder, interview, concepts)
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for path in sorted(folder.rglob("*.*")):
                packed.write(path, path.relative_to(folder))
    return archive.getvalue()


def everyones_choices(answers: Mapping[str, Sequence[Answer]]) -> bytes:
    """A CSV file of each person's choices between real images, as `learn --pairs` reads it."""
    rows = [
        (answer.ordered[0].id, answer.ordered[1].id, int(answer.choice == "tie"), person)
        for person, own in answers.items()
        for answer in own
    ]
    with tempfile.TemporaryDirectory() as temporary:
        write_table(
            path := Path(temporary) / "pairs.csv", ("winner", "loser", "tie", "person"), rows
        )
        return path.read_bytes()


def _write(folder: Path, interview: Interview, concepts: Concepts) -> None:
    catalogue, answers = interview.catalogue, interview.answers
    real = catalogue.encoded.described_by(concepts).items

    def name(item: Item) -> str:
        if item.concept is None:
            return item.id
        return f"generated/{catalogue.row(item)}-{item.concept}-{item.value}.png"

    drawn = list(dict.fromkeys(i for answer in answers for i in answer.ordered if i.concept))
    for item in drawn:
        with atomic_writer(folder / name(item)) as stream:
            stream.write(catalogue.picture(item, False)[0])
    columns = dict(real.columns)
    for concept in (concept for concept in concepts.concepts if not concept.hidden):
        cells = columns[concept.column]
        columns[concept.column] += tuple(
            concept.cells[i.value or 0] if i.concept == concept.id else cells[catalogue.row(i)]
            for i in drawn
        )
    items = ItemTable(real.ids + tuple(map(name, drawn)), columns)
    items = replace(items, wordings=real.wordings, features=None if drawn else real.features)
    choices = [
        Choice(name(a.ordered[0]), name(a.ordered[1]), tie=a.choice == "tie") for a in answers
    ]
    of_real = [c for c, a in zip(choices, answers, strict=True) if a.question.kind != "generated"]
    write_items(folder / "items.csv", items)
    write_choices(folder / "pairs.csv", of_real)
    write_choices(folder / "pairs_with_generated.csv", choices)
    write_task(folder / "task.las", items, choices)

    second = tie_breaker(items, choices)
    rules = replace(named_rules(interview.rules, concepts), tie_breaker=second.to_json())
    rules.save(folder / "rules.lp")
    forbid = [c.column for c in concepts.shown if c.id in interview.forbid]
    figures = assess(rules, items, choices, interview.prior, forbid=forbid).to_json()
    write_json(folder / "rules.json", figures | {"hard_pairs": True})
    write_table(folder / "ranking.csv", *rank(rules, real))
    write_text(folder / "README.txt", _README)
