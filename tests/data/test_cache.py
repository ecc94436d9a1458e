import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dvae.data import cache, decoding
from dvae.data.cache import cache_root, cached_images
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError

SMALL = Preparation(size=32)
SHADES = list(range(0, 200, 10))
CHILD = """
import os, resource, signal, sys
from dvae.data import decoding
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
decoding.CHUNK_ENTRIES = 4
{}
load_images(sys.argv[1], Preparation(size=32))
"""
KILL = """
sync, calls = os.fsync, []
def fsync(file):
    calls.append(sync(file))
    if len(calls) == {}:
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = fsync
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DVAE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for shade in SHADES:
        Image.new("L", (8, 8), shade).save(tmp_path / "images" / f"{shade:03}.bmp")
    return tmp_path / "images"


@pytest.fixture
def decoded(monkeypatch):
    """Counts the images that this process decodes."""
    calls, prepare = [], decoding.prepare
    monkeypatch.setattr(decoding, "prepare", lambda *args: calls.append(1) or prepare(*args))
    return calls


def shades(folder):
    return load_images(str(folder), SMALL).images[:, 0, 0, 0].tolist()


def child(folder, fault):
    command = [sys.executable, "-B", "-c", CHILD.format(fault), folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_images_are_decoded_once_even_by_rivals(folder, decoded):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(shades, [folder] * 3)) == [SHADES] * 3
    (folder / "items.csv").write_text("id\n")
    assert isinstance(load_images(str(folder), Preparation(32, "rgb")).images, np.memmap)
    assert len(decoded) == len(SHADES)


def test_changes_are_noticed_and_the_old_entry_is_dropped(folder):
    before, file = load_images(str(folder), SMALL), folder / "000.bmp"
    stat = file.stat()
    while file.stat().st_ctime_ns == stat.st_ctime_ns:  # Clocks tick coarsely.
        Image.new("L", (8, 8), 255).save(file)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert shades(folder) == [255, *SHADES[1:]]
    assert load_images(str(folder), SMALL).fingerprint != before.fingerprint
    file.unlink()
    assert shades(folder) == SHADES[1:]
    assert len(list(cache_root().rglob("pixels.u8"))) == 1
    assert before.images[0, 0, 0, 0] == 0


@pytest.mark.parametrize(("sync", "left"), [(1, 20), (3, 12), (6, 0), (7, 0)])
def test_a_kill_loses_at_most_one_chunk(folder, decoded, sync, left):
    assert child(folder, KILL.format(sync)).returncode == -9
    assert shades(folder) == SHADES
    assert len(decoded) == left


def test_a_write_that_fails_is_explained_and_loses_at_most_one_chunk(folder, decoded):
    result = child(folder, "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))")
    assert "cannot write the image cache" in result.stderr
    assert shades(folder) == SHADES
    assert len(decoded) == 12


def test_a_passing_fault_of_the_disk_is_not_cached(folder, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", fail)
        with pytest.raises(DvaeError, match="cannot read it just now"):
            shades(folder)
    assert shades(folder) == SHADES


@pytest.mark.parametrize("name", ["pixels.u8", "index.json"])
def test_a_damaged_entry_is_made_again(folder, name):
    shades(folder)
    os.truncate(next(cache_root().rglob(name)), 20)
    assert shades(folder) == SHADES


def test_an_array_appears_whole_or_not_at_all():
    def interrupted(images):
        images[0] = 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_images("key", (2, 3), interrupted)
    assert (cached_images("key", (2, 3), lambda images: images.fill(7)) == 7).all()
    assert (cached_images("key", (2, 3), interrupted) == 7).all()
    assert (cached_images("other", (2, 3), lambda images: images.fill(8)) == 8).all()


def test_an_unusable_cache_folder_names_the_remedy(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(DvaeError, match="set DVAE_CACHE"):
        cached_images("key", (2, 3), lambda images: None)


@pytest.mark.parametrize("checked_blocks", [4096, 4])
def test_zeroed_bytes_are_noticed(folder, monkeypatch, checked_blocks):
    monkeypatch.setattr(cache, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(cache, "_CHECKED_BLOCKS", checked_blocks)

    def both():
        return shades(folder), cached_images("key", (4096,), lambda images: images.fill(7)).min()

    both()
    for file in cache_root().rglob("pixels.u8"):
        half = file.stat().st_size // 2
        file.write_bytes(file.read_bytes()[:half] + bytes(half))
    assert both() == (SHADES, 7)


def test_the_least_recently_used_entry_goes_when_the_cache_is_full(monkeypatch):
    def use(key):
        cached_images(key, (400_000,), lambda images: images.fill(1))
        return cache.entry_folder(f"{key} (400000,)")

    monkeypatch.setenv("DVAE_CACHE_GB", "0.001")
    use("a")
    use("b")
    for path in cache_root().rglob("*"):
        os.utime(path, (0, 0))
    kept = {use("a"), use("c")}
    assert {entry.path for entry in cache.entries()} == kept


def test_the_command_clears_only_what_dvae_keeps_and_is_not_making(folder, command):
    shades(folder)
    for name in ("compiled/step", "features/x.sqlite", "thesis/draft.tex"):
        (cache_root() / name).parent.mkdir()
        (cache_root() / name).write_bytes(bytes(100_000))
    assert all(name in command("cache").stdout for name in ("images-v1", "compiled", "features"))
    with cache.building(cache.entry_folder("busy")):
        assert "Freed 0.2 MB" in command("cache", "--clear").stdout
    assert [entry.path for entry in cache.entries()] == [cache.entry_folder("busy")]
    assert (cache_root() / "thesis/draft.tex").exists()
    assert shades(folder) == SHADES
