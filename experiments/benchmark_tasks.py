"""Measure the ILASP task learner: on the thesis's tasks, the MONK's problems or a folder of tasks.

Prints the Markdown tables of docs/results/ilasp.md.

Example: python -m experiments.benchmark_tasks --study=files --folder=tasks --repeats=3
"""

from pathlib import Path

from absl import flags

from dvae.errors import DvaeError
from dvae.present.markdown import markdown_lines
from experiments._command import Command, suggest

command = Command(__doc__)
STUDY = command.define(
    flags.DEFINE_enum, "study", "thesis", ["thesis", "monks", "files"], "thesis, monks or files."
)
FOLDER = command.define(
    flags.DEFINE_string, "folder", None, "Holds monks-1.train and the rest, or the .las files."
)
REPEATS = command.define(flags.DEFINE_integer, "repeats", 5, "Runs of each task.", lower_bound=1)
TIME_LIMIT = command.define(flags.DEFINE_float, "time_limit", 60, "Seconds for each run.")


def main() -> None:
    if STUDY.value != "thesis" and FOLDER.value is None:
        raise DvaeError(f"--study={STUDY.value} needs --folder. See --help.")
    from experiments.studies import las_tasks

    header: tuple[str, ...] = las_tasks.HEADER
    effort = REPEATS.value, TIME_LIMIT.value
    if STUDY.value == "thesis":
        rows = las_tasks.thesis_table(*effort)
    elif STUDY.value == "monks":
        header, rows = las_tasks.MONKS_HEADER, las_tasks.monks_table(Path(FOLDER.value), *effort)
    elif paths := sorted(Path(FOLDER.value).rglob("*.las")):
        rows = las_tasks.file_table(paths, *effort)
    else:
        raise DvaeError(f"{FOLDER.value}: no .las file is in it. Check the path.")
    for line in markdown_lines(header, rows):
        print(line, flush=True)
    suggest("learn", task="task.las", time_limit=60)


if __name__ == "__main__":
    command.run(main)
