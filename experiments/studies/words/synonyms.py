"""The words that count as naming each rated quality of `rocks`. Model-written, before scoring."""

import re

SYNONYMS = {
    "light": ("light-coloured", "pale", "bright", "white"),
    "coarse": ("coarse", "coarse-grained", "grainy", "granular"),
    "rough": ("rough", "jagged", "rugged", "bumpy", "uneven"),
    "shiny": ("shiny", "glossy", "sparkling", "lustrous", "polished"),
    "organised": ("organised", "orderly", "regular", "uniform", "repeating pattern"),
    "colour_variation": ("multicoloured", "colourful", "mixed colours", "contrasting colours"),
    "stripes": ("striped", "stripes", "banded"),
    "holes": ("with holes", "porous", "pitted"),
    "layers": ("layered", "layers", "stratified"),
}
# What a user would write for each quality, from the ends that the raters were given.
SCALES = {
    "light": "a dark {} | a light-coloured {}",
    "coarse": "a fine-grained {} | a coarse-grained {}",
    "rough": "a smooth {} | a rough {}",
    "shiny": "a dull {} | a shiny {}",
    "organised": "a disorganised {} | an organised {}",
    "colour_variation": "a single-coloured {} | a multicoloured {}",
    "stripes": "a plain {} | a striped {}",
    "holes": "a {} without holes | a {} with holes",
    "layers": "a {} without layers | a layered {}",
}


def names_quality(phrase: str, quality: str) -> bool:
    """Whether the phrase holds an accepted word, whole."""
    return any(re.search(rf"(?<![\w-]){word}(?![\w-])", phrase) for word in SYNONYMS[quality])
