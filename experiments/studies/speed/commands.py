"""How long whole commands take, in turns with an earlier release if one is given."""

import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import dvae
from dvae.errors import DvaeError
from dvae.present.markdown import spread
from dvae.tables.write import write_table
from experiments.studies.machine import peak_bytes

HEADER = ("", "version", "seconds", "GB", "share of the earlier one's time")
_TODAY, _EARLIER = dvae.__version__, "earlier"


class _Cost(NamedTuple):
    seconds: float
    gigabytes: float


def checkouts(earlier: str | None) -> dict[str, Path]:
    """The folders that hold each version's `dvae` and `experiments`."""
    found = {_TODAY: Path(dvae.__file__).parents[1]}
    if earlier is None:
        return found
    if not Path(earlier, "experiments").is_dir():
        raise DvaeError(f"{earlier}: not a checkout of dvae. Make one with `git worktree add`.")
    return found | {_EARLIER: Path(earlier).resolve()}


def unpack(archive: Path, folder: Path, count: int) -> Path:
    """Writes `count` JPEG files. Beyond those of the archive, each copy is cropped otherwise."""
    folder.mkdir()
    with zipfile.ZipFile(archive) as packed:
        names = [name for name in packed.namelist() if name.endswith(".jpg")]
        for k in range(count):
            image = Image.open(packed.open(names[k % len(names)]))
            image.crop((k // len(names), 0, *image.size)).save(folder / f"{k}.jpg")
    return folder


def explain_times(
    photos: Path, scratch: Path, versions: Mapping[str, Path], rounds: int
) -> Iterator[list[str]]:
    """A first run from an empty cache, and then reruns with other simulated ratings."""
    files = sorted(photos.iterdir())
    colours = np.array([Image.open(f).convert("RGB").resize((2, 2)) for f in files], float)

    def explain(version: str, turn: int) -> _Cost:
        # A taste for some colours in some corners, with as much noise, so that there is a rule.
        random = np.random.default_rng(turn)
        taste = colours.reshape(len(files), -1) @ random.normal(size=colours[0].size)
        ratings = (taste - taste.mean()) / taste.std() + random.normal(size=len(files))
        rows = [[file.name, f"{rating:.2f}"] for file, rating in zip(files, ratings, strict=True)]
        write_table(scratch / "ratings.csv", ["id", "rating"], rows)
        flags = [f"--data={photos}", f"--pairs={scratch}/ratings.csv"]
        return _run(versions[version], "explain", flags, scratch / f"explain-{version}")

    label = f"`explain` on {len(files):,} photographs"
    yield from _rows(f"{label}, first run", explain, versions, range(1))
    yield from _rows(f"{label}, other ratings", explain, versions, range(1, rounds + 1))


def command_times(
    line: str, scratch: Path, versions: Mapping[str, Path], rounds: int
) -> Iterator[list[str]]:
    """`line` is a command's name and its flags. Each turn has an empty cache."""
    name, *flags = line.split()

    def once(version: str, turn: int) -> _Cost:
        return _run(versions[version], name, flags, scratch / f"{name}-{version}-{turn}")

    yield from _rows(f"`{line}`", once, versions, range(rounds))


def _rows(
    label: str, run: Callable[[str, int], _Cost], versions: Mapping[str, Path], turns: range
) -> Iterator[list[str]]:
    costs = [{version: run(version, turn) for version in versions} for turn in turns]
    for version in versions:
        seconds, gigabytes = zip(*(turn[version] for turn in costs), strict=True)
        compared = version == _TODAY and _EARLIER in versions
        shares = [t[version].seconds / t[_EARLIER].seconds for t in costs] if compared else []
        yield [label, version, spread(seconds, 1), f"{max(gigabytes):.1f}", spread(shares, 2)]


def _run(checkout: Path, name: str, flags: list[str], home: Path) -> _Cost:
    """The command's run folder and its cache are under `home`."""
    command = [sys.executable, "-m", f"experiments.{name}", f"--workdir={home}/run", *flags]
    environment = os.environ | {"DVAE_CACHE": str(home / "cache")}
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise DvaeError(f"`{name}` failed in {checkout}. Its own message is above.")
    return _Cost(time.perf_counter() - began, peak_bytes(usage) / 1e9)
