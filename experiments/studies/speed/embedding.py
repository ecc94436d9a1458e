"""Photographs from files to vectors, beside `transformers` in PyTorch, in interleaved rounds."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

from PIL import Image

from dvae.data.load import load_images
from dvae.errors import DvaeError
from dvae.models.words.encoder import ALL, MERGED, Encoder
from dvae.networks.precision import fastest_precision
from dvae.present.markdown import spread
from dvae.training.allocator import keep_freed_memory

HEADER = ("from files to vectors", "images a second", "ratio to the faster PyTorch")
_PEER_BATCH = 8  # PyTorch is slower with 4 and with 16.


def embedding_rates(folder: Path, rounds: int) -> Iterator[list[str]]:
    """Each round embeds every file of `folder`. Loading and compiling the encoder do not count."""
    keep_freed_memory()  # For the whole process, so PyTorch gains from it too.
    precision = fastest_precision()
    encoder = Encoder(precision=precision)
    contenders = {
        f"dvae, {precision}, {tokens} tokens": _dvae(encoder, folder, tokens)
        for tokens in (MERGED, ALL)
    }
    peers = {f"PyTorch, {p}": _pytorch(encoder, folder, p) for p in sorted({"float32", precision})}
    count = len(list(folder.iterdir()))
    rates: dict[str, list[float]] = {name: [] for name in contenders | peers}
    for turn in range(rounds + 1):
        for name, embed in (contenders | peers).items():
            began = time.perf_counter()
            embed()
            if turn:
                rates[name].append(count / (time.perf_counter() - began))
    faster = max((rates[name] for name in peers), key=statistics.median)
    for name, own in rates.items():
        yield [name, spread(own, 1), spread([a / b for a, b in zip(own, faster, strict=True)], 2)]


def _dvae(encoder: Encoder, folder: Path, tokens: str) -> Callable[[], None]:
    def embed() -> None:
        with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, DVAE_CACHE=cache):
            encoder.images(load_images(str(folder), encoder.preparation).images, tokens)

    return embed


def _pytorch(encoder: Encoder, folder: Path, precision: str) -> Callable[[], None]:
    try:
        import torch
        import transformers
    except ImportError as error:
        raise DvaeError('This needs PyTorch and transformers: pip install ".[backbone]"') from error

    kind, files = getattr(torch, precision), sorted(folder.iterdir())
    processor = transformers.AutoImageProcessor.from_pretrained(encoder.fetch())
    tower = transformers.AutoModel.from_pretrained(encoder.fetch(), dtype=kind).vision_model

    @torch.inference_mode()
    def embed() -> None:
        for start in range(0, len(files), _PEER_BATCH):
            images = [Image.open(file) for file in files[start : start + _PEER_BATCH]]
            tower(processor(images, return_tensors="pt").pixel_values.to(kind))

    return embed
