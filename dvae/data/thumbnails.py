"""Small JPEG copies of a source's images, cached so that a second report need not decode them."""

import contextlib
import hashlib
import zlib
from pathlib import Path

from dvae.data.cache import entry_folder

_CHECKSUM_BYTES = 4


def _with_checksum(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


class Thumbnails:
    """Those of one source, as long as its `stamp` stays the same. Without a cache, none is kept."""

    def __init__(self, source: str, stamp: str, grey: bool) -> None:
        self._folder = entry_folder(f"thumbnails {source} {stamp} {grey}")

    def find(self, item: str, side: int) -> bytes | None:
        """None if it is absent, or damaged."""
        try:
            stored = self._path(item, side).read_bytes()
        except OSError:
            return None
        content = stored[:-_CHECKSUM_BYTES]
        return content if stored == _with_checksum(content) else None

    def keep(self, item: str, side: int, content: bytes) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._path(item, side).write_bytes(_with_checksum(content))

    def _path(self, item: str, side: int) -> Path:
        return self._folder / f"{hashlib.sha256(ascii(item).encode()).hexdigest()[:32]}-{side}.jpg"
