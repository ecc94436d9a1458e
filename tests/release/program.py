"""A user's program, written from the manual of release 0.2. It uses only what that manual shows.

Run it in an empty folder. It passes with that release, so do not change it to suit a later one.
"""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import dvae

# docs/rules.md, "The JSON".
FIELDS = (
    "format_version task verdict summary evidence form rules english details cv_accuracy cv "
    "examples counts train_accuracy agreement alternatives unexplained notes reading columns "
    "fingerprint"
)
DETAILS = "literals weight level phrase probability guess effect gain right wrong stability"


def command(line):
    name, *flags = line.split()
    subprocess.run([sys.executable, "-m", f"experiments.{name}", *flags], check=True)


def write_tables():
    """Twelve items, of which the matt ones are preferred to the glossy ones."""
    rows = list(itertools.product(("matt", "gloss"), ("S", "M", "L"), (10, 20)))
    items = pd.DataFrame(rows, columns=["finish", "size", "price"]).rename("i{}".format)
    items.to_csv("items.csv", index_label="id")
    pairs = [(f"i{a}", f"i{b}", "AB"[b % 2]) for a in range(6) for b in range(6, 12)]
    pd.DataFrame(pairs, columns=["winner", "loser", "person"]).to_csv("pairs.csv", index=False)
    labels = items.finish.map({"matt": "keep", "gloss": "drop"}).rename("label")
    labels.to_csv("labels.csv", index_label="id")


def prefers_matt(ranks):
    return max(ranks[:6]) < min(ranks[6:])


def rules_in_python():
    """docs/python.md, docs/tables.md and docs/rules.md."""
    items = dvae.read_items("items.csv", id_column="id")
    choices = dvae.read_choices("pairs.csv", items, winner="winner", loser="loser", by="person")
    assert isinstance(items, dvae.ItemTable)
    assert isinstance(choices[0], dvae.Choice)
    learnt = dvae.learn_preferences(items, choices, folds=2, prior=dvae.crowd_prior(items, choices))
    assert "finish" in str(learnt)
    assert learnt.to_json()["task"] == "preferences"
    learnt.rules.save("saved.lp")
    assert prefers_matt(dvae.load_rules("saved.lp").ranks(items))
    dvae.write_report("tables.html", learnt, items=items)
    assert "finish" in Path("tables.html").read_text(encoding="utf-8")

    frame, pairs = pd.read_csv("items.csv"), pd.read_csv("pairs.csv")[["winner", "loser"]]
    ranker = dvae.RuleRanker().fit(frame, pairs)
    assert prefers_matt(ranker.predict(frame))
    assert ranker.result_.verdict in ("none", "weak", "clear")
    ranker.rules_.save("ranker.lp")

    labels = dvae.read_labels("labels.csv", items).to_pandas()["label"]
    assert dvae.learn_labels(items, labels.to_dict()).to_json()["task"] == "labels"
    classifier = dvae.RuleClassifier().fit(items.to_pandas(), labels)
    assert list(classifier.predict(items.to_pandas())) == list(labels)

    Path("task.las").write_text("#modeh(wet). #pos({wet},{}).")
    assert "wet." in str(dvae.learn_task("task.las"))
    assert issubclass(dvae.DvaeError, ValueError)


def rules_by_command():
    """docs/rules.md and docs/report.md."""
    command("learn --items=items.csv --pairs=pairs.csv --out=rules.lp --json=rules.json")
    record = json.loads(Path("rules.json").read_text(encoding="utf-8"))
    assert not set(FIELDS.split()) - record.keys()
    assert not set(DETAILS.split()) - record["details"][0].keys()
    command("rank --rules=rules.lp --items=items.csv --out=ranking.csv --facts=items.lp")
    ranking = pd.read_csv("ranking.csv").set_index("id").loc[[f"i{k}" for k in range(12)]]
    assert prefers_matt(list(ranking["rank"]))
    assert "finish" in ranking["reason"].iloc[0]
    command("report --items=items.csv --rules=rules.lp --json=rules.json --out=report.html")
    command("learn --items=items.csv --pairs=pairs.csv --by=person --folds=0 --out=each")
    assert Path("each/crowd.lp").exists()


def concepts():
    """docs/python.md, "Using concepts", and docs/concepts.md."""
    run = dvae.train("runs/pca", model="pca", data="chairs:count=200", image_size=32, latents=4)
    seen = dvae.encode(run.workdir)
    ids = dvae.search(seen, {"c00": 1})
    assert dvae.edit(seen, ids[0], {"c00": 0}).shape == (32, 32, 3)
    assert sum(drawn.seen for drawn in dvae.generate(seen, ["c00", "c01"])) == 200
    other = dvae.encode(run.workdir, "chairs:count=60,seed=7", fingerprint=seen.fingerprint)
    assert "p =" in str(dvae.novelty(seen, other))
    dvae.name_concept(run.workdir, "c00", name="look")
    dvae.name_concepts(run.workdir, auto=True, encoder="none")
    command("encode --workdir=runs/pca --out=concepts.csv")
    assert "look" in dvae.read_items("concepts.csv").columns

    cells = seen.items.to_pandas()["c00"].astype(int)
    ratings = pd.DataFrame({"id": cells.index, "rating": 1 + 4 * cells.to_numpy()})
    dvae.explain("chairs:count=200", ratings, workdir="runs/pca")
    assert "look" in Path("runs/pca/rules.lp").read_text(encoding="utf-8")
    assert Path("runs/pca/report.html").exists()


def models():
    """docs/python.md, "A trained model", and docs/add-a-model.md."""
    short = {"data": "chairs:count=100", "image_size": 16, "steps": 5, "latents": 8}
    vae = dvae.load(dvae.train("runs/vae", model="beta_vae", **short).workdir)
    pictures = vae.sample(8)
    assert (pictures.shape, pictures.dtype) == ((8, 16, 16, 3), np.uint8)
    assert vae.decode(vae.encode(pictures).values).shape == pictures.shape
    terms = vae.elbo(pictures)
    np.testing.assert_allclose(terms.elbo, -terms.rate - terms.distortion, rtol=1e-3)

    dvae.train("runs/own", model="linear_ae", **short)  # The module beside this file.
    assert dvae.load("runs/own").encode(pictures).values.shape == (8, 8, 1)


if __name__ == "__main__":
    write_tables()
    rules_in_python()
    rules_by_command()
    concepts()
    models()
