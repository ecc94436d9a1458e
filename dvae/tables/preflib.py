"""PrefLib's ordinal formats (soc, soi, toc, toi), as written before and since 2022."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.tables import limits

logger = logging.getLogger(__name__)

_NAME = re.compile(r"#\s*ALTERNATIVE NAME ([0-9]{1,9})\s*:(.*)", re.IGNORECASE)
_VOTERS = re.compile(r"#\s*NUMBER VOTERS\s*:\s*([0-9]{1,12})", re.IGNORECASE)
_KIND = re.compile(r"^#\s*DATA TYPE\s*:\s*(\w+)", re.IGNORECASE | re.MULTILINE)
_TIER = r"(?:[0-9]{1,9}|\{[0-9,]*\})"
_ORDER = re.compile(rf"([0-9]{{1,12}})[:,]((?:{_TIER}(?:,{_TIER})*)?)")
_KINDS = ("soc", "soi", "toc", "toi")


class Order(NamedTuple):
    """The ranking that `voters` people gave: tiers of tied alternatives, best first."""

    row: int
    voters: int
    tiers: list[list[str]]


@dataclass(frozen=True)
class PrefLib:
    """A file's alternatives, as a name for each number, and its orders."""

    source: str
    names: dict[str, str]
    orders: list[Order]


def is_preflib(file: Path, text: str) -> bool:
    """Whether the suffix or the opening comments say so."""
    return file.suffix.lower()[1:] in _KINDS or bool(_KIND.search(text[:4096]))


def parse_preflib(text: str, source: str) -> PrefLib:
    """Parses either form. An alternative missing from an order is unranked, not last."""
    if (kind := _KIND.search(text[:4096])) and kind[1].lower() not in _KINDS:
        raise DvaeError(
            f"{source}: PrefLib data of type {kind[1]} holds no rankings. Use a file of type "
            f"{', '.join(_KINDS)}."
        )
    lines = [(n, " ".join(line.split())) for n, line in enumerate(text.splitlines(), 1)]
    lines = [(n, line) for n, line in lines if line]
    if len(lines) > limits.MAX_ROWS:
        raise DvaeError(f"{source}: more than {limits.MAX_ROWS:,} rows. Use a sample of them.")
    if lines and re.fullmatch("[0-9]{1,9}", lines[0][1]):
        end = int(lines[0][1]) + 1
        pairs = (line.partition(",") for _, line in lines[1:end])
        names = {number.strip(): name.strip() for number, _, name in pairs}
        stated = re.match(r"[0-9]+\s*,\s*([0-9]{1,12})", lines[end][1]) if lines[end:] else None
        lines = lines[end + 1 :]
    else:
        names = {m[1]: m[2].strip() for _, line in lines if (m := _NAME.match(line))}
        stated = _VOTERS.search(text)
    orders = [_order(n, line, names, source) for n, line in lines if not line.startswith("#")]
    if not orders:
        raise DvaeError(f"{source}: holds no PrefLib orders. Download the file again.")
    voters = sum(order.voters for order in orders)
    if stated and int(stated[1]) != voters:
        logger.warning(f"{source}: states {stated[1]} voters but holds {voters}. Is it cut short?")
    return PrefLib(source, names, orders)


def _order(row: int, line: str, names: dict[str, str], source: str) -> Order:
    place = f"{source}, row {row}"
    match = _ORDER.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))
    if not match:
        raise DvaeError(f"{place}: {line[:40]!r} is not an order. Write it like 3: 1,{{2,4}},5.")
    tiers = [re.findall("[0-9]+", tier) for tier in re.findall(_TIER, match[2])]
    ranked = [number for tier in tiers for number in tier]
    if unknown := [number for number in ranked if number not in names]:
        raise DvaeError(f"{place}: alternative {unknown[0]} is not named above. Add its name.")
    if len(set(ranked)) < len(ranked):
        raise DvaeError(f"{place}: an alternative is ranked twice. Keep one of its places.")
    if int(match[1]) > limits.MAX_WEIGHT:
        raise DvaeError(f"{place}: a count above {limits.MAX_WEIGHT:,}. Scale the counts down.")
    return Order(row, int(match[1]), tiers)
