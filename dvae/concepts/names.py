"""What people call a run's concepts, and which they have hidden.

A change of name makes a new set of concepts, with its own fingerprint. So a saved rule goes on
reading the table that it was learnt from, whatever the concepts are called later.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.stored import make_current
from dvae.errors import DvaeError
from dvae.tables.names import clean_name


class Naming(NamedTuple):
    """The name of a concept and of each of its values."""

    name: str
    values: tuple[str, ...]
    hidden: bool = False


def namings(concepts: Concepts) -> dict[str, Naming]:
    """By id. Until it is renamed, a concept or value is called by its id."""
    return {c.id: Naming(c.column, c.cells, c.hidden) for c in concepts.concepts}


def latest(known: Sequence[Concepts], concepts: Concepts) -> Concepts:
    """`concepts` as they stand now: under their last names, and with any that were added since."""
    own = {concept.unnamed() for concept in concepts.concepts}
    for other in reversed(known):
        same = (other.weights, other.selection) == (concepts.weights, concepts.selection)
        if (
            same
            and other.passing == concepts.passing
            and own <= {concept.unnamed() for concept in other.concepts}
        ):
            return other
    return concepts


def rename(
    folder: Path, concepts: Concepts, concept: str, change: Callable[[Naming], Naming]
) -> Concepts:
    """Changes the naming of the concept with this id. An empty name goes back to the id.

    `change` is given the naming as it stands under the lock, so no other change is lost.
    """

    def changed(known: Sequence[Concepts]) -> Concepts:
        now = latest(known, concepts)
        old = namings(now).get(concept, Naming("", ()))
        return renamed(now, concept, change(old))

    return make_current(folder, changed)


def renamed(concepts: Concepts, concept: str, naming: Naming) -> Concepts:
    """Refuses a naming that would make a rule unclear.

    A scale's name is its high end. "low | high" names both, and an empty side stays as it is.
    """
    others = {other.id: other for other in concepts.concepts}
    if concept not in others:
        raise DvaeError(f"This run has no concept {concept!r}. It has {', '.join(others)}.")
    old = others.pop(concept)
    if len(naming.values) != len(old.shares):
        raise DvaeError(f"{concept} has {len(old.shares)} values. Name each of them.")
    low, high = _ends(old, naming.name)
    name = high or concept
    values = tuple(clean_name(value) or str(k) for k, value in enumerate(naming.values))
    if name.casefold() == "id":
        raise DvaeError(f"{name!r} is the item table's column of ids. Choose another name.")
    if any(name in (other.id, other.name) for other in others.values()):
        raise DvaeError(f"Another concept is called {name!r}. Tell them apart, as in '{name} 2'.")
    if len(set(values)) < len(values):
        raise DvaeError(f"Two values of {name!r} have one name. Give each its own.")
    if naming.hidden and all(other.hidden for other in others.values()):
        raise DvaeError("A rule needs at least one concept. Show another before hiding this one.")
    new = replace(old, name="" if name == concept else name, values=(), hidden=naming.hidden)
    new = new if values == new.cells else replace(new, values=values)
    if new.kind == old.kind == "levels" and new.name and (old.phrases or low):
        ends = (low, old.wording.high if new.name == old.name else new.name)
        if (new.name, ends) != (old.name, old.phrases):
            new = replace(new, origin="user", phrases=ends)  # Its fit, and so any warning, stays.
    elif (new.name, new.values) != (old.name, old.values):
        origin = "user" if new.name or new.values else ""
        new = replace(new, origin=origin, fit=None, phrases=())
    return replace(concepts, concepts=tuple(new if c is old else c for c in concepts.concepts))


def _ends(old: Concept, name: str) -> tuple[str, str]:
    """The phrase for a scale's low end, and the concept's name."""
    if old.kind != "levels" or "|" not in name or name == old.name:
        low, high = old.wording.low, clean_name(name)
    else:
        low, high = map(clean_name, name.split("|", 1))
        low, high = low or old.wording.low, high or old.name
        if not high:
            raise DvaeError(
                f"{old.id} has no name yet. Name its high end too, as in 'dull | shiny'."
            )
    if low and low == high:
        raise DvaeError(f"{high!r} is the scale's low end. Name both, as in 'dull | shiny'.")
    return low, high
