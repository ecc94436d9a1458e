"""The time and memory of `explain`, and the encoder's speed beside PyTorch's."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from dvae.models.words.encoder import Encoder
from dvae.networks.precision import fastest_precision
from dvae.present.markdown import spread
from dvae.tables.write import write_table
from dvae.training.allocator import keep_freed_memory
from experiments.studies.words.taste import Row, Sets

_ROUNDS, _BATCH = 5, 8


def costs(sets: Sets, count: int) -> Iterator[Row]:
    yield from explain_cost(sets, count)
    yield from beside_pytorch()


def explain_cost(sets: Sets, count: int) -> Iterator[Row]:
    """With an empty cache. Beyond the set's 554 photographs, each copy is cropped otherwise."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, random = Path(temporary), np.random.default_rng(0)
        (folder / "photos").mkdir()
        with zipfile.ZipFile(sets.root / "oasis_beauty" / "images.zip") as archive:
            names = [name for name in archive.namelist() if name.endswith(".jpg")]
            for k in range(count):
                image = Image.open(archive.open(names[k % len(names)]))
                image.crop((k // len(names), 0, *image.size)).save(folder / "photos" / f"{k}.jpg")
        for label in ("first run", "other choices"):
            pairs = [[f"{k}.jpg" for k in random.choice(count, 2, False)] for _ in range(2000)]
            write_table(folder / "pairs.csv", ["winner", "loser"], pairs)
            started = time.monotonic()
            command = [sys.executable, "-m", "experiments.explain", "--model=words"]
            command += [f"--data={folder}/photos", f"--pairs={folder}/pairs.csv"]
            process = subprocess.Popen(
                [*command, f"--workdir={folder}/run"],
                env=os.environ | {"DVAE_CACHE": str(folder / "cache")},
                stdout=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            assert not status, "explain has failed, and has said why"
            seconds = f"{time.monotonic() - started:.0f} s, {usage.ru_maxrss / 2**20:.2f} GB"
            yield [f"{count:,} photographs, {label}", seconds]


def beside_pytorch() -> Iterator[Row]:
    """Images a second, in interleaved rounds, with the products in the same type."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        return
    import torch
    import transformers

    keep_freed_memory()
    for precision in dict.fromkeys(("float32", fastest_precision())):
        encoder = Encoder(precision=precision)
        tower, kind = encoder.image_tower, getattr(torch, precision)
        peer = transformers.AutoModel.from_pretrained(encoder.fetch(), dtype=kind).vision_model
        shape = (_BATCH, *encoder.preparation.shape, 3)
        images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
        pixels = torch.from_numpy(images / 127.5 - 1).permute(0, 3, 1, 2).to(kind)
        rates: list[list[float]] = [[], []]
        with torch.inference_mode():
            for _ in range(_ROUNDS + 1):
                for own, run, batch in zip(rates, (tower, peer), (images, pixels), strict=True):
                    started = time.perf_counter()
                    run(batch)  # type: ignore[arg-type]
                    own.append(_BATCH / (time.perf_counter() - started))
        ours, theirs = (spread(own[1:], 1) for own in rates)
        yield [f"images a second, {precision}", f"{ours}; PyTorch {theirs}"]
