"""How preparation time and training memory grow with the number of image files."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError

_DISTINCT = 500
_FILE_SIDE = 80
_FILES_A_FOLDER = 1000
_PREPARE = (
    "import sys; from dvae.data.load import Preparation, load_images; "
    "load_images(sys.argv[1], Preparation())"
)


class Cost(NamedTuple):
    """Of one fresh process. Processor time is the steadier figure on a shared machine."""

    seconds: float
    processor_seconds: float
    anonymous_bytes: int
    resident_bytes: int  # At the peak, with the pages of mapped files.


class Measured(NamedTuple):
    """`train` starts from an empty cache, so its memory includes that of preparation."""

    images: int
    prepare: list[Cost]
    reopen: Cost
    train: Cost | None


def measure(
    counts: Sequence[int], repeats: int, steps: int, scratch: str | None = None
) -> Iterator[Measured]:
    """Writes folders of JPEG files under `scratch`, measures them and removes them."""
    files = _jpeg_files()
    with tempfile.TemporaryDirectory(dir=scratch) as temporary:
        images, cache, run = (Path(temporary, name) for name in ("images", "cache", "run"))
        written = 0
        for count in sorted(counts):
            for index in range(written, count):
                path = images / f"{index // _FILES_A_FOLDER:04}" / f"chair{index}.jpg"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files[index % len(files)])
            written, prepare, train = count, [], None
            for _ in range(repeats):
                shutil.rmtree(cache, ignore_errors=True)
                prepare.append(process_cost(["-c", _PREPARE, str(images)], cache))
            reopen = process_cost(["-c", _PREPARE, str(images)], cache)
            if steps:
                shutil.rmtree(cache)
                flags = [f"--data={images}", f"--steps={steps}", f"--workdir={run}{count}"]
                train = process_cost(["-m", "experiments.train", *flags], cache)
            yield Measured(count, prepare, reopen, train)


def _jpeg_files() -> list[bytes]:
    files = []
    for pixels in load_images(f"chairs:count={_DISTINCT}", Preparation()).images:
        file = io.BytesIO()
        Image.fromarray(pixels).resize((_FILE_SIDE, _FILE_SIDE)).save(file, "JPEG", quality=90)
        files.append(file.getvalue())
    return files


def process_cost(arguments: list[str], cache: Path) -> Cost:
    """Runs Python with these arguments, and `cache` as dvae's cache."""
    if not Path("/proc/self/status").exists():
        raise DvaeError("Anonymous memory is read from /proc. Run this on Linux.")
    before, began, peaks = os.times(), time.perf_counter(), {"RssAnon:": 0, "VmHWM:": 0}
    environment = {**os.environ, "DVAE_CACHE": str(cache)}
    with subprocess.Popen([sys.executable, *arguments], env=environment, stdout=2) as child:
        while child.poll() is None:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith(tuple(peaks)):
                    name, kilobytes, _ = line.split()
                    peaks[name] = max(peaks[name], 1024 * int(kilobytes))
            time.sleep(0.02)
    if child.returncode:
        raise DvaeError(f"python {' '.join(arguments)} failed. Its own message is above.")
    after = os.times()
    used = after.children_user + after.children_system
    used -= before.children_user + before.children_system
    return Cost(time.perf_counter() - began, used, *peaks.values())
