"""What one cell or one column means: text, unknown, or a number in any country's spelling."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from dvae.errors import DvaeError

logger = logging.getLogger(__name__)

BLANKS = frozenset({"", "na", "n/a", "nan", "null", "<na>"})
TOTALS = frozenset({"total", "totals", "total:", "grand total", "sum", "summe", "gesamt"})
UNITS = re.compile(r"\(.*\)|\[.*\]")

_UNKNOWN = frozenset({"", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"}) | frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
_NOT_A_NUMBER = frozenset({"?", "-", "–", "—", ".", "na", "n/a", "nan"})
_INFINITE = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_EDGES = re.compile(r"\A[\s\0\ufeff\u200b]+|(?<![\s\0\ufeff\u200b])[\s\0\ufeff\u200b]+\Z")
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?")
_UNIT = r"[%$€£¥]|USD|EUR|GBP|[kmc]?m|[km]?g|m?[lL]|lbs?|oz|ft|px|kW|hp|°C?"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?P<before>[$€£¥]?) ?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9., '’]{{0,60}}[0-9])?(?:[eE][+-]?[0-9]{{1,3}})?)"
    rf" ?(?P<after>{_UNIT})?"
)
_WITH_MARK = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{group} '’][0-9]{{3}})+)([{mark}][0-9]+)?([eE][+-]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def text_of(cell: str) -> str:
    """A cell without its padding, or exactly as written after a protecting apostrophe."""
    if _is_protected(cell):
        return cell[1:]
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _EDGES.sub("", cell))


def protect(text: str) -> str:
    """Adds an apostrophe to text that would run as a formula or be read as something else."""
    if _PLAIN.fullmatch(text):
        return text
    return "'" + text if text and _is_fragile(text.lstrip("'")) else text


def _is_protected(cell: str) -> bool:
    return cell.startswith("'") and _is_fragile(cell.lstrip("'"))


def _is_fragile(text: str) -> bool:
    folded = text.casefold()
    return bool(
        text.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠", "```"))
        or UNITS.fullmatch(text)
        or text in _UNKNOWN
        or folded in _NOT_A_NUMBER
        or folded in TOTALS
        or text != text_of(text)
        or _INFINITE.fullmatch(text)
        or _undress(text)
    )


def _undress(text: str) -> re.Match[str] | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return _DRESSED.fullmatch(text)


def _number(parts: re.Match[str], mark: str) -> str | None:
    """The shortest plain spelling of a number whose decimal mark is `mark`."""
    if not _WITH_MARK[mark].fullmatch(parts["digits"]):
        return None
    digits = re.sub(rf"[^0-9eE+\-{mark}]", "", parts["digits"]).replace(mark, ".")
    plain = format(Decimal(parts["sign"] + digits), "f")
    plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return "0" if plain == "-0" else plain


def plain_number(text: str) -> str | None:
    """One spelling for 7, 007, 7.0 and 7,0, or None if `text` is no number."""
    parts = _undress(text)
    if not parts or parts["before"] or parts["after"]:
        return None
    return _number(parts, ".") or _number(parts, ",")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: "12,5" proves a comma, "1,250" nothing."""
    marks: set[str] = set()
    for parts in filter(None, (_undress(text_of(cell)) for cell in set(cells))):
        possible = [mark for mark in ".," if _number(parts, mark)]
        marks.update(possible if len(possible) == 1 else ())
    return marks


def read_column(
    cells: Sequence[str], place: Callable[[str], str], settle: Callable[[str], str | None]
) -> tuple[str | None, ...]:
    """Gives None for unknown cells and, in a column of numbers, one spelling for each number.

    Args:
        cells: As they stand in the file.
        place: Says where a cell first occurs, for messages.
        settle: Given the mark in a number such as 1,250, gives the table's decimal mark if known.
    """
    texts = {cell: text_of(cell) for cell in dict.fromkeys(cells)}
    meaning = {c: None if t in _UNKNOWN and not _is_protected(c) else t for c, t in texts.items()}
    open_cells = [c for c, t in meaning.items() if t is not None and not _is_protected(c)]
    numbers = {c: parts for c in open_cells if (parts := _undress(texts[c]))}
    others = [c for c in open_cells if c not in numbers]
    words = [c for c in others if not _stands_for_no_number(texts[c])]
    if numbers and not words:
        if (spelt := _spell_numbers(numbers, place, settle)) is not None:
            meaning |= spelt | dict.fromkeys(others)
    elif len(words) == 1 and len(numbers) > 2 and cells.count(words[0]) == 1:
        logger.warning(
            f"{place(words[0])}: {texts[words[0]]!r} is not a number, so the whole column is "
            "read as text. Mend or empty the cell if the column holds numbers."
        )
    meaning |= {cell: None for cell in others if texts[cell] == "?"}
    warn_of_lookalikes({cell: texts[cell] for cell in words}, place)
    unknown = [c for c, value in meaning.items() if value is None and texts[c]]
    if unknown:
        logger.warning(
            f"{place(unknown[0])}: {texts[unknown[0]]!r} is read as unknown. "
            "Put an apostrophe before it if it is a value."
        )
    return tuple(map(meaning.__getitem__, cells))


def warn_of_lookalikes(texts: dict[str, str], place: Callable[[str], str]) -> None:
    """Points out red, Red and "red." in one column. Case can matter, so they stay apart."""
    seen: dict[str, str] = {}
    for cell, text in texts.items():
        key = " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())
        if len(key) > 1 and seen.setdefault(key, text) != text:
            logger.warning(
                f"{place(cell)}: {text!r} and {seen[key]!r} count as different values. Spell "
                "them alike if they are the same."
            )
            return


def _stands_for_no_number(text: str) -> bool:
    return text.casefold() in _NOT_A_NUMBER or bool(_INFINITE.fullmatch(text))


def _spell_numbers(
    numbers: dict[str, re.Match[str]],
    place: Callable[[str], str],
    settle: Callable[[str], str | None],
) -> dict[str, str | None] | None:
    """Plain spellings, or None for codes such as 007 and 1.2.3 and for mixed units."""
    units = {(parts["before"], parts["after"] or "") for parts in numbers.values()} - {("", "")}
    if len(units) > 1 or any(re.match(r"0[0-9]", parts["digits"]) for parts in numbers.values()):
        return None
    point, comma = ({c: _number(parts, mark) for c, parts in numbers.items()} for mark in ".,")
    if any(point[cell] is None and comma[cell] is None for cell in numbers):
        return None
    if None in point.values() and None in comma.values():
        first, second = (next(c for c in numbers if spelt[c] is None) for spelt in (point, comma))
        raise DvaeError(
            f"{place(first)}: {first.strip()!r} has a decimal comma, but {second.strip()!r} in "
            "the same column has a decimal point. Use one of them throughout."
        )
    if None in point.values():
        return comma
    if None in comma.values() or point == comma:
        return point
    cell = next(cell for cell in numbers if point[cell] != comma[cell])
    if mark := settle("," if "," in cell else "."):
        return point if mark == "." else comma
    raise DvaeError(
        f"{place(cell)}: {cell.strip()!r} may be {point[cell]} or {comma[cell]}, and no other "
        "cell tells which. Leave out thousands separators, or add a fourth decimal place."
    )
