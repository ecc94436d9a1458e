"""Small JPEG copies of a source's images, cached so that a second report need not decode them."""

import contextlib
import hashlib
from pathlib import Path

from dvae.data.cache import entry_folder

_END_OF_IMAGE = b"\xff\xd9"


class Thumbnails:
    """Those of one source, as long as its `stamp` stays the same. Without a cache, none is kept."""

    def __init__(self, source: str, stamp: str, grey: bool) -> None:
        self._folder = entry_folder(f"thumbnails {source} {stamp} {grey}")

    def find(self, item: str, side: int) -> bytes | None:
        """None if it is absent, or was cut short."""
        try:
            content = self._path(item, side).read_bytes()
        except OSError:
            return None
        return content if content.endswith(_END_OF_IMAGE) else None

    def keep(self, item: str, side: int, content: bytes) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._path(item, side).write_bytes(content)

    def _path(self, item: str, side: int) -> Path:
        return self._folder / f"{hashlib.sha256(ascii(item).encode()).hexdigest()[:32]}-{side}.jpg"
