"""Serve the page where a person picks between images and watches their rule appear.

It listens on this machine only. Answers are saved in the run folder as they are given.

Example: python -m experiments.elicit --data=photos/ --port=8000
"""

import contextlib
import sys
import time

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)
WORKDIR = command.define(
    flags.DEFINE_string, "workdir", None, "A run. With --data, where to make it."
)
DATA = command.define(
    flags.DEFINE_string, "data", None, "Images, which are prepared if they are new."
)
CROWD = command.define(
    flags.DEFINE_string, "crowd", None, "Other people's choices or ratings, to start from."
)
TRAINING = [
    command.define(flags.DEFINE_string, name, None, f"With --data: {help}")
    for name, help in (
        ("words", "a text file of further phrases to look for."),
        ("encoder", "a SigLIP on Hugging Face's hub, or in a folder."),
    )
]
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
    training = {flag.name: flag.value for flag in TRAINING}
    if WORKDIR.value is None and DATA.value is None:
        raise DvaeError("No images. Give --data, such as a folder of photographs, or a --workdir.")
    if DATA.value is None and any(training.values()):
        raise DvaeError("--words and --encoder need --data. To add words to a run, use `name`.")
    from dvae.api.prepare import prepared_run
    from dvae.elicit.server import serving
    from dvae.serving import listening

    workdir, only = WORKDIR.value, None
    if DATA.value is not None:
        listening(PORT.value).close()  # A busy port should not be found only after the long work.
        run = prepared_run(DATA.value, workdir, training)
        workdir, only = run.folder, run.fingerprint if run.concepts.passing else None
    with (
        serving(
            workdir, PORT.value, generate=GENERATED.value, crowd=CROWD.value, fingerprint=only
        ) as address,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print("Ctrl-C stops the server. Every answer is saved as it is given.", file=sys.stderr)
        print(f"Open {address}", flush=True)
        while True:
            time.sleep(3600)
    suggest("report", workdir=workdir, rules="rules.lp", json="rules.json")


if __name__ == "__main__":
    command.run(main)
