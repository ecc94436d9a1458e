"""Checks that the default device trains, resumes and reads images as the CPU does."""

import functools
import importlib.util
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import dvae
from dvae.concepts.encode import Encoded
from dvae.models.batching import in_batches
from dvae.models.vae import Vae
from dvae.networks.precision import fastest_precision
from dvae.networks.siglip import Block, Tower
from dvae.present.markdown import spread
from dvae.runs.metrics import read_metrics
from dvae.training.step import Context
from experiments.studies.speed.benchmark import benchmark

VAES = (
    *("gmm_full", "gmm_sharp", "gmm_stick", "gmm_mean_field", "gmm_anchored"),
    *("beta_vae", "beta_tcvae", "gumbel", "qlae"),
)
_OPTIONS: dict[str, Any] = {"data": "chairs:count=512", "beta": 5, "schedule": "constant"}


class Check(NamedTuple):
    """`value` must be under `limit`."""

    name: str
    value: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.value < self.limit

    def __str__(self) -> str:
        verdict = "ok" if self.passed else "FAILED"
        return f"{verdict:<7}{self.name}: {self.value:.2g} (limit {self.limit:g})"


def check_vae(folder: Path, model: str, network: str, steps: int) -> Iterator[Check]:
    """Trains for `steps`, resumes for as many, and runs the result on both devices."""
    name, run = f"{model} on the {network} network", folder / f"{model}-{network}"
    dvae.train(run, model=model, network=network, steps=steps, **_OPTIONS)
    before = read_metrics(run)
    dvae.train(run, steps=2 * steps)
    rows, encoded = read_metrics(run), dvae.encode(run, allow_empty=True)
    lost = 2 * steps - encoded.trained.step + (rows[: len(before)] != before) * steps
    yield Check(f"{name}, steps lost or repeated on resuming", lost, 1)
    gain = rows[-1]["reconstruction"] - rows[0]["reconstruction"]
    yield Check(f"{name}, change of the reconstruction loss", gain, 0)

    terms, classes = _read_on(jax.local_devices()[0], encoded)
    cpu_terms, cpu_classes = _read_on(jax.local_devices(backend="cpu")[0], encoded)
    gaps = [abs(terms[key] - value) / max(abs(value), 1) for key, value in cpu_terms.items()]
    yield Check(f"{name}, relative gap from the CPU's terms", np.max(gaps), 1e-3)
    yield Check(f"{name}, share of classes unlike the CPU's", np.mean(classes != cpu_classes), 1e-3)


def check_encoder(width: int = 768, tokens: int = 196) -> Iterator[Check]:
    """A layer of the pretrained encoder with made-up weights, beside float32 on the CPU."""
    block, shape = Block(12, 4 * width), (jax.local_device_count(), tokens, width)
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        params = jax.device_get(jax.jit(block.init)(jax.random.key(0), x))
        expected = np.asarray(jax.jit(block.apply)(params, x)[0])
    for precision, limit in (("float32", 1e-4), ("bfloat16", 0.02)):
        cast = jax.tree.map(lambda w, p=precision: w.astype(p if w.ndim > 1 else w.dtype), params)
        gap = np.linalg.norm(Tower([(block, cast["params"])])(x) - expected)
        name = f"the pretrained encoder's layer in {precision}, relative gap from the CPU"
        yield Check(name, float(gap / np.linalg.norm(expected)), limit)


def timings(batch_sizes: Sequence[int], deadline: float) -> Iterator[str]:
    """A line for each network and size. None is begun after `deadline`, by `time.monotonic`."""
    if importlib.util.find_spec("torch"):
        import torch

        yield f"PyTorch runs on {'the GPU' if torch.cuda.is_available() else 'the CPU'}."
    for size in batch_sizes:
        for network, products in (("light", fastest_precision()), ("thesis", "float32")):
            name = f"{network} network, {products}, batch {size}"
            if time.monotonic() > deadline:
                yield f"{name}: left out, as the time is up"
                continue
            found = benchmark(network, [size], 3, 0.3, products, plain=False)["batches"][str(size)]
            ratio = f", {spread(found['ratios'], 2)} times PyTorch" if found["ratios"] else ""
            yield f"{name}: {spread(found['images_a_second']['dvae'], 0)} images a second{ratio}"


def _read_on(device: jax.Device, encoded: Encoded) -> tuple[dict[str, float], np.ndarray]:
    """The objective's terms on one batch, and every image's class of each latent and concept."""
    vae, images = encoded.trained.model, encoded.images.images
    assert isinstance(vae, Vae)

    @jax.jit
    def terms(params: Any, batch: Any) -> Any:
        context = Context(jax.random.split(jax.random.key(0), len(batch)), jnp.ones(()), jnp.mean)
        return jax.tree.map(jnp.mean, vae.objective(params, batch, context))

    params = jax.device_put(encoded.trained.params, device)
    with jax.default_matmul_precision("highest"):
        means = jax.tree.map(float, terms(params, np.array(images[: vae.config.batch_size])))
    code = in_batches(functools.partial(vae.encode, params), images)
    concepts = [concept.read(code).classes for concept in encoded.concepts.concepts]
    return means, np.column_stack([code.classes, *concepts])
