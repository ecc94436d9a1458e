"""Times the contenders in turns, so that a busy machine slows them all alike."""

import importlib.util
import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from tqdm import trange

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.present.markdown import spread
from dvae.training.allocator import keep_freed_memory
from experiments.studies.data_scale import process_cost
from experiments.studies.machine import describe_machine
from experiments.studies.speed.contenders import BETA, JaxTrainer, flops_an_image, matrix_product

Trainer = Callable[[int], None]

FORMAT_VERSION = 1
_SETTLE_SECONDS = 0.1  # A thread pool spins for a while after its work, and would slow the next.

logger = logging.getLogger(__name__)


def benchmark(
    network: str,
    batch_sizes: Sequence[int],
    rounds: int,
    seconds: float,
    products: str = "float32",
    plain: bool = True,
    capped: bool = False,
) -> dict[str, Any]:
    """Images a second for each contender, in `rounds` turns of about `seconds` each.

    With bfloat16 `products`, PyTorch runs under autocast. `plain` adds JAX's own convolutions.
    `capped` records that the caller has hidden all but AVX2.
    """
    keep_freed_memory()  # For the whole process, so PyTorch gains from it too.
    with_torch = importlib.util.find_spec("torch") is not None
    if not with_torch:
        logger.warning('PyTorch is left out. To add it: pip install ".[benchmark]"')
    images = load_images("chairs:count=2000", Preparation(colour="grey")).images
    results = {}
    for size in batch_sizes:
        trainers: dict[str, Trainer] = {}
        if network == "thesis" and plain:
            trainers["plain_jax"] = JaxTrainer(network, images, size, products, plain=True)
        if with_torch:
            from experiments.studies.speed.pytorch import pytorch_trainer

            for name, last in (("pytorch", False), ("pytorch_channels_last", True)):
                trainers[name] = pytorch_trainer(network, images, size, BETA, last, products)
        ours = JaxTrainer(network, images, size, products)
        results[str(size)] = _race(ours, trainers, network, size, rounds, seconds)
    return {
        "format_version": FORMAT_VERSION,
        "network": network,
        "products": products,
        "machine": describe_machine() + (", capped at AVX2" if capped else ""),
        "devices": [device.device_kind for device in jax.devices()],
        "batches": results,
        "ratio_to_pytorch": {
            size: statistics.median(r["ratios"]) if with_torch else None
            for size, r in results.items()
        },
    }


def peak_memory(network: str, step_counts: Sequence[int]) -> dict[str, int]:
    """Peak anonymous bytes of a whole `train` of each length, from an empty cache."""
    peaks = {}
    for steps in step_counts:
        with tempfile.TemporaryDirectory() as folder:
            flags = [f"--network={network}", f"--steps={steps}", f"--workdir={folder}/run"]
            flags += ["--preset=cpu_chairs", "--data=chairs:count=2000", "--batch_size=16"]
            cost = process_cost(["-m", "experiments.train", *flags], Path(folder, "cache"))
            peaks[str(steps)] = cost.anonymous_bytes
    return peaks


def as_text(result: Mapping[str, Any]) -> str:
    what = f"The {result['network']} network in {result['products']}"
    lines = [f"{what} on {result['machine']}. Median (least to most)."]
    for size, found in result["batches"].items():
        lines.append(f"\nBatch {size}, images a second:")
        lines += [f"  {k:<24}{spread(v, 0)}" for k, v in found["images_a_second"].items()]
        lines.append(f"  {'ratio to PyTorch':<24}{spread(found['ratios'], 2)}")
        lines.append(f"  {'input, share of a step':<24}{found['input_share']:.1%}")
    for steps, peak in result.get("peak_memory", {}).items():
        lines.append(f"Peak anonymous memory over {steps} steps: {peak / 1e6:.0f} MB")
    return "\n".join(lines)


def _race(
    ours: JaxTrainer,
    others: dict[str, Trainer],
    network: str,
    batch_size: int,
    rounds: int,
    seconds: float,
) -> dict[str, Any]:
    trainers: dict[str, Trainer] = {"dvae": ours, **others}
    work = dict.fromkeys(trainers, float(batch_size))
    for name, trainer in trainers.items():
        if isinstance(trainer, JaxTrainer):
            work[name] *= trainer.steps_a_call
    trainers["matrix_product_limit"], flops = matrix_product()
    work["matrix_product_limit"] = flops / flops_an_image(network)

    counts = {}
    for name, run in trainers.items():
        run(1)
        counts[name] = max(1, round(seconds * _rate(run, 1)))
    speeds: dict[str, list[float]] = {name: [] for name in trainers}
    for _ in trange(rounds, desc=f"Batch {batch_size}", leave=False, disable=None):
        for name, run in trainers.items():
            speeds[name].append(work[name] * _rate(run, counts[name]))
    peers = [values for name, values in speeds.items() if name.startswith("pytorch")]
    faster = max(peers, key=statistics.median, default=[])
    return {
        "images_a_second": speeds,
        "ratios": [a / b for a, b in zip(speeds["dvae"], faster, strict=False)],
        "input_share": ours.input_seconds() * statistics.median(speeds["dvae"]) / batch_size,
    }


def _rate(run: Callable[[int], None], count: int) -> float:
    time.sleep(_SETTLE_SECONDS)
    began = time.perf_counter()
    run(count)
    return count / (time.perf_counter() - began)
