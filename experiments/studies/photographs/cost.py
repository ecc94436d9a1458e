"""What a taught run costs from an empty cache, beside embedding every image."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np

import dvae
from dvae.concepts.teaching import teacher_encoder
from dvae.errors import DvaeError
from dvae.supervision.teacher import WORDS
from experiments.studies.machine import peak_bytes
from experiments.studies.photographs.catalogues import TAUGHT, Catalogue

HEADER = ("", "")
_WARM_UP, _TIMED = 4, 96


def cost_rows(catalogue: Catalogue, seed: int) -> Iterator[list[str]]:
    """The run is kept for the other parts. Embedding them all is extrapolated from a sample."""
    folder = catalogue.folder(TAUGHT, seed)
    if folder.exists():
        raise DvaeError(f"{folder}: it is trained already, so it cannot be timed. Remove it.")
    flags = {"data": catalogue.images, "teacher": WORDS, "seed": seed, "workdir": folder}
    command = [sys.executable, "-m", "experiments.train", *(f"--{k}={v}" for k, v in flags.items())]
    with tempfile.TemporaryDirectory() as cache:
        process = subprocess.Popen(
            command, env=os.environ | {"DVAE_CACHE": cache}, stdout=subprocess.DEVNULL
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise DvaeError(f"{folder}: training failed, as it says above.")
    taught, encoded = usage.ru_utime + usage.ru_stime, dvae.encode(folder)
    images, encoder = encoded.images.images, teacher_encoder(WORDS)
    batches = encoder.resized(images[: _WARM_UP + _TIMED]).reshape(
        -1, _WARM_UP, *encoder.preparation.shape, 3
    )
    embedding = len(images) * _seconds(encoder.image_tower, batches) / _TIMED
    encoding = _seconds(encoded.trained.encode, np.stack([images[:4096]] * 2))
    yield ["a taught run, processor seconds", f"{taught:.0f}"]
    yield ["its peak memory, GB", f"{peak_bytes(usage) / 1e9:.1f}"]
    yield [f"embedding all {len(images):,} in {encoder.precision}, seconds", f"{embedding:.0f}"]
    yield ["the run's share of that", f"{taught / embedding:.2f}"]
    yield ["images that the VAE encodes a second", f"{len(images[:4096]) / encoding:,.0f}"]


def _seconds(function: Callable[[np.ndarray], object], batches: np.ndarray) -> float:
    """The first batch only warms up."""
    function(batches[0])
    started = time.process_time()
    for batch in batches[1:]:
        function(batch)
    return time.process_time() - started
