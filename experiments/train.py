"""Find visual concepts in images, with no labels or a few.

The same command resumes a run that was stopped. Some models have other defaults than those
below; a run's config.json holds the values that it used. Example:

  python -m experiments.train --model=gmm_full --beta=250
"""

from absl import flags

from dvae.errors import DvaeError
from experiments._command import Command, suggest
from experiments._train_flags import define_train_flags

command = Command(__doc__)
WORKDIR = command.define(
    flags.DEFINE_string,
    "workdir",
    None,
    "The run folder. Default: under runs/, named for the flags.",
)
OPTIONS = define_train_flags(command)
SAVE_EVERY = command.define(
    flags.DEFINE_float, "save_every", 20, "Seconds between checkpoints.", lower_bound=0
)
COORDINATOR = command.define(
    flags.DEFINE_string,
    "coordinator",
    None,
    "Train on several hosts: the first one's HOST:PORT, or auto under Slurm and on Cloud TPU.",
)
PROCESSES = command.define(flags.DEFINE_integer, "processes", None, "How many hosts there are.")
PROCESS_ID = command.define(flags.DEFINE_integer, "process_id", None, "This host's number, from 0.")


def main() -> None:
    from dvae.api.train import train
    from dvae.training.hosts import connect

    if COORDINATOR.value:
        connect(COORDINATOR.value, PROCESSES.value, PROCESS_ID.value)
    elif PROCESSES.present or PROCESS_ID.present:
        raise DvaeError("--processes and --process_id need --coordinator=HOST:PORT. Add it.")
    run = train(WORKDIR.value, save_every=SAVE_EVERY.value, **OPTIONS())
    if run.concepts is not None:
        print(f"{len(run.concepts.concepts)} concepts in {run.workdir}")
        if run.concepts.concepts:
            suggest("report", workdir=run.workdir)


if __name__ == "__main__":
    command.run(main)
