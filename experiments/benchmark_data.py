"""Measure preparation time and training memory on large folders of JPEG files.

It needs about 17 KB of disk an image, and frees it afterwards.

Example: python -m experiments.benchmark_data --counts=20000,200000
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__)
COUNTS = command.define(flags.DEFINE_list, "counts", "20000,200000", "Numbers of images.")
REPEATS = command.define(
    flags.DEFINE_integer, "repeats", 2, "Times to prepare each folder.", lower_bound=1
)
STEPS = command.define(
    flags.DEFINE_integer, "steps", 200, "Training steps; 0 for no training.", lower_bound=0
)
SCRATCH = command.define(
    flags.DEFINE_string, "scratch", None, "Where to put the files. Default: the temporary folder."
)


def main() -> None:
    from experiments.studies.data_scale import measure

    if not all(count.isdecimal() and int(count) for count in COUNTS.value):
        raise DvaeError("--counts takes positive whole numbers, such as 20000,200000.")
    counts = [int(count) for count in COUNTS.value]
    print("| images | prepare, s | processor ms an image | from the cache, s | train, peak GB |")
    print("|---|---|---|---|---|")
    for count, prepare, reopen, train in measure(counts, REPEATS.value, STEPS.value, SCRATCH.value):
        seconds = sorted(cost.seconds for cost in prepare)
        each = sorted(1000 * cost.processor_seconds / count for cost in prepare)
        memory = f"{train.anonymous_bytes / 1e9:.2f}" if train else ""
        print(
            f"| {count:,} | {seconds[0]:.0f}–{seconds[-1]:.0f} | {each[0]:.2f}–{each[-1]:.2f} "
            f"| {reopen.seconds:.1f} | {memory} |",
            flush=True,
        )
    suggest("train", data="photos/")


if __name__ == "__main__":
    command.run(main)
