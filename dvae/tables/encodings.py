"""Bytes to text, for files saved by any spreadsheet on any system.

chardet's first choice often misreads cp1252 tables with few accents. So its candidates are
reranked: garbled words lose, and cp1252 counts double.
"""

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
# What spreadsheets save. Rarer code pages would often win on a short file.
_LIKELY = (
    *("cp1252", "mac_roman", "cp1250", "cp850", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949", "utf-16-le", "utf-16-be"),
)
_FOREIGN_WORD = re.compile(r"\S{0,20}[^\0-\x7f]\S{0,20}")
# A symbol inside a word, or a capital after a small letter, as in caf‚ and cafÈ.
_GARBLED = re.compile(
    r"[a-z][^\w\0-\x7f’´–—\xa0·”»®™°€…]|[a-z][À-ÖØ-ÞŠŽŒŸ]|[^\0-\x7f\w’´–—\xa0·“«£€°¿¡][a-z]"
)
_REMEDY = 'Name the encoding, as in --encoding=cp1252, or save the file as "CSV UTF-8".'


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """Decodes Unicode exactly, and anything else as `encoding` or as chardet's guess."""
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    wide = not marked and 5 * data[:4096].count(0) > len(data[:4096]) > 10
    try:
        text = (
            _decode_other(data, data, source, encoding) if wide else data.decode(marked or "utf-8")
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if marked or not (encoding or data[: error.start].isascii()):
            raise DvaeError(
                f"{source}, line {line}: the text stops being valid {marked or 'utf-8'}, so "
                f"the file is damaged or mixes encodings. {_REMEDY}"
            ) from error
        sample = data[max(0, error.start - 4096) :].replace(b",", b" ")  # chardet knows prose.
        text = _decode_other(data, sample, f"{source}, line {line}", encoding)
    return text.lstrip("\ufeff").rstrip("\x1a")


def _guess(sample: bytes) -> str | None:
    """chardet's best candidate. A table has few words, so its confidences are often level."""
    import chardet

    def merit(found: "chardet.DetectionDict") -> tuple[bool, float]:
        wordlike = not _GARBLED.search(sample.decode(found["encoding"] or "ascii", "replace"))
        return wordlike, found["confidence"] * (2 if found["encoding"] == "Windows-1252" else 1)

    candidates = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_LIKELY)
    return max(candidates, key=merit)["encoding"]


def _decode_other(data: bytes, sample: bytes, place: str, encoding: str | None) -> str:
    name = encoding or _guess(sample[:200_000])
    try:
        text = data.decode(name or "ascii")
    except LookupError as error:
        raise DvaeError(f"--encoding={name} is not an encoding. Use one such as cp1252.") from error
    except UnicodeError as error:
        cause = f"not {encoding}" if encoding else "not UTF-8, and its encoding cannot be told"
        raise DvaeError(f"{place}: the text is {cause}. {_REMEDY}") from error
    if name and not encoding:
        example = " ".join(_FOREIGN_WORD.findall(sample[:8192].decode(name, "replace")))[:40]
        logger.warning(
            f"{place}: not UTF-8, so read as {name}, which gives {example or text[:40]!r}. "
            f"If that is wrong: {_REMEDY}"
        )
    return text
