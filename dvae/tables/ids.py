"""Matching ids as people write them to ids as the item table spells them."""

import difflib
import functools
import heapq
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from dvae.errors import DvaeError
from dvae.tables.items import ItemTable
from dvae.tables.sheet import Sheet, listed

IDS = ("id", "itemid", "imageid")
LIKELY_IDS = ("item", "image", "filename", "file", "filepath", "imagepath", "path", "name")

_EXTENSION = re.compile(
    r"\.(jpe?g|jpe|jfif|png|gif|bmp|tiff?|webp|avif|jp2|p[bgpn]m|tga|hei[cf]|npy)\Z", re.IGNORECASE
)
# What Label Studio puts before the name of a file.
_UPLOADED = re.compile(r"\A(.{0,200}?/)?upload/[0-9]+/[0-9a-f]{8}-")
_SERVED = re.compile(r"\A(.{0,200}?/)?\?d=")
_IMAGE_TAG = re.compile(r"""<img\b[^>]{0,500}?\bsrc=["']?([^"'>]+)""", re.IGNORECASE)
_QUERY = re.compile(r"(?<=\.)(\w{3,4})\?.*")
_WHOLE_NUMBER = re.compile(r"(?<![^/])0*([0-9]{1,40}?)(?:[.,]0+)?\Z")


def row_ids(rows: Iterable[int]) -> tuple[str, ...]:
    """Ids for a table that has none. They cannot be mistaken for those of numbered images."""
    return tuple(f"row {row}" for row in rows)


def has_extension(text: str) -> bool:
    """Whether it ends as the name of an image file does."""
    return bool(_EXTENSION.search(text))


def shows_nothing(text: str) -> bool:
    """Whether a cell is a page of HTML without an image, or a fixation cross."""
    return text == "+" or (text.startswith("<") and not _IMAGE_TAG.search(text))


def _address(text: str) -> str:
    """The file that an address, or a page with one image, refers to."""
    tags = _IMAGE_TAG.findall(text)
    return unquote(_QUERY.sub(r"\1", tags[0] if len(tags) == 1 else text))


def _as_uploaded(text: str) -> str:
    """A web server stores "my photo (1).jpg" as my_photo_1.jpg."""
    return re.sub(r"[^-\w./]", "", _folded(text).replace(" ", "_"))


def _as_path(text: str) -> str:
    text = _SERVED.sub("", _UPLOADED.sub("", text))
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
    case; with or without the extension; with or without leading zeros; as a web address or an
    upload spells it.
    """

    def __init__(self, items: ItemTable) -> None:
        self._items = items
        self.source, self.attributes, self.count = items.source, items.columns, len(items.ids)
        self._ids = (*items.ids, *items.skipped)
        self._found = {item: item for item in self._ids}
        self._matched: dict[str, str] = {}
        self._spellings: dict[str, tuple[str, bool]] = {}
        self._index = functools.cache(self._make_index)
        self._candidates = functools.cache(self._find_candidates)

    @property
    def loose(self) -> dict[str, str]:
        """The item of each id that was matched so far, but is not spelt as in the item table."""
        return {text: item for text, item in self._matched.items() if text != item}

    def match(self, text: str, place: Callable[[], str]) -> str:
        """The item that `text` means. `place` says where it stands, for messages."""
        if text not in self._matched:
            self._matched[text] = self._match(text, place)
        return self._matched[text]

    def match_column(self, sheet: Sheet, column: int) -> list[str]:
        """A column of ids, spelt as in the item table."""
        texts = sheet.texts(column)
        for text in dict.fromkeys(texts):
            self.match(text, lambda text=text: sheet.place(texts.index(text), column))  # type: ignore[misc]
        return list(map(self._matched.__getitem__, texts))

    def lookup(self, text: str) -> str | None:
        """The item that `text` means, or None if there is none or several."""
        if text not in self._found:
            found, _ = self._candidates(text)
            return found[0] if len(found) == 1 else None
        return self._found[text]

    def knows(self, text: str) -> bool:
        """Whether `text` could mean any item."""
        return text in self._found or bool(self._candidates(text)[0])

    def number(self, text: str) -> int | None:
        """As `lookup`, but gives the item's row in the table."""
        return self._numbers.get(self.lookup(text))

    def is_skipped(self, text: str) -> bool:
        """Whether `text` means an image that could not be used."""
        return (
            bool(self._items.skipped)
            and self.knows(text)
            and (self.lookup(text) is not None and self.number(text) is None)
        )

    def unknown(self, text: str, place: str, remedy: str) -> DvaeError:
        """The error for an id that no item has."""
        if self._items.ids == row_ids(self._items.rows):
            return DvaeError(
                f"{place}: {text[:200]!r} is no item, since {self.source} has no column "
                "that holds the ids. Call it `id` in a header row, or name it with --id."
            )
        return DvaeError(
            f"{place}: {text[:200]!r} is not an id in {self.source}. The nearest is "
            f"{self._nearest(text)!r}. {remedy}"
        )

    @functools.cached_property
    def _numbers(self) -> dict[str | None, int]:
        return {item: row for row, item in enumerate(self._items.ids)}

    def _match(self, text: str, place: Callable[[], str]) -> str:
        found, dropped = ([text], False) if text in self._found else self._candidates(text)
        if not text and text not in self._found:
            raise DvaeError(
                f"{place()}: the id is empty. Fill it in, or delete the row "
                "if it holds units, totals or notes."
            )
        if not found:
            raise self.unknown(text, place(), "Mend the id, or delete the row.")
        if len(found) > 1:
            raise DvaeError(
                f"{place()}: {text!r} could be any of {listed(found, 3)}. Write the id in full."
            )
        earlier, dropped_before = self._spellings.setdefault(found[0], (text, dropped))
        if (dropped or dropped_before) and not self._same_file(
            earlier, text, dropped == dropped_before
        ):
            raise DvaeError(
                f"{place()}: {text!r} and {earlier!r} would both be {found[0]!r} in "
                f"{self.source}. Write ids as they are there, or use the folder above."
            )
        return found[0]

    def _same_file(self, one: str, other: str, both_have_folders: bool) -> bool:
        """Neither cats/1.png and dogs/1.png, nor 1.png and retouched/1.png, are one image."""
        short, long = sorted((_unpadded(_address(one)), _unpadded(_address(other))), key=len)
        if short == long or short not in _tails(long):
            return short == long
        folder = long.removesuffix(f"/{short}").rpartition("/")[2]
        own_folder = re.split(r"[/\\ ]", self.source.casefold())[-1].partition(".")[0]
        return both_have_folders or folder == own_folder

    def _find_candidates(self, text: str) -> tuple[list[str], bool]:
        """The closest matches, and whether leading folders were dropped from `text` for them."""
        spellings = [_as_path, _folded, _stem, _unpadded]
        spellings += [_as_uploaded] if _UPLOADED.match(text) else []
        for written in dict.fromkeys((text, _address(text))):
            for spell in spellings:
                whole, by_tail = self._index(spell)
                key = spell(written)
                tries = [(whole, key), (by_tail, key), *((whole, tail) for tail in _tails(key))]
                for index, attempt in tries:
                    found = [item for item in index.get(attempt, ()) if _same_format(item, written)]
                    if found:
                        return found, attempt != key
        return [], False

    def _make_index(
        self, spell: Callable[[str], str]
    ) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        whole: dict[str, list[str]] = {}
        by_tail: dict[str, list[str]] = {}
        for item in self._ids:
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
