"""Bytes to text, for files saved by any spreadsheet on any system."""

import codecs
import logging
import re

from dvae.errors import DvaeError

logger = logging.getLogger(__name__)

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_LATIN = ("cp1252", "mac_roman", "cp1250", "cp850")  # The first wins a tie.
_OTHER = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp950", "cp949"]
_WORD = re.compile(rb"[A-Za-z]{0,40}[\x80-\xff][A-Za-z\x80-\xff]*")
_REMEDY = 'Save it as "CSV UTF-8" or as .xlsx.'


def decode(data: bytes, source: str) -> str:
    """Decodes Unicode exactly, and an older code page with a warning that shows the guess."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    encoding = encoding or _unmarked_utf16(data[:4096])
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if encoding or not data[: error.start].isascii():
            raise DvaeError(
                f"{source}, line {line}: the text stops being valid {encoding or 'utf-8'}, so "
                f"the file is damaged or mixes encodings. {_REMEDY}"
            ) from error
        text = _decode_code_page(data, f"{source}, line {line}")
    return text.lstrip("\ufeff").rstrip("\x1a")


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) / 5, 4 * min(even, odd), 2):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode_code_page(data: bytes, place: str) -> str:
    sample = b" ".join(dict.fromkeys(_WORD.findall(data[: 1 << 22]))) or data[-4096:]
    foreign = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    high = sum(byte > 127 for byte in sample)
    if 2 * foreign > high:  # Latin alphabets seldom have three accents in a row.
        encoding = _other_script(sample)
    else:
        encoding = min(_LATIN, key=lambda name: _oddness(sample.decode(name, "replace")))
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise DvaeError(
            f"{place}: the text is not UTF-8, and its encoding cannot be told. {_REMEDY}"
        ) from error
    example = sample.decode(encoding or "utf-8", "replace")[:40]
    logger.warning(
        f"{place}: not UTF-8, so read as {encoding}, which gives {example!r}. "
        f"If that is wrong: {_REMEDY}"
    )
    return text


def _oddness(text: str) -> int:
    """Counts what words do not do: symbols among letters, and capitals after small letters."""
    odd = 10 * text.count("\ufffd")
    for before, char, after in zip(" " + text, text, text[1:] + " ", strict=False):
        if char.isascii():
            continue
        if char.isalpha():
            odd += char.isupper() and before.islower()
        elif char not in "’´–—\xa0·":
            odd += before.isalpha() and (after.isalpha() or char not in "”»®™°²³…€")
    return odd


def _other_script(sample: bytes) -> str | None:
    """The code page of a non-Latin text, if there is enough of it to tell."""
    import charset_normalizer

    best = charset_normalizer.from_bytes(sample[:65536], cp_isolation=_OTHER).best()
    return best.encoding if best and len(sample) >= 48 and best.coherence > 0 else None
