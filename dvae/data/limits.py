"""How large a source of images may be."""

from dvae.errors import DvaeError

MAX_PIXELS = 120_000_000  # Of one image.
MAX_FILE_BYTES = 512 * 2**20  # Of one image file, once unpacked.
MAX_FILES = 2_000_000
MAX_DEPTH = 64  # Of nested folders.
MAX_UNPACKED_BYTES = 256 * 2**30
MAX_EXPANSION = 250  # Unpacked over packed size, once the first is past EXPANSION_FLOOR.
EXPANSION_FLOOR = 2**30


def check_count(source: object, count: int) -> None:
    """Refuses a source of too many files or images."""
    if count > MAX_FILES:
        raise DvaeError(f"{source}: more than {MAX_FILES:,} files or images. Use a part of it.")


def check_unpacked(source: object, packed: int, unpacked: int) -> None:
    """Refuses an archive that unpacks to too much."""
    allowed = min(MAX_UNPACKED_BYTES, max(EXPANSION_FLOOR, MAX_EXPANSION * packed))
    if unpacked > allowed:
        raise DvaeError(
            f"{source}: unpacks to more than {allowed / 2**30:.1f} GB, the limit for an archive "
            "of its size. If you trust it, unpack it yourself and pass the result."
        )
