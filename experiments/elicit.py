"""Serve the page where a person picks between images and watches their rule appear.

It listens on this machine only. Answers are saved in the run folder as they are given.

Example: python -m experiments.elicit --workdir=runs/demo --port=8000
"""

import contextlib
import sys
import time

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "A trained run.")
PORT = command.define(
    flags.DEFINE_integer, "port", 8000, "0 takes any free port.", lower_bound=0, upper_bound=65535
)
GENERATED = command.define(
    flags.DEFINE_bool,
    "generated",
    True,
    "Mixes in pairs drawn by the decoder. --nogenerated asks only about real images.",
)


def main() -> None:
    if WORKDIR.value is None:
        raise DvaeError("No run. Give --workdir, a folder that `train` or `demo` made.")
    from dvae.elicit.server import serving

    with (
        serving(WORKDIR.value, PORT.value, generate=GENERATED.value) as address,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print("Ctrl-C stops the server. Every answer is saved as it is given.", file=sys.stderr)
        print(f"Open {address}", flush=True)
        while True:
            time.sleep(3600)
    suggest("report", workdir=WORKDIR.value, rules="rules.lp")


if __name__ == "__main__":
    command.run(main)
