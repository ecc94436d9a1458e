"""Measure the peak memory of `explain` for small and large folders of photographs.

It needs about 170 KB of disk an image, and frees it afterwards.

Example: python -m experiments.benchmark_memory --counts=500,5000
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command

command = Command(__doc__)
COUNTS = command.define(flags.DEFINE_list, "counts", "500,5000", "Numbers of photographs.")
REPEATS = command.define(
    flags.DEFINE_integer, "repeats", 2, "Times to run on each folder.", lower_bound=1
)
ENCODER = command.define(
    flags.DEFINE_string, "encoder", None, "A SigLIP. Default: a quick one with random weights."
)
SCRATCH = command.define(
    flags.DEFINE_string, "scratch", None, "Where to put the files. Default: the temporary folder."
)


def main() -> None:
    from experiments.studies.machine import describe_machine
    from experiments.studies.photo_scale import measure_photographs

    if not (COUNTS.value and all(count.isdecimal() and int(count) for count in COUNTS.value)):
        raise DvaeError("--counts takes positive whole numbers, such as 500,5000.")
    counts = [int(count) for count in COUNTS.value]
    print("| photographs | peak memory, GB | processor, s |\n|---|---|---|")
    for count, costs in measure_photographs(counts, REPEATS.value, ENCODER.value, SCRATCH.value):
        peaks = sorted(cost.resident_bytes / 1e9 for cost in costs)
        used = sorted(cost.processor_seconds for cost in costs)
        print(
            f"| {count:,} | {peaks[0]:.2f}–{peaks[-1]:.2f} | {used[0]:.0f}–{used[-1]:.0f} |",
            flush=True,
        )
    print(f"\nMeasured on {describe_machine()}.")


if __name__ == "__main__":
    command.run(main)
