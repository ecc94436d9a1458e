"""Run the whole flow on generated chairs: train, learn a rule, rank and report.

A simulated chooser answers 100 pairs. Nothing is downloaded. Example:

  python -m experiments.demo
"""

from pathlib import Path

from absl import flags

from experiments._command import Command, suggest

command = Command(__doc__)
WORKDIR = command.define(flags.DEFINE_string, "workdir", "runs/demo", "Where everything is kept.")
STEPS = command.define(flags.DEFINE_integer, "steps", None, "Training steps. Default: 2000.")
SEED = command.define(flags.DEFINE_integer, "seed", 0, "Seeds the training and the chooser.")


def main() -> None:
    from dvae.api.demo import LABELLED, NOISE, TASTE, UNSEEN, demo

    result = demo(WORKDIR.value, STEPS.value, SEED.value)
    print(f"A simulated chooser likes {TASTE}, and errs {NOISE:.0%} of the time.")
    print(
        f"The concepts were found without labels, and then named from {LABELLED} labelled chairs.\n"
    )
    print(result.learnt)
    print(f"\nOn unseen chairs, the rule follows that taste in {result.accuracy:.1%} of pairs:")
    print(*result.learnt.rules.english(), sep="\n")
    print(f"\nThe report shows what each concept means: {result.report}")
    suggest("rank", workdir=WORKDIR.value, rules=Path(WORKDIR.value) / "rules.lp", data=UNSEEN)


if __name__ == "__main__":
    command.run(main)
