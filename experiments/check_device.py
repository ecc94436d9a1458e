"""Check that this machine's GPU or TPU gives the CPU's results, and time it.

It downloads nothing. The exit status is 1 if a check fails. Example:

  python -m experiments.check_device
"""

import itertools
import logging
import tempfile
import time
from pathlib import Path

from absl import flags

from dvae.options import check_choice
from experiments._command import Command
from experiments.benchmark import counts

command = Command(__doc__)
MODELS = command.define(flags.DEFINE_list, "models", [], "The VAEs to train. Default: all.")
NETWORKS = command.define(
    flags.DEFINE_list, "networks", "light,thesis", "Those after the first train one model only."
)
STEPS = command.define(flags.DEFINE_integer, "steps", 40, "Steps before and after resuming.", 20)
SIZES = command.define(
    flags.DEFINE_list, "batch_sizes", None, "To time. Default: 16 to 4096, or to 64 on a CPU."
)
MINUTES = command.define(
    flags.DEFINE_float, "minutes", 7, "No timing is begun after so many minutes.", 0
)


def main() -> int:
    deadline = time.monotonic() + 60 * MINUTES.value
    import jax

    from dvae.models import table
    from experiments.studies.speed import device

    models, cpu = MODELS.value or device.VAES, jax.default_backend() == "cpu"
    for model in models:
        check_choice("--models", model, device.VAES)
    for network in NETWORKS.value:
        check_choice("--networks", network, list(table.NETWORKS))
    usual = [16, 64] if cpu else [16, 64, 256, 1024, 4096]
    sizes = usual if SIZES.value is None else counts(SIZES.name, SIZES.value)
    print("Devices:", ", ".join(own.device_kind for own in jax.local_devices()))
    if cpu:
        print("JAX finds no accelerator, so the CPU is compared with itself.")
    logging.getLogger("dvae").setLevel(logging.ERROR)  # Such short runs find few concepts.
    runs = [(m, n) for i, n in enumerate(NETWORKS.value) for m in (models[:1] if i else models)]
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        of_runs = [device.check_vae(Path(folder), *run, STEPS.value) for run in runs]
        for check in itertools.chain(*of_runs, device.check_encoder()):
            print(check, flush=True)
            failures += not check.passed
    for line in device.timings(sizes, deadline):
        print(line, flush=True)
    print(f"Checks that failed: {failures}." if failures else "Every check passed.")
    return int(failures > 0)


if __name__ == "__main__":
    command.run(main)
