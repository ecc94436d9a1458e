"""The docs' examples, run as they stand in a folder of a user's files. Training is cut short."""

import importlib
import logging
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dvae
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.models.table import MODELS, model_config
from dvae.tables.write import write_table

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted(str(p.relative_to(ROOT)) for p in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# These need hours, other machines, a browser or a download. Only their flags are checked.
NOT_RUN = re.compile(r"benchmark|compare|sweep|elicit|coordinator|backbone|fruits360|items1|\$seed")
TOPICS = [
    "training",
    "concepts",
    "supervision",
    "survey",
    "images",
    "metrics",
    "rules",
    "report",
    "ilasp",
]
RUN = ["README.md", *(f"docs/{topic}.md" for topic in TOPICS)]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(block):
    """Each dvae command in a block of shell, as its name and flags."""
    for line in block.replace("\\\n", " ").replace("$seed", "0").splitlines():
        if found := re.search(r"(?:dvae |python3? -m experiments\.)(?=\w)(.*)", line):
            name, *flags = shlex.split(found[1].split(";")[0].rstrip("'"), comments=True)
            yield name, flags


@pytest.fixture
def run(monkeypatch):
    """Runs a command in this process, which saves loading JAX each time."""
    for name in ("handlers", "propagate", "level"):
        logger = logging.getLogger("dvae")
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def run(name, flags):
        script = runpy.run_path(str(ROOT / "experiments" / f"{name}.py"))
        with pytest.raises(SystemExit) as ended:
            script["command"].run(script["main"], flags)
        assert ended.value.code == 0, (name, flags)

    return run


@pytest.fixture
def user(tmp_path, monkeypatch, quick_compilation):
    """A user's folder, with the files and the runs that the pages take for granted."""
    monkeypatch.chdir(tmp_path)
    chairs = load_images("chairs:count=120", Preparation(32))
    for folder, images in (("photos", chairs.images[:100]), ("new_photos", chairs.images[100:])):
        Path(folder).mkdir()
        for i, image in enumerate(images):
            Image.fromarray(image).save(f"{folder}/{i}.png")
    ids, hues = [f"{i}.png" for i in range(100)], chairs.factors.columns["hue"][:100]
    order = np.argsort(hues)
    write_table("factors.csv", ["id", "hue"], zip(ids, hues, strict=True))
    write_table("pairs.csv", ["winner", "loser"], np.take(ids, order).reshape(2, -1).T.tolist())
    triplets = np.take(ids, [order[:48:2], order[1:48:2], order[-24:]]).T.tolist()
    write_table("triplets.csv", ["anchor", "nearer", "farther"], triplets)
    real = importlib.import_module("dvae.api.train").train

    def short(workdir=None, **options):
        options = {"model": "pca", "data": "chairs:count=300", "image_size": 32} | options
        if hasattr(model_config(options["model"], {}), "steps"):
            options |= {"steps": 2, "batch_size": 4}
        return real(workdir, **({"latents": 16} if options["model"] == "pca" else {}) | options)

    monkeypatch.setattr("dvae.api.train.train", short)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere_and_every_flag_exists(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / page).parent / (target or Path(page).name)
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for name, flags in (command for block in blocks(page, "sh") for command in commands(block)):
        script = runpy.run_path(str(ROOT / "experiments" / f"{name}.py"))
        assert script["command"].flags(["dvae", *flags]) == ["dvae"]


@pytest.mark.parametrize("page", RUN)
def test_a_pages_commands_and_python_run(page, user, run):
    names = {"dvae": dvae}
    if page in ("docs/metrics.md", "docs/rules.md", "docs/report.md"):
        run("train", ["--data=photos", f"--workdir=runs/{'a' if 'report' in page else 'photos'}"])
        (folder,) = Path("runs").iterdir()
        for out in ("items.csv", "new_items.csv"):
            run("encode", [f"--workdir={folder}", f"--out={out}"])
        encoded = dvae.encode(folder)
        choices = dvae.read_choices("pairs.csv", encoded.items)
        learnt = dvae.learn_preferences(encoded.items, choices)
        names |= {"encoded": encoded, "items": encoded.items, "learnt": learnt}
    ran = 0
    for block in blocks(page, "sh"):
        for name, content in re.findall(r"cat > (\S+) <<'END'\n(.*?)END", block, re.DOTALL):
            Path(name).write_text(content)
        for name, flags in commands(block):
            if not NOT_RUN.search(" ".join([name, *flags])):
                run(name, flags)
                ran += 1
        for flags in re.findall(r"python -m clingo ([^#\n]*)", block):
            solved = subprocess.run(
                [sys.executable, "-m", "clingo", *flags.split()], capture_output=True
            )
            assert b"Optimization" in solved.stdout
    for block in blocks(page, "python"):
        exec(block, names)
    assert ran


def test_the_uses_of_concepts_run(user):
    names = {"dvae": dvae}
    exec(blocks("docs/python.md", "python")[1], names)
    assert names["picture"].shape == (32, 32, 3)
    assert {names["seen"].items.columns["c03"][int(i)] for i in names["ids"]} == {"1"}


def test_the_added_model_trains_and_gives_a_rule_and_a_report(tmp_path, monkeypatch):
    (tmp_path / "linear_ae.py").write_text(blocks("docs/add-a-model.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(MODELS, "linear_ae", "linear_ae")
    dvae.train(
        tmp_path / "run", model="linear_ae", data="chairs:count=400", image_size=32, steps=200
    )
    seen = dvae.encode(tmp_path / "run")
    scores = dvae.evaluate(seen.items, seen.images.factors, factors=["hue"], preferences=0).scores
    assert scores["linear_probe"] > 0.75
    order = np.argsort(seen.images.factors.columns["hue"]).astype(str)
    choices = [dvae.Choice(*pair) for pair in zip(order[:20], order[-20:], strict=True)]
    learnt = dvae.learn_preferences(seen.items, choices)
    assert ":~" in dvae.write_report(tmp_path / "report.html", learnt, encoded=seen).read_text()
