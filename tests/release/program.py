"""A program written against release 0.1. It writes a line for each thing that it could use.

`python program.py FILE` made released.txt, with that release on the path. Change neither file
to suit a later release.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import itertools
import json
import runpy
import sys
import urllib.request
import zipfile
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import dvae

COMMANDS = (
    "benchmark benchmark_concepts benchmark_data benchmark_elicit benchmark_rules benchmark_tasks "
    "compare demo elicit encode evaluate learn name rank report reproduce survey sweep train"
)
# What the page on Python and its examples use of the results.
RULES = "asp english program save facts length fingerprint reasons"
NAMES = {"a", "b", "finish", "size", "maker", "hue"}  # Keys that come from the data.
FACTS = set()


def note_names():
    for name in dvae.__all__:
        FACTS.add(f"name {name}")
        if name == "DvaeError":
            continue
        for place, argument in enumerate(
            inspect.signature(getattr(dvae, name)).parameters.values()
        ):
            if argument.kind == argument.POSITIONAL_OR_KEYWORD:
                FACTS.add(f"argument {name} {place} {argument.name}")
            FACTS.add(
                f"keyword {name} {'**' if argument.kind == argument.VAR_KEYWORD else argument.name}"
            )
            if argument.default is not argument.empty:
                FACTS.add(f"optional {name} {argument.name}")
            elif argument.kind != argument.VAR_KEYWORD:
                FACTS.add(f"required {name} {argument.name}")


def note_flags():
    for name in COMMANDS.split():
        flags = importlib.import_module(f"experiments.{name}").command.flags
        FACTS.update(f"flag {name} {flag}{' (switch)' * flags[flag].boolean}" for flag in flags)


def note_fields(title, value):
    """Notes the path of every field in JSON."""
    if isinstance(value, dict):
        for key, inner in value.items():
            key = "NAME" if key in NAMES else key
            FACTS.add(f"field {title}.{key}")
            note_fields(f"{title}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            note_fields(f"{title}[]", inner)


def use(thing, names):
    for name in names.split():
        getattr(thing, name)


def command(line):
    name, *flags = line.split()
    sys.argv, printed = [name, *flags], io.StringIO()
    sys.modules.pop(f"experiments.{name}", None)
    with contextlib.redirect_stdout(printed), pytest.raises(SystemExit) as ended:
        runpy.run_module(f"experiments.{name}", run_name="__main__")
    assert not ended.value.code, line
    for flag in flags:
        if flag.startswith("--json="):
            note_fields(flag[7:], json.loads(Path(flag[7:]).read_text()))
        if flag.startswith("--out=") and flag.endswith(".csv") and name == "rank":
            header = Path(flag[6:]).read_text().splitlines()[0].split(",")
            FACTS.update(f"column {flag[6:]} {column}" for column in header)
    return printed.getvalue()


def tables():
    rows = list(itertools.product(("matt", "gloss"), ("S", "M", "L"), (1, 2)))
    frame = pd.DataFrame(rows, columns=["finish", "size", "maker"]).rename("i{}".format)
    frame.to_csv("items.csv", index_label="id")
    labels = frame.finish.map({"matt": "keep", "gloss": "drop"}).rename("label")
    labels.to_csv("labels.csv", index_label="id")
    pairs = [(f"i{a}", f"i{b}") for a in range(6) for b in range(6, 12)]
    lines = [f"{a},{b},{'ab'[i % 2]},1\n" for i, (a, b) in enumerate(pairs)]
    Path("pairs.csv").write_text("won,lost,who,keep\n" + "".join(lines))

    items = dvae.read_items("items.csv", id_column="id")
    assert items == dvae.ItemTable(items.ids, items.columns, "mine", ())
    choices = dvae.read_choices(
        "pairs.csv", items, winner="won", loser="lost", where=["keep=1"], by="who"
    )
    assert choices[0] == dvae.Choice("i0", "i6", 1, False, "a", 2)
    Path("ratings.csv").write_text("id,rating\ni0,5\ni6,1\n")
    assert dvae.read_choices("ratings.csv", items) == [dvae.Choice("i0", "i6", row=2)]
    options = {"ordered": ["size=S<M<L"], "nominal": ["maker"], "max_literals": 2, "max_rules": 2}
    options |= {
        "penalty": 1,
        "prove": True,
        "time_limit": 60,
        "folds": 2,
        "resamples": 2,
        "seed": 1,
    }
    learnt = dvae.learn_preferences(items, choices, max_levels=2, hold_out="groups", **options)
    use(learnt.rules, RULES + " costs")
    note_fields("pairs.json", learnt.to_json())
    learnt.rules.save("saved.lp")
    ranks = dvae.load_rules("saved.lp").ranks(items)
    assert max(ranks[:6]) < min(ranks[6:])
    assert "finish" in str(learnt)
    assert "finish" in dvae.write_report("tables.html", learnt, items=items).read_text()

    read = dvae.read_labels("labels.csv", items, id_column="id")
    sorting = dvae.learn_labels(
        items, dict(zip(read.ids, read.columns["label"], strict=True)), **options
    )
    use(sorting.rules, RULES)
    assert list(sorting.rules.predict(items)) == list(labels)
    assert list(dvae.RuleClassifier(max_rules=2).fit(frame, labels).predict(frame)) == list(labels)
    assert dvae.RuleRanker(max_rules=2).fit(frame, pairs).score(frame, pairs) == 1

    learn = "learn --items=items.csv --pairs=pairs.csv --winner=won --loser=lost --where=keep=1"
    command(
        f"{learn} --id=id --ignore=maker --folds=2 --resamples=2 "
        "--out=rules.lp --json=pairs.json --emit_task=task.las"
    )
    command(f"{learn} --by=who -ml=1 --out=each --json=each.json")
    assert len(list(Path("each").glob("rules-*.lp"))) == 2
    command(
        "learn --items=items.csv --labels=labels.csv --label=label --folds=2 --resamples=2 "
        "--out=labels.lp --json=labels.json"
    )
    assert "finish" in command("learn --task=task.las -q -nc -na --json=task.json")
    command(
        "rank --rules=rules.lp --items=items.csv --break_ties --facts=facts.lp --out=ranking.csv"
    )
    command("rank --rules=labels.lp --items=items.csv --out=labelled.csv")
    command("report --items=items.csv --rules=rules.lp --json=pairs.json --out=rules.html")
    command("evaluate --items=items.csv --labels=labels.csv --preferences=0 --json=scores.json")

    Path("small.las").write_text("#modeh(p). #pos({p},{}).")
    limits = {"max_literals": 2, "max_rule_length": 3, "max_wc_length": 2, "constraints": False}
    solved = dvae.learn_task("small.las", time_limit=60, choice_rules=False, **limits)
    assert (list(solved.rules), solved.score, solved.optimal) == (["p."], 1, True)
    try:
        dvae.read_items("absent.csv")
    except ValueError as error:
        FACTS.add(f"raises {isinstance(error, dvae.DvaeError)}")


def images():
    run = dvae.train(
        "run", model="pca", data="chairs:count=200", image_size=32, latents=4, save_every=20
    )
    use(run, "workdir config concepts")
    seen = dvae.encode(run.workdir, select=None, embeddings=None, allow_empty=False)
    use(seen.code, "values classes probabilities")
    first, cells = next(iter(seen.items.columns.items()))
    found = dvae.search(seen, {first: cells[0]})
    assert seen.items.ids[0] in found
    picture = dvae.edit(seen, found[0], {first: cells[0]})
    assert (picture.shape, picture.dtype) == ((32, 32, 3), np.uint8)
    use(dvae.generate(seen, [first], like=found[0])[0], "values image seen")
    other = dvae.encode("run", "chairs:count=60,seed=7", fingerprint=seen.fingerprint)
    use(dvae.novelty(seen, other, seed=0), "novel p_value pairs")
    scores = dvae.evaluate(
        seen.items,
        seen.images.factors,
        images=seen.images,
        baseline=seen.items,
        factors=["hue"],
        nominal=[],
        preferences=1,
        seed=0,
    )
    note_fields("scores.json", scores.to_json())
    dvae.name_concept("run", first, name="look", hidden=False)
    assert "look" in command("name --workdir=run")
    command("encode --workdir=run --out=concepts.csv")
    assert "look" in dvae.read_items("concepts.csv").columns


def page():
    from dvae.elicit.server import serving

    with serving("run", 0) as address:

        def ask(route, body=None):
            data = None if body is None else json.dumps(body).encode()
            request = urllib.request.Request(
                address + route, data, {"Content-Type": "application/json"}
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                content, kind = reply.read(), reply.headers.get_content_type()
            title = f"{request.get_method()} /{route.partition('?')[0]}"
            FACTS.add(f"route {title} {kind.partition('/')[0]}")
            if kind != "application/json":
                return content
            found = json.loads(content)
            for one in found if isinstance(found, list) else [found]:
                FACTS.update(f"field {title} {key}" for key in one)
            return found

        ask("")
        question = ask("api/state?person=Ada")["question"]
        for key in "ab":
            answer = {**question, "key": key, "choice": "left"}
            question = ask("api/answer?person=Ada", answer)["question"]
        assert ask("api/undo?person=Ada", {"key": "b"})["count"] == 1
        card = ask("api/concepts")[0]
        ask(
            "api/concepts",
            {"id": card["id"], "name": "back", "values": {"0": "low"}, "hidden": False},
        )
        assert ask("api/concepts")[0]["name"] == "back"
        ask("image?id=0&large")
        with zipfile.ZipFile(io.BytesIO(ask("export?person=Ada"))) as archive:
            FACTS.update(f"export {name}" for name in archive.namelist())


def added_model():
    """The example of "Add a model", which is beside this file."""
    from dvae.models.table import MODELS

    MODELS["linear_ae"] = "linear_ae"
    run = dvae.train("added", model="linear_ae", data="chairs:count=100", image_size=32, steps=5)
    assert dataclasses.is_dataclass(run.config)
    assert dvae.encode("added", allow_empty=True).code.classes.shape == (100, 8)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    jax.config.update("jax_disable_most_optimizations", True)
    for part in (note_names, note_flags, tables, images, page, added_model):
        part()
    out.write_text("".join(f"{fact}\n" for fact in sorted(FACTS)))
