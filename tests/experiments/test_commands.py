import csv
import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dvae
import experiments

ROOT = Path(__file__).resolve().parents[2]
NAMES = [
    m.name
    for m in pkgutil.iter_modules(experiments.__path__)
    if not m.ispkg and not m.name.startswith("_")
]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def demo(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("demo")
    return folder, command("demo", "--steps=300", cwd=folder)


@pytest.mark.parametrize("name", NAMES)
def test_help_shows_an_example_without_loading_jax(name):
    result = python("-X", "importtime", "-m", "experiments", name, "--help", cwd=ROOT)
    assert result.returncode == 0
    assert name in result.stdout
    assert "Flags:" in result.stdout
    assert not re.search(r"\| +jax$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("train", ["--betta=3"], "Did you mean: beta"),
        ("train", ["--steps", "5", "more"], "unexpected argument 'more'"),
        ("train", ["--image-size=100"], "multiple of 16"),
        ("train", ["--data=nowhere"], "nowhere"),
        ("encode", [], "--workdir"),
        ("evaluate", ["--workdir=nowhere"], "nowhere: not a run"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(tmp_path, command, name, flags, message):
    result = command(name, *flags, cwd=tmp_path, ok=False)
    assert message in result.stderr
    assert (len(result.stderr.splitlines()), result.stdout) == (1, "")
    assert not list(tmp_path.iterdir())


def test_every_public_name_resolves_and_is_documented():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in dvae.__all__:
        assert getattr(dvae, name).__name__ == name
        assert f"`{name}" in page
    assert (
        python("-c", "import dvae, sys; sys.exit('jax' in sys.modules)", cwd=ROOT).returncode == 0
    )


@pytest.mark.slow
def test_the_demo_finds_the_hidden_taste(demo):
    folder, result = demo
    assert float(re.search(r"in ([\d.]+)% of pairs", result.stdout)[1]) > 80
    assert ":~" in result.stdout
    assert "Read as" not in result.stdout
    assert "data:image" in (folder / "runs/demo/report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_commands_repeat_the_demo(demo, command):
    folder, run = demo[0], demo[0] / "runs" / "demo"
    command(
        "learn",
        f"--workdir={run}",
        f"--pairs={run}/pairs.csv",
        "--out=r.lp",
        "--json=r.json",
        cwd=folder,
    )
    ours, theirs = (
        json.loads(path.read_text()) for path in (folder / "r.json", run / "rules.json")
    )
    assert (ours["rules"], ours["fingerprint"]) == (theirs["rules"], theirs["fingerprint"])
    unseen = "--data=chairs:count=2000,seed=1"
    command("rank", f"--workdir={run}", "--rules=r.lp", unseen, "--out=ranking.csv", cwd=folder)
    assert rows(folder / "ranking.csv") == rows(run / "ranking.csv")


@pytest.mark.slow
def test_the_python_example_runs(demo, monkeypatch):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(demo[0])
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert dvae.load_rules("rules.lp").asp() == dvae.load_rules("runs/demo/rules.lp").asp()
