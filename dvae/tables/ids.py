"""Matching ids as people write them to ids as the item table spells them."""

import difflib
import functools
import heapq
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from dvae.errors import DvaeError
from dvae.tables.items import ItemTable
from dvae.tables.sheet import Sheet, listed

_EXTENSION = re.compile(
    r"\.(jpe?g|jpe|jfif|png|gif|bmp|tiff?|webp|avif|jp2|p[bgpn]m|tga|hei[cf]|npy)\Z", re.IGNORECASE
)
# What Label Studio puts before the name of a file.
_UPLOADED = re.compile(r"\A.{0,200}?/data/(upload/[0-9]+/[0-9a-f]{8}-|local-files/\?d=)")
_WHOLE_NUMBER = re.compile(r"(?<![^/])0*([0-9]{1,40}?)(?:[.,]0+)?\Z")


def row_ids(rows: Iterable[int]) -> tuple[str, ...]:
    """Ids for a table that has none. They cannot be mistaken for those of numbered images."""
    return tuple(f"row {row}" for row in rows)


def _as_path(text: str) -> str:
    text = _UPLOADED.sub("", text)
    parts = unicodedata.normalize("NFC", text).strip().replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def _folded(text: str) -> str:
    return _as_path(text).casefold()


def _stem(text: str) -> str:
    return _EXTENSION.sub("", _folded(text))


def _unpadded(text: str) -> str:
    return _WHOLE_NUMBER.sub(lambda match: str(int(match[1])), _stem(text))


def _tails(path: str) -> Iterator[str]:
    """b/c and c, for a/b/c."""
    parts = path.split("/")[-64:]
    return ("/".join(parts[start:]) for start in range(1, len(parts)))


class IdMatcher:
    """Finds an item from its id, trying ever looser spellings while the match stays unique.

    In order: the id itself; other slashes, and more or fewer leading folders; other letter
    case; with or without the extension; with or without leading zeros.
    """

    def __init__(self, items: ItemTable) -> None:
        self._items = items
        self._found = {item: item for item in items.ids}
        self._dropped: dict[str, str] = {}
        self._index = functools.cache(self._make_index)

    def match(self, text: str, place: Callable[[], str]) -> str:
        """The item that `text` means. `place` says where it stands, for messages."""
        if text not in self._found:
            self._found[text] = self._match_loosely(text, place())
        return self._found[text]

    def match_column(self, sheet: Sheet, column: int) -> list[str]:
        """A column of ids, spelt as in the item table."""
        texts = enumerate(sheet.texts(column))
        return [self.match(text, functools.partial(sheet.place, i, column)) for i, text in texts]

    def lookup(self, text: str) -> str | None:
        """The item that `text` means, or None if there is none or several."""
        if text not in self._found:
            found, _ = self._candidates(text)
            return found[0] if len(found) == 1 else None
        return self._found[text]

    def _match_loosely(self, text: str, place: str) -> str:
        if not text:
            raise DvaeError(
                f"{place}: the id is empty. Fill it in, or delete the row "
                "if it holds units, totals or notes."
            )
        found, dropped = self._candidates(text)
        if not found and self._items.ids == row_ids(self._items.rows):
            raise DvaeError(
                f"{place}: {text[:200]!r} is no item, since {self._items.source} has no column "
                "that holds the ids. Call it `id` in a header row, or name it with --id."
            )
        if not found:
            raise DvaeError(
                f"{place}: {text[:200]!r} is not an id in {self._items.source}. The nearest is "
                f"{self._nearest(text)!r}. Mend the id, or delete the row."
            )
        if len(found) > 1:
            raise DvaeError(
                f"{place}: {text!r} could be any of {listed(found, 3)}. Write the id in full."
            )
        # cats/1.png and dogs/1.png cannot both be 1.png.
        earlier = self._dropped.setdefault(found[0], text) if dropped else text
        one, other = _unpadded(earlier), _unpadded(text)
        if one != other and one not in _tails(other) and other not in _tails(one):
            raise DvaeError(
                f"{place}: {text!r} and {earlier!r} would both be {found[0]!r} in "
                f"{self._items.source}. Write ids as they are there, or use the folder above."
            )
        return found[0]

    def _candidates(self, text: str) -> tuple[list[str], bool]:
        """The closest matches, and whether leading folders were dropped from `text` for them."""
        for spell in (_as_path, _folded, _stem, _unpadded):
            whole, by_tail = self._index(spell)
            key = spell(text)
            tries = [(whole, key), (by_tail, key), *((whole, tail) for tail in _tails(key))]
            for index, attempt in tries:
                found = [item for item in index.get(attempt, ()) if _same_format(item, text)]
                if found:
                    return found, attempt != key
        return [], False

    def _make_index(
        self, spell: Callable[[str], str]
    ) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        whole: dict[str, list[str]] = {}
        by_tail: dict[str, list[str]] = {}
        for item in self._items.ids:
            key = spell(item)
            whole.setdefault(key, []).append(item)
            for tail in _tails(key):
                by_tail.setdefault(tail, []).append(item)
        return whole, by_tail

    def _nearest(self, text: str) -> str:
        key = _folded(text)[-200:]
        pieces = {key[i : i + 3] for i in range(max(len(key) - 2, 1))}
        shortlist = heapq.nlargest(  # difflib alone would take minutes on a large set.
            200, self._items.ids, key=lambda item: sum(map(item.casefold().__contains__, pieces))
        )
        return max(
            shortlist,
            key=lambda item: difflib.SequenceMatcher(None, key, _folded(item)[-200:]).ratio(),
            default="",
        )


def _same_format(item: str, text: str) -> bool:
    """a.png may be written a, but not a.jpg."""
    one, other = _EXTENSION.search(item), _EXTENSION.search(text)
    return not (one and other) or one[0].lower() == other[0].lower()
