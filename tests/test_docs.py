"""The docs' examples, run as they stand in a folder of a user's files. Training is cut short."""

import csv
import importlib
import logging
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dvae
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.models.table import model_config
from dvae.runs.metrics import read_metrics
from dvae.tables.write import write_table
from tests.manual.pages import ROOT, STEP, blocks, commands, run, write_files
from tests.words.conftest import tiny_siglip  # noqa: F401

PAGES = sorted(str(p.relative_to(ROOT)) for p in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# These need hours, other machines or a download. Only their flags are checked.
NOT_RUN = re.compile(
    r"benchmark|compare|sweep|coordinator|backbone|fruits360|items1|teacher|\$seed"
)
ANY_PORT = {"elicit": ["--port=0"], "collect": ["--port=0"]}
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
    "elicit",
    "collect",
]
RUN = ["README.md", *(f"docs/{topic}.md" for topic in TOPICS)]


@pytest.fixture(autouse=True)
def own_logging(monkeypatch):
    """Commands run in this process, which saves loading JAX each time, and they set up the log."""
    for name in ("handlers", "propagate", "level"):
        logger = logging.getLogger("dvae")
        monkeypatch.setattr(logger, name, getattr(logger, name))


def wording(text):
    """Its lines without their figures, which differ between sets and machines."""
    lines = (re.sub(r"[-+−]?\d[\d.,]*", "#", line).split() for line in text.splitlines())
    return [" ".join(words) for words in lines if words not in ([], ["…"])]


@pytest.fixture
def user(tmp_path, monkeypatch, tiny_siglip):  # noqa: F811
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
    rated = [
        (i, round(1 + 6 * float(hue)), who)
        for who in "AB"
        for i, hue in zip(ids, hues, strict=True)
    ]
    write_table("ratings.csv", ["id", "rating", "person"], rated)
    triplets = np.take(ids, [order[:48:2], order[1:48:2], order[-24:]]).T.tolist()
    write_table("triplets.csv", ["anchor", "nearer", "farther"], triplets)
    real = importlib.import_module("dvae.api.train").train

    def short(workdir=None, **options):
        if options.get("model") == "words":
            return real(workdir, **options, encoder=str(tiny_siglip))
        if options.get("teacher"):
            small = {"image_size": 16, "steps": 20, "batch_size": 8, "latents": 8}
            return real(workdir, **options | small | {"teacher": str(tiny_siglip)})
        if workdir and Path(workdir, "config.json").exists() and "model" not in options:
            return real(workdir, **options)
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
def test_a_pages_commands_and_python_run(page, user):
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
    if page == "docs/elicit.md":
        run("train", ["--data=photos", "--workdir=runs/demo"])
    ran = 0
    for block in blocks(page, "sh"):
        write_files(block)
        for name, flags in commands(block):
            if not NOT_RUN.search(" ".join([name, *flags])):
                run(name, [*flags, *ANY_PORT.get(name, [])])
                ran += 1
        for flags in re.findall(r"python -m clingo ([^#\n]*)", block):
            solved = subprocess.run(
                [sys.executable, "-m", "clingo", *flags.split()], capture_output=True
            )
            assert b"Optimization" in solved.stdout
    for block in blocks(page, "python"):
        exec(block, names)
    assert ran


@pytest.mark.parametrize("page", ["rules", "questions", "tables"])
def test_a_terminal_that_a_page_shows_is_what_one_gets(page, tmp_path, monkeypatch):
    """The later pages use the first one's files."""
    monkeypatch.chdir(tmp_path)
    shown = [b for p in dict.fromkeys(["rules", page]) for b in blocks(f"docs/{p}.md", "text")]
    steps = [step for block in shown for step in re.split(r"(?m)^\$ ", block)[1:]]
    assert steps
    for line, _, output in (step.partition("\n") for step in steps):
        if line.startswith("cat "):
            Path(line.removeprefix("cat ")).write_text(output)
        else:
            printed = run(*next(commands(line)), ok=not output.startswith("error:"))
            assert set(wording(output)) <= set(wording(printed))


@pytest.mark.parametrize(
    "page",
    ["tutorial", "two-folders", "run-a-study", pytest.param("catalogue", marks=pytest.mark.slow)],
)
def test_a_worked_page_runs_and_prints_the_kinds_of_line_that_it_shows(
    page, user, monkeypatch, request
):
    """On other images, the concepts and the verdict differ, and with them up to half the lines.

    tests/manual/record.py makes the output that is shown. The page on a new bound has its own test.
    """
    for name in ("shop/men", "shop/women"):
        Path(name).mkdir(parents=True)
    for row in csv.DictReader(Path("factors.csv").read_text("utf-8-sig").splitlines()):
        shutil.copy(f"photos/{row['id']}", "shop/men" if float(row["hue"]) < 0.5 else "shop/women")
    shutil.copytree("photos", "catalogue")
    shutil.copy("pairs.csv", "choices.csv")
    if page == "catalogue":
        monkeypatch.setattr("dvae.api.model_choice._ENOUGH_FOR_A_VAE", 100)
        monkeypatch.setattr("dvae.concepts.tuning.MIN_AGREEMENT", -1)

    def openings(text):
        return {tuple(line.split()[:2]) for line in wording(text)}

    steps = STEP.findall((ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"))
    assert steps
    for block, shown in steps:
        write_files(block)
        ((name, flags),) = commands(block)
        if (page, name) == ("catalogue", "explain"):
            flags.append(f"--encoder={request.getfixturevalue('tiny_siglip')}")
        printed = openings(run(name, [*flags, *ANY_PORT.get(name, [])]))
        assert len(openings(shown) & printed) > len(openings(shown)) / 2


@pytest.mark.slow
def test_the_uses_of_concepts_run(user):
    names = {"dvae": dvae}
    exec(blocks("docs/python.md", "python")[1], names)
    assert names["picture"].shape == (32, 32, 3)
    assert {names["seen"].items.columns["c03"][int(i)] for i in names["ids"]} == {"1"}
    exec(blocks("docs/python.md", "python")[2], names)
    assert names["again"].shape == (8, 32, 32, 3)


def test_the_test_of_a_term_passes():
    names = {}
    exec(blocks("docs/elbo.md", "python")[0], names)
    assert names["by_quadrature"] == pytest.approx(np.log(2) + 0.125)


@pytest.mark.slow
def test_the_tutorial_runs_from_an_installed_wheel_to_the_best_runs_report(user, tmp_path):
    def python(*arguments, ok=True, **environment):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    for name in ("dvae", "experiments"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    python("-m", "pip", "wheel", *offline, "./source")
    wheel = f"dvae-{dvae.__version__}-py3-none-any.whl"
    python("-m", "pip", "install", *offline, "--no-compile", "--target=site", wheel)
    Path("site/mine").mkdir()
    page = "docs/add-a-model.md"
    for name, code in zip(("free_bits", "perceptron"), blocks(page, "python"), strict=True):
        Path(f"site/mine/{name}.py").write_text(code + f"\nopen('{name}.imported', 'w').close()\n")

    def installed(*arguments, ok=True):
        quick = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1", "PYTHONPATH": str(tmp_path / "site")}
        return python("site/bin/dvae", *arguments, ok=ok, **quick)

    ((name, flags),) = commands(blocks(page, "sh")[0])
    flags = [flag for flag in flags if not re.match("--(.*data|steps|image_size)=", flag)]
    short = ["--steps=20", "--batch_size=8", "--image_size=16", "--latents=4", "--beta=1"]
    short += ["--data=photos", "--score_data=new_photos", "--select=information"]
    swept = installed(name, *flags, *short)
    results = dvae.read_items("runs/sweep/results.csv", id_column="run").to_pandas()
    assert sorted(zip(results.free, results.seed, strict=True)) == [(0, 0), (0, 1), (2, 0), (2, 1)]
    assert (results.log_likelihood > results.elbo).all()
    for name, free in results.free.items():
        assert (read_metrics(Path("runs/sweep", name))[-1]["unused"] > 0) == (free > 0)

    ((name, flags),) = commands(swept.stderr.splitlines()[-1])
    for marker in Path().glob("*.imported"):
        marker.unlink()
    assert "name it again" in installed(name, flags[0], ok=False).stderr
    assert not list(Path().glob("*.imported"))
    Path("site/mine-1.dist-info").mkdir()
    Path("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("site/mine-1.dist-info/entry_points.txt").write_text(
        "[dvae.networks]\np = mine.perceptron"
    )
    assert flags[1:] == ["--model=mine.free_bits", "--network=mine.perceptron"]
    installed(name, *flags[:2])
    assert "mine.free_bits" in Path("report.html").read_text(encoding="utf-8")
