"""What people call a run's concepts, and which they have hidden, kept in `names.json`.

Names are only shown: tables and rules keep the ids. They are stored by the concepts' fingerprint,
so that a name never passes to a concept that further training has changed.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dvae.concepts.stored import Concepts
from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.runs.lock import exclusive
from dvae.symbolic.columns import Literal
from dvae.symbolic.preference_rules import PreferenceRules

FORMAT_VERSION = 1
FILE_NAME = "names.json"
MAX_LENGTH = 60


class Naming(NamedTuple):
    """The name of a concept and of each of its values."""

    name: str
    values: tuple[str, ...]
    hidden: bool = False


def clean_name(text: str) -> str:
    """One line of text, spelt the same way from every keyboard. It may be empty."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if len(name) > MAX_LENGTH:
        raise DvaeError(f"A name has {len(name):,} characters. Shorten it to {MAX_LENGTH}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise DvaeError(f"The name {name!r} holds a character that cannot be shown. Remove it.")
    return name


def read_names(folder: Path, concepts: Concepts) -> dict[str, Naming]:
    """A naming for every concept. Until it is renamed, a concept or value is called by its id."""
    names = {c.id: Naming(c.id, tuple(map(str, range(len(c.shares))))) for c in concepts.concepts}
    try:
        for concept, entry in _read(folder).get(concepts.fingerprint, {}).items():
            naming = Naming(entry["name"], tuple(entry["values"]), bool(entry["hidden"]))
            names[concept] = _checked(concept, naming, names)
    except (KeyError, TypeError, AttributeError) as error:
        raise DvaeError(
            f"{folder / FILE_NAME}: a field is missing or damaged ({error}). Mend or remove it."
        ) from error
    return names


def rename(folder: Path, concepts: Concepts, concept: str, naming: Naming) -> dict[str, Naming]:
    """Saves one concept's naming, and gives them all. An empty name goes back to the id."""
    with exclusive(folder, "names", wait=30):
        names = read_names(folder, concepts)
        names[concept] = _checked(concept, naming, names)
        sets = _read(folder) | {concepts.fingerprint: {c: n._asdict() for c, n in names.items()}}
        write_json(folder / FILE_NAME, {"format_version": FORMAT_VERSION, "concepts": sets})
    return names


def named_english(rules: PreferenceRules, names: Mapping[str, Naming]) -> list[str]:
    """The rules' sentences, with names in place of ids."""

    def named(test: Literal) -> Literal:
        naming = names[test.attribute]
        return Literal(naming.name, test.operator, naming.values[int(test.value)])

    renamed = tuple(r._replace(literals=tuple(map(named, r.literals))) for r in rules.rules)
    return replace(rules, rules=renamed).english()


def _read(folder: Path) -> dict[str, Any]:
    path = folder / FILE_NAME
    return read_versioned_json(path, FORMAT_VERSION)["concepts"] if path.exists() else {}


def _checked(concept: str, naming: Naming, names: Mapping[str, Naming]) -> Naming:
    if concept not in names:
        raise DvaeError(f"This run has no concept {concept!r}. It has {', '.join(names)}.")
    if len(naming.values) != len(names[concept].values):
        raise DvaeError(f"{concept} has {len(names[concept].values)} values. Name each of them.")
    name = clean_name(naming.name) or concept
    values = tuple(clean_name(value) or str(k) for k, value in enumerate(naming.values))
    others = {other: known for other, known in names.items() if other != concept}
    if any(name in (other, known.name) for other, known in others.items()):
        raise DvaeError(f"Another concept is called {name!r}. Tell them apart, as in '{name} 2'.")
    if len(set(values)) < len(values):
        raise DvaeError(f"Two values of {name!r} have one name. Give each its own.")
    if naming.hidden and all(known.hidden for known in others.values()):
        raise DvaeError("A rule needs at least one concept. Show another before hiding this one.")
    return Naming(name, values, naming.hidden)
