"""Records what this dvae stores, for every later one to open: python tests/formats/record.py v3

Run it when a format's version rises. Folders that were recorded before are never changed.
"""

import contextlib
import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import jax
import numpy as np
from PIL import Image

import dvae
from dvae.answers.records import Answer, Item, Question
from dvae.answers.roster import Roster
from dvae.answers.store import Store
from dvae.answers.study import Design, write_design
from dvae.api.from_study import study_answers
from dvae.api.learn import gather_items
from dvae.collect.study import Study
from dvae.concepts.stored import FILE_NAME as CONCEPTS
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.files import write_json
from dvae.learning.write_task import write_task
from dvae.supervision.teacher import read_teacher
from dvae.tables.judgements import Judgements
from dvae.tables.write import write_choices, write_items
from dvae.training.checkpoints import Checkpoints
from experiments.studies.words.random_encoder import write_random_encoder

DATA = {"data": "chairs:count=24", "image_size": 32, "colour": "grey", "latents": 3}
RUNS = {
    "gmm_full": {"model": "gmm_full", "steps": 2, "batch_size": 4},
    "labelled": {"model": "pca", "supervision": "direct", "supervised": "leg_style"},
    "constrained": {"model": "triplet_vae", "steps": 2, "budget": 12, "supervised": "width"},
}


def make_compressible(run):
    """A VAE's weights take megabytes. Repeating a few of each array's leaves a few kilobytes."""
    checkpoints = Checkpoints(run)
    old = checkpoints.newest()
    shutil.rmtree(checkpoints.folder)
    (run / CONCEPTS).unlink()

    def repeated(array):
        return np.resize(array.ravel()[:61], array.shape) if array.size > 2000 else array

    checkpoints.save(
        old._replace(
            params=jax.tree.map(repeated, old.params), optimiser=[*map(repeated, old.optimiser)]
        )
    )


def seen_by(run):
    seen = dvae.encode(run, allow_empty=True)
    drawn = seen.trained.decode(seen.code.values[:1])[0, 8:24:2, 8:24:2, 0]
    probabilities = np.round(seen.code.probabilities[:6].astype(float), 4)
    return [seen.fingerprint, probabilities.ravel().tolist(), drawn.ravel().tolist()]


def record_photographs():
    """A words run with a study, and a taught run, on files. Their encoder is not kept."""
    chairs = load_images("chairs:count=100", Preparation(16))
    with zipfile.ZipFile("photos.zip", "w") as archive:
        for item, image in zip(chairs.ids, chairs.images, strict=True):
            with archive.open(f"{item}.png", "w") as file:
                Image.fromarray(image).save(file, "PNG")
    encoder = str(write_random_encoder(Path("siglip")))
    dvae.train("words", data="photos.zip", model="words", encoder=encoder, tokens="merged")
    short = {"image_size": 16, "steps": 60, "batch_size": 16, "latents": 8}
    dvae.train("taught", data="photos.zip", teacher=encoder, **short)
    make_compressible(Path("taught"))
    expected = {"taught": seen_by("taught"), "words": gather_items(workdir="words")[0].columns}
    expected["teacher"] = [concept["name"] for concept in read_teacher(Path("taught")).concepts]
    with contextlib.closing(Store(Path("words"))) as store:
        design = Design(question="Which is sturdier?", length=3)
        write_design(store, design, "not-a-secret")
        study = Study(store, design, [f"{item}.png" for item in chairs.ids])
        study.join("token", {"participant": "Ada"})
        for number, side in enumerate(("left", "right")):
            study.answer("token", number, side, 900)
    expected["study"] = study_answers(Path("words")).table
    Path("photographs.json").write_text(json.dumps(expected) + "\n")
    shutil.rmtree(encoder)
    for config in Path().glob("*/config.json"):
        config.write_text(config.read_text().replace(f"{Path.cwd()}/", ""))


def record():
    expected = {}
    for name, options in RUNS.items():
        dvae.train(name, **DATA, **options)
        if "steps" in options:
            make_compressible(Path(name))
        expected[name] = seen_by(name)

    dvae.name_concept("labelled", "leg_style", name="base", values=["legs", "castors"])
    seen = dvae.encode("labelled")
    order = np.argsort(seen.items.columns["base"], kind="stable").astype(str).tolist()
    choices = [dvae.Choice(*pair) for pair in zip(order[:8], order[-8:], strict=True)]
    learnt = dvae.learn_preferences(seen.items, choices, fingerprint=seen.fingerprint, folds=2)
    learnt.rules.save("rules.lp")
    write_json("rules.json", learnt.to_json())
    write_items("items.csv", seen.items)
    write_choices("pairs.csv", choices)
    by_score = dvae.learn_preferences(seen.items, choices, objective="score")
    write_task("task.las", Judgements.of_choices(seen.items, choices), by_score)
    dvae.learn_labels(
        seen.items, dict(zip(seen.items.ids, seen.items.columns["base"], strict=True))
    ).rules.save("labels.lp")
    roster = Roster(Path("labelled"))
    for key, choice in enumerate(choices[:3]):
        question = Question(Item(choice.loser), Item(choice.winner), "random")
        roster.add("Ada", Answer(str(key), question, "right"))
    roster.undo("Ada", "2")
    expected["ranks"] = learnt.rules.ranks(seen.items).tolist()
    Path("expected.json").write_text(json.dumps(expected) + "\n")
    record_photographs()
    for litter in [*Path().glob("*/.*.lock"), *Path().glob("*/events.*")]:
        litter.unlink()
    for marker in Path().rglob("commit_success.txt"):  # It names this checkout's path.
        marker.write_text("")


if __name__ == "__main__":
    folder = Path(__file__).parent / sys.argv[1]
    folder.mkdir()
    os.chdir(folder)
    record()
