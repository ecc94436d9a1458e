"""Bytes to text. A file that is not UTF-8 is read as chardet guesses, with a warning."""

import logging
import re

from dvae.errors import DvaeError

logger = logging.getLogger(__name__)

# What spreadsheets save. Rarer code pages would often win on a short file.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "mac_roman", "cp1250", "cp850", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949"),
)
_NON_ASCII_WORD = re.compile(r"[^\s,;]{0,20}[^\0-\x7f][^\s,;]{0,20}")
_REMEDY = 'Name the encoding, as in --encoding=cp1252, or save the file as "CSV UTF-8".'


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """Decodes Unicode exactly, and anything else as `encoding` or as chardet's guess."""
    start = 0  # Of the bytes that are not UTF-8.
    if b"\0" not in data[:64]:  # UTF-16 without accents would pass for UTF-8.
        try:
            return _trimmed(data.decode("utf-8"))
        except UnicodeDecodeError as error:
            start = error.start
    line = data.count(b"\n", 0, start) + 1
    if not (encoding or data[:start].isascii()):
        raise DvaeError(
            f"{source}, line {line}: the text stops being valid UTF-8, so the file is damaged or "
            f"mixes encodings. {_REMEDY}"
        )

    import chardet  # Most files never need it.

    sample = data[max(0, start - 64) :]
    guess = chardet.detect(sample, include_encodings=_CANDIDATES)["encoding"] or "utf-8"
    is_unicode = guess.lower().startswith("utf")
    name = guess if is_unicode or not encoding else encoding
    try:
        text = data.decode(name)
    except LookupError as error:
        raise DvaeError(f"--encoding={name} is not an encoding. Use one such as cp1252.") from error
    except UnicodeError as error:
        raise DvaeError(
            f"{source}, line {line}: the text is neither UTF-8 nor {name}. {_REMEDY}"
        ) from error
    if not (is_unicode or encoding):
        example = " ".join(_NON_ASCII_WORD.findall(sample[:8192].decode(name, "replace")))[:40]
        logger.warning(
            f"{source}, line {line}: not UTF-8, so read as {name}, which gives {example!r}. "
            f"If that is wrong: {_REMEDY}"
        )
    return _trimmed(text)


def _trimmed(text: str) -> str:
    """Without a byte-order mark, or the end-of-file mark of DOS."""
    return text.lstrip("\ufeff").rstrip("\x1a")
