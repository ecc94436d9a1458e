"""Time embedding beside PyTorch, and whole commands beside an earlier release.

It prints tables of docs/results/speed.md. Example:

  python -m experiments.benchmark_commands --images=data/oasis_beauty/images.zip
"""

import tempfile
from pathlib import Path

from absl import flags

from dvae.options import check_choice
from experiments._command import Command

_PARTS = ("embedding", "explain", "demo", "train")
_ON_CHAIRS = {"demo": "demo", "train": "train --model=gmm_full --beta=250"}
_EMBEDDED = 32  # Photographs a round.

command = Command(__doc__)
IMAGES = command.define(
    flags.DEFINE_string, "images", "data/oasis_beauty/images.zip", "A zip of JPEG photographs."
)
PARTS = command.define(flags.DEFINE_list, "parts", ",".join(_PARTS), "What to time.")
EARLIER = command.define(flags.DEFINE_string, "earlier", None, "A checkout of another release.")
COUNT = command.define(flags.DEFINE_integer, "count", 500, "How many photographs to explain.", 20)
ROUNDS = command.define(flags.DEFINE_integer, "rounds", 5, "Turns for each contender.", 1)


def main() -> None:
    from dvae.present.markdown import print_tables
    from experiments.studies.machine import describe_machine
    from experiments.studies.speed import commands, embedding

    for part in PARTS.value:
        check_choice("--parts", part, _PARTS)
    archive, versions = Path(IMAGES.value).expanduser(), commands.checkouts(EARLIER.value)
    print(describe_machine())
    with tempfile.TemporaryDirectory() as temporary:
        scratch, rounds = Path(temporary), ROUNDS.value
        # Embedding comes last, since a child's peak memory includes that of its parent.
        if "explain" in PARTS.value:
            photos = commands.unpack(archive, scratch / "photos", COUNT.value)
            times = commands.explain_times(photos, scratch, versions, rounds)
            print_tables([(commands.HEADER, times)])
        for part, line in _ON_CHAIRS.items():
            if part in PARTS.value:
                times = commands.command_times(line, scratch, versions, rounds)
                print_tables([(commands.HEADER, times)])
        if "embedding" in PARTS.value:
            few = commands.unpack(archive, scratch / "few", _EMBEDDED)
            print_tables([(embedding.HEADER, embedding.embedding_rates(few, rounds))])


if __name__ == "__main__":
    command.run(main)
