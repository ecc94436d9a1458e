"""What a concept, a factor or one of their values may be called."""

import unicodedata

from dvae.errors import DvaeError

MAX_LENGTH = 60


def clean_name(text: str) -> str:
    """One line of text, spelt the same way from every keyboard. It may be empty."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if len(name) > MAX_LENGTH:
        raise DvaeError(f"A name has {len(name):,} characters. Shorten it to {MAX_LENGTH}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise DvaeError(f"The name {name!r} holds a character that cannot be shown. Remove it.")
    return name
