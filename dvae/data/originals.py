"""Images as a person should see them: whole, in their own shape, and larger than a model's."""

import contextlib
import functools
import io
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from PIL import Image

from dvae.data.generated import draw_again, is_generated
from dvae.data.image_set import ImageSet
from dvae.data.load import is_built_in, open_source
from dvae.data.pixels import as_shown, from_array
from dvae.data.source import Decoded, Entry, Source
from dvae.data.thumbnails import Thumbnails
from dvae.errors import DvaeError

LARGEST = 640
MOST_IN_ONE_PASS = 5000
_LARGEST_DRAWN = 384


def jpeg(image: Image.Image, side: int = LARGEST) -> bytes:
    """The whole image, no larger than `side` either way, and without its comments."""
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    image.info, file = {}, io.BytesIO()
    image.save(file, "JPEG", quality=82)
    return file.getvalue()


class Originals:
    """Reads a source's images again, by id.

    Tar archives, arrays and TFDS sets can only be read from the start, so those of more than
    `MOST_IN_ONE_PASS` images are shown as prepared. So is an image whose file has gone.

    Args:
        source: What `--data` named, or None if there are only the prepared images.
        ids: The ids of `prepared`.
        prepared: Gives the prepared images, when they are needed.
        grey: Whether to leave out the colour, as for a model that never saw it.
    """

    def __init__(
        self,
        source: str | None,
        ids: Sequence[str],
        prepared: Callable[[], ImageSet],
        grey: bool = False,
    ) -> None:
        self.ids, self._name, self._prepared, self._grey = ids, source, prepared, grey
        self._rows = {item: row for row, item in enumerate(ids)}
        self._kept: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def jpegs(self, sides: Mapping[str, int]) -> dict[str, bytes]:
        """Each of these ids at its longest side. One that cannot be found is left out."""
        with self._lock:
            kept = self._thumbnails
            cached = {item: kept.find(item, side) for item, side in sides.items()} if kept else {}
            found = {item: content for item, content in cached.items() if content}
            # Decoders raise almost any type, and files may have changed since they were prepared.
            with contextlib.suppress(Exception):
                for entry in self._entries(sides.keys() - found.keys()):
                    with contextlib.suppress(Exception):
                        found[entry.name] = self._read(entry, sides[entry.name])
                        if kept:
                            kept.keep(entry.name, sides[entry.name], found[entry.name])
            with contextlib.suppress(DvaeError):
                for item in sides.keys() - found.keys():
                    found[item] = self._from_prepared(self._rows[item], sides[item])
        return found

    def one(self, item: str, side: int = LARGEST) -> bytes | None:
        """For callers that ask in no order. A source with no index is read once, and kept."""
        if self._source is None or self._source.index or len(self.ids) > MOST_IN_ONE_PASS:
            return self.jpegs({item: side}).get(item)
        self._kept = self._kept or self.jpegs(dict.fromkeys(self.ids, LARGEST))
        return self._kept.get(item)

    @functools.cached_property
    def _source(self) -> Source | None:
        if self._name is None or is_built_in(self._name):
            return None
        try:
            return open_source(self._name)[1]
        except DvaeError:
            return None

    @functools.cached_property
    def _thumbnails(self) -> Thumbnails | None:
        source = self._source
        return Thumbnails(str(self._name), source.stamp, self._grey) if source else None

    @functools.cached_property
    def _index(self) -> Mapping[str, Entry] | None:
        return self._source.index() if self._source and self._source.index else None

    def _entries(self, wanted: Collection[str]) -> Iterator[Entry]:
        if self._index is not None:
            yield from (self._index[item] for item in wanted if item in self._index)
        elif wanted and self._source and len(self.ids) <= MOST_IN_ONE_PASS:
            yield from (entry for entry in self._source.entries() if entry.name in wanted)

    def _read(self, entry: Entry, side: int) -> bytes:
        decoded = entry.read()[0]()
        assert isinstance(decoded, Decoded)
        decoded.image.draft(None, (side, side))
        return self._jpeg(as_shown(decoded.image), side)

    def _from_prepared(self, row: int, side: int) -> bytes:
        images = self._prepared()
        pixels = images.images[row]
        if self._name and is_generated(self._name) and images.factors and side > 2 * len(pixels):
            pixels = draw_again(self._name, images.factors, row, min(side, _LARGEST_DRAWN))
        return self._jpeg(from_array(pixels), side)

    def _jpeg(self, image: Image.Image, side: int) -> bytes:
        return jpeg(image.convert("L") if self._grey else image, side)
