"""Measure the time and the memory that reading a million ratings takes, in three layouts.

Example: python -m experiments.benchmark_tables
"""

from absl import flags

from experiments._command import Command

command = Command(__doc__)
PEOPLE = command.define(
    flags.DEFINE_integer, "people", 1000, "Each rates 1,000 images.", lower_bound=2
)
REPEATS = command.define(
    flags.DEFINE_integer, "repeats", 3, "Times to read each layout.", lower_bound=1
)
SCRATCH = command.define(
    flags.DEFINE_string, "scratch", None, "Where to put the files. Default: the temporary folder."
)


def main() -> None:
    from experiments.studies.machine import describe_machine
    from experiments.studies.table_scale import measure_tables

    print("| layout | by the clock, s | processor, s | peak memory, GB |\n|---|---|---|---|")
    for layout, costs in measure_tables(PEOPLE.value, REPEATS.value, SCRATCH.value):
        clock = sorted(cost.seconds for cost in costs)
        used = sorted(cost.processor_seconds for cost in costs)
        peak = max(cost.resident_bytes for cost in costs) / 1e9
        print(
            f"| {layout} | {clock[0]:.1f}–{clock[-1]:.1f} | {used[0]:.1f}–{used[-1]:.1f} "
            f"| {peak:.2f} |",
            flush=True,
        )
    print(f"\nMeasured on {describe_machine()}.")


if __name__ == "__main__":
    command.run(main)
