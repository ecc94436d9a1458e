"""A run's `concepts.json` and `cuts.npz`, which keep every set that a rule may refer to."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.cuts import Cut
from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.runs.arrays import read_arrays, write_arrays
from dvae.runs.lock import exclusive

FORMAT_VERSION = 2
FILE_NAME = "concepts.json"
CUTS_VERSION = 1
CUTS_FILE = "cuts.npz"

_LISTS = ("shares", "values", "phrases", "twins")


def read_concepts(folder: Path) -> list[Concepts]:
    """Every set of concepts that the run has had, the current one last."""
    path = folder / FILE_NAME
    if not path.exists():
        return []
    stored = read_versioned_json(path, FORMAT_VERSION)
    arrays = read_arrays(folder / CUTS_FILE, CUTS_VERSION) or {}
    try:
        return [
            Concepts(
                int(entry["step"]),
                entry["weights"],
                entry["selection"],
                entry["threshold"],
                tuple(_concept(concept, arrays) for concept in entry["concepts"]),
                entry.get("subject", ""),
                entry.get("passing", False),
            )
            for entry in [*stored["earlier"], stored]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DvaeError(
            f"{path}: a field, or its array in {CUTS_FILE}, is missing or damaged ({error}). "
            "Restore both files from a copy, or remove them and run `encode`."
        ) from error


def _concept(entry: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Concept:
    fields: dict[str, Any] = {
        name: tuple(value) if name in _LISTS else value for name, value in entry.items()
    }
    edges, present = tuple(fields.pop("edges", ())), fields.pop("present", None)
    if "cut" in fields:
        fields["cut"] = Cut(arrays[fields["cut"]], edges, present)
    if "typical" in fields:
        fields["typical"] = arrays[fields["typical"]]
    return Concept(**fields)


def make_current(folder: Path, choose: Callable[[Sequence[Concepts]], Concepts]) -> Concepts:
    """Records what `choose` makes of the known sets as the current one, and keeps the others.

    A passing set is recorded too, but leaves the current one as it is. The file is read and
    written under a lock, so changes from several processes are all kept.
    """
    with exclusive(folder, "concepts", wait=30):
        arrays: dict[str, np.ndarray] = {}
        known = read_concepts(folder)
        concepts = choose(known)
        earlier = [other for other in known if other != concepts]
        earlier.insert(len(earlier) - concepts.passing, concepts)
        *rest, current = (_entry(entry, arrays) for entry in earlier)
        if arrays:  # First, so that a kill between the two files leaves only spare arrays.
            write_arrays(folder / CUTS_FILE, CUTS_VERSION, arrays)
        write_json(
            folder / FILE_NAME, {"format_version": FORMAT_VERSION, **current, "earlier": rest}
        )
    return concepts


def _entry(concepts: Concepts, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Puts the arrays in `arrays`, and their keys in their place."""
    entries = []
    for concept in concepts.concepts:
        fields = {f.name: getattr(concept, f.name) for f in dataclasses.fields(concept)}
        if concept.cut:
            arrays[concept.cut.key] = concept.cut.weights
            fields |= {"cut": concept.cut.key, "edges": concept.cut.edges}
            fields["present"] = concept.cut.present
        if concept.typical is not None:
            own = concept.cut.digest if concept.cut else concept.id
            fields["typical"] = f"{concepts.weights[:8]}-{concepts.selection}-{own}"
            arrays[fields["typical"]] = concept.typical
        entries.append({name: value for name, value in fields.items() if value is not None})
    return {"fingerprint": concepts.fingerprint, **vars(concepts), "concepts": entries}
