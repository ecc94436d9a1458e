"""Images in zip and tar archives. Members are read into memory and never written out."""

import contextlib
import functools
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from dvae.data import limits
from dvae.data.pixels import check_file_size, open_image
from dvae.data.source import Decoded, Entry, Source, UnusableImageError, as_id, file_kind, stamp_of
from dvae.errors import DvaeError

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)

NUMBERED_SUFFIX = ".numbered.zip"  # Holds a list of images, whose ids are their places.

_UTF8_NAME = 0x800
_ENCRYPTED = 0x1


def zip_source(path: Path) -> Source:
    """The members of a zip archive."""
    numbered = path.name.endswith(NUMBERED_SUFFIX)

    def listed(archive: zipfile.ZipFile) -> Iterator[Entry]:
        members = [member for member in archive.infolist() if not member.is_dir()]
        limits.check_count(path, len(members))
        limits.check_unpacked(path, path.stat().st_size, sum(m.file_size for m in members))
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise DvaeError(f"{path}: needs a password. Unpack it, and pass the folder.")
        for index, member in enumerate(sorted(members, key=_zip_name)):
            name = str(index) if numbered else _zip_name(member)
            yield Entry(name, functools.partial(_read_zip, archive, member))

    def entries() -> Iterator[Entry]:
        with explain_damage(path), zipfile.ZipFile(path) as archive:
            yield from listed(archive)

    def index() -> dict[str, Entry]:
        with explain_damage(path):  # The archive stays open for as long as its entries are kept.
            return {entry.name: entry for entry in listed(zipfile.ZipFile(path))}

    return Source(stamp_of([("", path.stat())]), entries, numbered=numbered, index=index)


def tar_source(path: Path) -> Source:
    """The members of a tar archive, plain or compressed, in one pass."""

    def entries() -> Iterator[Entry]:
        packed, unpacked = path.stat().st_size, 0
        with explain_damage(path), tarfile.open(path, encoding="utf-8") as archive:
            for count, member in enumerate(iter(archive.next, None), 1):
                archive.members.clear()  # type: ignore[attr-defined]  # It keeps every header.
                unpacked += member.size
                limits.check_count(path, count)
                limits.check_unpacked(path, packed, unpacked)
                if not member.isdir():
                    yield Entry(as_id(member.name), functools.partial(_read_tar, archive, member))
            _check_end(archive)

    return Source(stamp_of([("", path.stat())]), entries)


@contextlib.contextmanager
def explain_damage(path: object) -> Iterator[None]:
    """Turns what a damaged archive raises into a message."""
    try:
        yield
    except (*DAMAGE, NotImplementedError, UnicodeDecodeError) as error:
        raise DvaeError(
            f"{path}: the archive is damaged or cut short ({error}). Copy or download it again."
        ) from error


def _zip_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 without saying so.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    return as_id(name.replace("\\", "/"))


def _read_zip(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo
) -> tuple[Callable[[], Decoded | bytes], int]:
    check_file_size(member.file_size)
    try:
        with archive.open(member) as stream:
            return _decoder(member.filename, stream.read(member.file_size + 1))
    except (*DAMAGE, NotImplementedError) as error:
        raise UnusableImageError(f"cannot be unpacked ({error})") from error


def _read_tar(
    archive: tarfile.TarFile, member: tarfile.TarInfo
) -> tuple[Callable[[], Decoded | bytes], int]:
    check_file_size(member.size)
    stream = archive.extractfile(member) if member.isreg() else None
    if stream is None:
        raise UnusableImageError("a link; pack with tar --dereference --hard-dereference")
    with explain_damage(archive.name):
        return _decoder(member.name, stream.read())


def _decoder(name: str, data: bytes) -> tuple[Callable[[], Decoded | bytes], int]:
    return (lambda: data if file_kind(name) == "attributes" else open_image(data)), len(data)


def _check_end(archive: tarfile.TarFile) -> None:
    """tarfile stops in silence at a damaged header, and never reaches gzip's checksum."""
    stream = archive.fileobj
    assert stream is not None
    ended = stream.tell() - archive.offset >= tarfile.BLOCKSIZE
    if not ended or stream.read(1 << 24).strip(b"\0"):
        raise tarfile.ReadError("it stops before its last file")
