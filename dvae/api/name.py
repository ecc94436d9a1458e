"""Names a run's concepts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dvae.concepts.concept import Concepts
from dvae.concepts.names import Naming, rename
from dvae.concepts.stored import read_concepts
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.runs.config import read_config

if TYPE_CHECKING:
    from dvae.concepts.checking import Check


def list_concepts(workdir: PathLike) -> Concepts:
    """The run's current concepts."""
    folder = Path(workdir).expanduser()
    read_config(folder)
    if known := read_concepts(folder):
        return known[-1]
    raise DvaeError(f"{folder}: this run has no concepts yet. Run `train` to the end, or `encode`.")


def name_concept(
    workdir: PathLike,
    concept: str,
    *,
    name: str | None = None,
    values: Sequence[str] | None = None,
    hidden: bool | None = None,
) -> Concepts:
    """Changes what is given, of the concept with this id or name. Saved rules keep their meaning.

    Args:
        workdir: The run folder.
        concept: Such as "c07". If it is the phrase for a scale's low end, `name` is for that end.
        name: Its heading in item tables and rules. "" goes back to the id. For a scale it is the
            high end, and "low | high" names both.
        values: A word for each class, in order.
        hidden: Whether to keep it out of item tables, and so of new rules.
    """
    concepts = list_concepts(workdir)
    low_ends = {c.wording.low: c.id for c in concepts.concepts if c.wording.low}
    if found := concepts.find(concept):
        concept = found.id
    elif concept in low_ends:
        concept = low_ends[concept]
        if name and "|" not in name:
            name = f"{name} |"

    def change(old: Naming) -> Naming:
        return Naming(
            old.name if name is None else name,
            old.values if values is None else tuple(values),
            old.hidden if hidden is None else hidden,
        )

    return rename(Path(workdir).expanduser(), concepts, concept, change)


def check_name(workdir: PathLike, concept: str, ratings: Any) -> "Check":
    """Says how well a concept follows people's ratings of its quality, and refits a scale to them.

    Args:
        workdir: The run folder.
        concept: Its id or its name.
        ratings: A file or a DataFrame of `id` and `rating`, for about 24 of the run's images. A
            higher rating means more of what the name says.
    """
    from dvae.concepts.encode import encode
    from dvae.concepts.naming import check_by_ratings

    encoded = encode(workdir)
    if found := encoded.concepts.find(concept):
        return check_by_ratings(encoded, found, ratings)
    raise DvaeError(f"This run has no concept {concept!r}. `dvae name` lists those that it has.")


def name_concepts(
    workdir: PathLike,
    *,
    auto: bool = False,
    labels: Any = None,
    words: PathLike | None = None,
    encoder: str | None = None,
) -> Concepts:
    """Names the concepts that have no name, without training again. Saved rules keep their meaning.

    Args:
        workdir: The run folder.
        auto: Names those that a measure or a phrase fits. Phrases need the pretrained encoder.
        labels: A table of `id` and factors, for a few images. It comes before `auto`.
        words: A file of phrases. They become concepts of a words run, and names for `auto`.
        encoder: For `auto`: another SigLIP, or "none" to use measures alone.
    """
    from dvae.concepts import naming
    from dvae.concepts.encode import encode
    from dvae.models.words.encoder import DEFAULT

    if encoder and not auto:
        raise DvaeError("--encoder is for --auto. Add that, or leave it out.")
    encoded = encode(workdir, allow_empty=True)
    if words and (encoded.capabilities.takes_phrases or not auto):
        naming.add_words(encoded, words)
    if labels is not None:
        naming.name_from_labels(encoded, labels)
    if auto:
        naming.name_automatically(encoded, encoder or DEFAULT, words)
    return list_concepts(workdir)
