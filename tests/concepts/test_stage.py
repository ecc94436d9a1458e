"""The concept stage of a run: what it keeps, and what it needs."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dvae
from dvae.concepts.stored import read_concepts
from dvae.data.image_set import Preparation
from dvae.data.load import load_images


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stage")
    np.save(folder / "images.npy", load_images("chairs:count=80", Preparation(32)).images)
    dvae.train(folder / "run", model="ica", data=folder / "images.npy", image_size=32, latents=4)
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained / "run", tmp_path / "run")


def test_the_runs_own_images_need_no_jax(run, tmp_path):
    (tmp_path / "pairs.csv").write_text("winner,loser\n0,1\n2,3\n4,5\n")
    commands = [
        ["name", "--concept=c01", "--name=back"],
        ["encode"],
        ["learn", "--pairs=pairs.csv", "--out=rules.lp"],
        ["rank", "--rules=rules.lp"],
    ]
    program = f"""
import importlib, sys
for name, *flags in {commands}:
    script = importlib.import_module("experiments." + name)
    try:
        script.command.run(script.main, [*flags, "--workdir=run"])
    except SystemExit as end:
        assert not end.code
assert "jax" not in sys.modules
"""
    environment = {**os.environ, "PYTHONPATH": dvae.__path__[0] + "/.."}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


def test_kept_features_equal_fresh_ones_and_are_made_again_when_damaged(run, caplog):
    kept = dvae.encode(run)
    (path,) = run.glob("features/*.npz")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert dvae.encode(run).items == kept.items
    assert "encoded again" in caplog.text
    caplog.clear()
    assert dvae.encode(run).items == kept.items
    assert not caplog.text


def test_concepts_stay_until_new_ones_are_asked_for_and_old_rules_still_read_theirs(run):
    before = dvae.encode(run)
    merged = dvae.encode(run, select="merged")
    assert merged.fingerprint != before.fingerprint
    assert dvae.encode(run).fingerprint == merged.fingerprint
    assert dvae.encode(run, fingerprint=before.fingerprint).items == before.items
    assert [concepts.selection for concepts in read_concepts(run)] == ["information", "merged"]


def test_changes_of_names_from_several_processes_are_all_kept(run, command):
    changes = (["--name=back"], ["--values=low,tall"], ["--hide"])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda f: command("name", f"--workdir={run}", "--concept=c01", *f), changes))
    (concept,) = (c for c in read_concepts(run)[-1].concepts if c.id == "c01")
    assert (concept.name, concept.values, concept.hidden) == ("back", ("low", "tall"), True)
