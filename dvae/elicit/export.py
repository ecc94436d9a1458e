"""A person's choices, task, rules and ranking, in the files that the other commands read."""

import io
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dvae.answers.records import Answer
from dvae.concepts.concept import Concepts
from dvae.elicit.interview import Interview
from dvae.errors import DvaeError
from dvae.files import atomic_writer, write_json, write_text
from dvae.learning.calls import learn
from dvae.learning.rank import rank
from dvae.learning.settings import Settings
from dvae.learning.write_task import write_task
from dvae.symbolic.deadline import Deadline
from dvae.tables.write import csv_bytes, write_choices, write_items, write_table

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
    return csv_bytes(("winner", "loser", "tie", "person"), rows)


def _write(folder: Path, interview: Interview, concepts: Concepts) -> None:
    catalogue, answers = interview.catalogue, interview.answers
    drawn = list(dict.fromkeys(i for answer in answers for i in answer.ordered if i.concept))
    for item in drawn:
        with atomic_writer(folder / catalogue.name(item)) as stream:
            stream.write(catalogue.picture(item, False)[0])
    choices = [choice._replace(group=None) for choice in interview.judgements.pairs()]
    of_real = [c for c, a in zip(choices, answers, strict=True) if a.question.kind != "generated"]
    write_items(folder / "items.csv", catalogue.table(concepts, drawn))
    write_choices(folder / "pairs.csv", of_real)
    write_choices(folder / "pairs_with_generated.csv", choices)
    by_score = learn(interview.judgements, Settings(objective="score"))
    write_task(folder / "task.las", interview.judgements, by_score)

    result = interview.driver.learn(
        interview.judgements, Deadline(), priors=lambda fold: interview.prior
    )
    result.rules.save(folder / "rules.lp")
    write_json(folder / "rules.json", replace(result, hard_pairs=True).to_json())
    write_table(folder / "ranking.csv", *rank(result.rules, catalogue.table(concepts, [])))
    write_text(folder / "README.txt", _README)
