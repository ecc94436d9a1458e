"""Gives `explain` the answers of a run's study, with what a reader must know of them."""

import contextlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dvae.answers.store import Store
from dvae.answers.study import Design, answers_table, read_design, read_participants
from dvae.learning.carelessness import careless_people
from dvae.tables.judgements import Judgements, Reading
from dvae.tables.records import NamedTable

logger = logging.getLogger(__name__)


class StudyAnswers(NamedTuple):
    design: Design
    table: dict[str, list[Any]]

    def explained(self, judgements: Judgements) -> Judgements:
        """With the question, which says what "prefer" means, and with what was left out."""
        design, given = self.design, len(self.table["person"])
        if design.ask == "pairs":
            about = f"People were asked “{design.asked}”, so to prefer means to pick."
        else:
            about = (
                f"People were asked “{design.asked}”, from 1 (“{design.low}”) to {design.points} "
                f"(“{design.high}”), so to prefer means to rate nearer “{design.high}”."
            )
        if unused := given - len(judgements):
            about += f" Left out were {unused:,} of their {given:,} answers."
        if careless := careless_people(judgements):
            about += f" Possibly careless, and kept, are {len(careless):,} of the people."
            logger.warning(
                'These people are kept, but: %s. --where="person!=%s" leaves one out.',
                "; ".join(f"{name} {doubt}" for name, doubt in careless.items()),
                next(iter(careless)),
            )
        reading = replace(judgements.reading or Reading(), about=about)
        return replace(judgements, reading=reading)


def study_answers(run: Path) -> StudyAnswers | None:
    """None unless the run has a study, and someone has answered."""
    with contextlib.closing(Store(run)) as store:
        if (known := read_design(store)) is None:
            return None
        table = answers_table(known[0], read_participants(store))
    return StudyAnswers(known[0], NamedTable("the study", table)) if table["person"] else None
