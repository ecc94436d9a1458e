"""Reads lists of phrases: the shipped vocabulary, and a user's `--words` file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.tables.encodings import decode
from dvae.tables.names import clean_name

MAX_PHRASES = 2000
ANY = "something"  # In place of a noun, it gives phrases that suit any image.
_MAX_BYTES = 1 << 20


class Scale(NamedTuple):
    """Two ends. `low` is empty for a lone phrase, of which there is only more or less."""

    low: str
    high: str


@dataclass
class Words:
    """Phrases to look for.

    Attributes:
        groups: Rivals, of which an image is taken to show one.
        alone: Whether these replace the shipped vocabulary.
    """

    groups: dict[str, list[str]] = field(default_factory=dict)
    scales: list[Scale] = field(default_factory=list)
    alone: bool = False

    def phrases(self) -> list[str]:
        parts = (*self.groups.values(), *self.scales)
        return list(dict.fromkeys(phrase for part in parts for phrase in part if phrase))


def shipped_words(name: str, noun: str) -> Words:
    return parse_words(_shipped(name), name, noun)


def sections(name: str) -> dict[str, list[str]]:
    """The entries under each heading of a shipped file."""
    found: dict[str, list[str]] = {}
    for line in _shipped(name):
        if line.startswith("["):
            entries = found[line[1:-1]] = []
        elif line and not line.startswith("#"):
            entries += line.split("; ")
    return found


def read_words(path: PathLike, noun: str = "picture") -> Words:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise DvaeError(f"{path}: larger than 1 MB. Keep up to {MAX_PHRASES:,} phrases.")
        return parse_words(decode(file.read_bytes(), str(path)).splitlines(), str(path), noun)
    except OSError as error:
        raise DvaeError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error


def parse_words(lines: Iterable[str], source: str, noun: str) -> Words:
    """`{}` stands for `noun`. docs/words.md gives the format."""
    words, group = Words(), ""
    for number, line in enumerate(map(str.strip, lines), 1):
        try:
            if header := re.fullmatch(r"\[(.+)\]", line):
                group = header[1].strip().casefold()
                words.alone |= group == "only"
                group = "" if group in ("only", "scales") else group
            elif not line.startswith("#"):
                for entry in filter(str.strip, line.split(";")):
                    _add(words, group, [fill(end, noun) for end in entry.split("|")])
        except DvaeError as error:
            raise DvaeError(f"{source}, line {number}: {error}") from error
    if not 0 < len(words.phrases()) <= MAX_PHRASES:
        raise DvaeError(
            f"{source}: has {len(words.phrases()):,} phrases. Give from 1 to {MAX_PHRASES:,}, one "
            "a line, or a scale as 'a tidy room | a cluttered room'."
        )
    return words


def _add(words: Words, group: str, ends: list[str]) -> None:
    if len(ends) > 2 or "" in ends or len(set(ends)) < len(ends):
        raise DvaeError("A scale has two different ends, as in 'a tidy room | a cluttered room'.")
    if ends[-1].casefold() == "id" or re.fullmatch(r"c\d\d+", ends[-1]):
        raise DvaeError(f"{ends[-1]!r} is a name that the item table uses. Reword it.")
    if group and len(ends) == 1:
        words.groups.setdefault(group, []).append(ends[0])
    else:
        words.scales.append(Scale(*["", *ends][-2:]))


def fill(text: str, noun: str) -> str:
    """Puts the noun in place of `{}`, with the article that it takes."""
    if noun == ANY:
        text = re.sub(r"^an? (.*)\{\}", r"{} \1", text)
    elif noun == "food":  # It takes no article.
        text = re.sub(r"\ban? ((?:[\w-]+ ){0,2}\{\})", r"\1", text)
    elif noun[0] in "aeiouX":
        text = re.sub(r"\ba \{\}", "an {}", text)
    return clean_name(text.replace("{}", noun))


def _shipped(name: str) -> list[str]:
    file = resources.files(__package__) / "vocabulary" / f"{name}.txt"
    return file.read_text(encoding="utf-8").splitlines()
