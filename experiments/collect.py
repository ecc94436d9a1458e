"""Serve a study that can be sent out: participants pick between images, or rate them.

Participants see the question and the images, and nothing else. A second address, on this machine
only, shows the progress and the results. Run it again to go on with the same link. Example:

  python -m experiments.collect --data=photos/ --question="Which would you order?" --length=40
"""

import contextlib
import sys
import time
from typing import Any

from absl import flags

from dvae.answers.study import Design
from dvae.errors import DvaeError
from experiments._command import Command, suggest

command = Command(__doc__, opens_runs=True)


def _port(name: str, default: int, help: str) -> Any:
    return command.define(flags.DEFINE_integer, name, default, help, 0, 65535)


DATA = command.define(flags.DEFINE_string, "data", None, "Images, which are prepared if new.")
WORKDIR = command.define(flags.DEFINE_string, "workdir", None, "A run, or where to make it.")
ENCODER = command.define(flags.DEFINE_string, "encoder", None, "With --data: another SigLIP.")
HOST = command.define(flags.DEFINE_string, "host", "127.0.0.1", "Where participants connect.")
PORT = _port("port", 8000, "For participants. 0 takes any free port.")
OWNER_PORT = _port("owner_port", 0, "For your own view. 0 takes any free port.")
GIVEN = command.define_options(Design)


def main() -> None:
    if WORKDIR.value is None and DATA.value is None:
        raise DvaeError("No images. Give --data, such as a folder of photographs, or a --workdir.")
    from dvae.api.prepare import prepared_run
    from dvae.collect.server import checked_options, collecting
    from dvae.serving import listening

    workdir = WORKDIR.value
    if DATA.value is not None:  # Bad options should not be found only after the long work.
        checked_options(GIVEN())
        listening(PORT.value, HOST.value).close()
        workdir = prepared_run(DATA.value, workdir, {"encoder": ENCODER.value}).folder
    ports = {"port": PORT.value, "owner_port": OWNER_PORT.value}
    with (
        collecting(workdir, host=HOST.value, **ports, **GIVEN()) as addresses,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print("Ctrl-C stops the server. Every answer is saved as it is given.", file=sys.stderr)
        print(f"Send participants to {addresses.participants}")
        print(f"Your own view is at {addresses.owner}", flush=True)
        while True:
            time.sleep(3600)
    suggest("explain", workdir=workdir)


if __name__ == "__main__":
    command.run(main)
