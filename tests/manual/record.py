"""Runs worked pages on the public sets, and writes what they print into the pages.

    python -m tests.manual.record DATA FOLDER [PAGE ...]

DATA holds `oasis_beauty` and `shoes`. Each page works in a new subfolder of FOLDER.
"""

import csv
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np

from dvae.evaluation.simulated import choose
from dvae.tables.write import write_table
from tests.manual.pages import ROOT, STEP, WORKED, blocks, commands, run, write_files

SAMPLE, CHOICES, SLIPS = 300, 400, 0.1
PROGRESS = r"Step \d|\[\d+/|Chose |Trying |Its vectors|Running "
DETAILS = r"Kind \d|Training accuracy|Other rules|Left unexplained|The people differ"


def unpack(source, folder, names=None):
    with zipfile.ZipFile(source / "images.zip") as archive:
        archive.extractall(folder, names)


def shoes(data, count=None):
    with (data / "shoes" / "factors.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    return [rows[k] for k in np.random.default_rng(0).permutation(len(rows))[:count]]


def lay_out(page, data):
    """Makes the files that the page takes for granted."""
    if page == "tutorial":
        unpack(data / "oasis_beauty", "photos")
        shutil.copyfile(data / "oasis_beauty" / "ratings.csv", "ratings.csv")
    elif page == "two-folders":
        for group in ("men", "women"):
            own = [row["id"] for row in shoes(data, SAMPLE) if row["gender"] == group]
            unpack(data / "shoes", f"shop/{group}", own)
    elif page == "run-a-study":
        unpack(data / "shoes", "photos", [row["id"] for row in shoes(data, SAMPLE)])
    elif page == "catalogue":
        unpack(data / "shoes", "catalogue")
        rows = shoes(data)
        liking = [2 * (row["type"] == "sports shoes") + (row["colour"] == "black") for row in rows]
        random, ids = np.random.default_rng(0), [row["id"] for row in rows]
        pairs = choose(np.array(liking), np.arange(len(rows)), CHOICES, random, SLIPS)
        write_table("choices.csv", ["winner", "loser"], np.take(ids, pairs).tolist())
    else:
        Path("mine").mkdir()
        codes = blocks(f"docs/{page}.md", "python")
        for name, code in zip(("free_bits", "perceptron"), codes, strict=True):
            Path(f"mine/{name}.py").write_text(code)
        sys.path.append(os.getcwd())
        os.environ["PYTHONPATH"] = os.pathsep.join([os.getcwd(), str(ROOT)])


def shortened(printed):
    """With one "…" in place of each stretch of progress lines and of details."""
    return re.sub(rf"(?m)(?:^(?:{PROGRESS}).*\n|^(?:{DETAILS}).*\n(?:.+\n)*\n)+", "…\n", printed)


def with_output(step):
    write_files(step[1])
    printed = "".join(run(name, flags) for name, flags in commands(step[1]))
    return (
        step[0] if step[2] is None else f"```sh\n{step[1]}```\n\n```text\n{shortened(printed)}```\n"
    )


if __name__ == "__main__":
    data, folder = (Path(name).resolve() for name in sys.argv[1:3])
    for page in sys.argv[3:] or WORKED:
        (folder / page).mkdir(parents=True)
        os.chdir(folder / page)
        lay_out(page, data)
        path = ROOT / "docs" / f"{page}.md"
        path.write_text(STEP.sub(with_output, path.read_text(encoding="utf-8")), encoding="utf-8")
        if page == "tutorial":
            shutil.copyfile("runs/beauty/effects.svg", ROOT / "docs/images/effects.svg")
