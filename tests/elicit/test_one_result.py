"""The command, the Python calls and the page give one result for one set of judgements."""

import contextlib
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dvae
from dvae.answers.records import Answer, Question
from dvae.concepts.names import Naming
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.interview import Interview
from dvae.learning import tuning
from dvae.learning.result import Result
from experiments import learn

_NOT_LEARNT = ("reading", "unexplained", "fingerprint", "record", "alternatives", "evidence")


def findings(record):
    kept = {name: value for name, value in record.items() if name not in _NOT_LEARNT}
    return json.loads(json.dumps(kept), parse_float=lambda text: round(float(text), 6))


def by_command(folder, workdir, frame, *flags):
    frame.to_csv(folder / "pairs.csv", index=False)
    paths = [f"--pairs={folder}/pairs.csv", f"--json={folder}/rules.json", f"--workdir={workdir}"]
    learn.command.flags.unparse_flags()
    learn.command.flags([sys.argv[0], *paths, *flags])
    with contextlib.redirect_stdout(io.StringIO()):
        learn.main()
    return json.loads((folder / "rules.json").read_text())


def answered(catalogue, random, count):
    """A simulated person with a random taste, who sometimes has no preference."""
    worth = catalogue.classes @ random.normal(0, 2, catalogue.classes.shape[1])
    answers = []
    for key in range(count):
        left, right = random.choice(len(worth), 2, replace=False)
        lead = worth[left] - worth[right] + random.logistic()
        choice = "tie" if key and abs(lead) < 0.3 else "left" if lead > 0 else "right"
        question = Question(catalogue.real(left), catalogue.real(right), "random")
        answers.append(Answer(str(key), question, choice))
    rows = [(a.ordered[0].id, a.ordered[1].id, a.choice == "tie") for a in answers]
    return answers, pd.DataFrame(rows, columns=["winner", "loser", "tie"])


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.integers(3, 80))
def test_choices_give_one_result_everywhere(catalogue, tmp_path_factory, seed, count):
    answers, frame = answered(catalogue, np.random.default_rng(seed), count)
    workdir = catalogue.encoded.folder
    items = dvae.encode(workdir).items
    command = by_command(tmp_path_factory.mktemp("one"), workdir, frame, "--folds=0")
    results = [
        dvae.learn_preferences(items, dvae.read_choices(frame, items), folds=0),
        dvae.RuleRanker(folds=0).fit(items, frame).result_,
        Interview(catalogue, "Ada", answers).result,
        Result.from_json(command),
    ]
    for result in results:
        assert findings(result.to_json()) == findings(command)


def test_so_do_more_images_than_the_learner_samples_under_new_names(desk, run, monkeypatch):
    monkeypatch.setattr(tuning, "POPULATION", 120)
    desk.rename("c02", lambda _: Naming("back", ("tall", "low")))
    seen = dvae.encode(run)
    catalogue = Catalogue(seen)
    answers, frame = answered(catalogue, np.random.default_rng(1), 40)
    called = dvae.learn_preferences(seen.items, dvae.read_choices(frame, seen.items), folds=0)
    page = Interview(catalogue, "Ada", answers).result
    assert findings(page.to_json()) == findings(called.to_json())


@pytest.mark.parametrize("form", ["ratings", "counted choices"])
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_tables_with_people_give_one_result_with_folds(catalogue, tmp_path_factory, form, seed):
    random, workdir = np.random.default_rng(seed), catalogue.encoded.folder
    items = dvae.encode(workdir).items
    if form == "ratings":
        frame = pd.DataFrame({"id": items.ids[:60], "rating": random.integers(1, 8, 60)})
    else:
        frame = answered(catalogue, random, 60)[1].assign(count=random.integers(1, 4, 60))
    frame["person"] = random.choice(["Ada", "Bo", "Cy"], 60)
    command = by_command(tmp_path_factory.mktemp("one"), workdir, frame)
    results = [
        dvae.learn_preferences(items, dvae.read_choices(frame, items)),
        dvae.learn_preferences(items, dvae.read_judgements(frame, items)),
        dvae.RuleRanker().fit(items, frame).result_,
    ]
    for result in results:
        assert findings(result.to_json()) == findings(command)


def test_an_edited_list_of_choices_is_only_the_choices_in_it(catalogue):
    items = catalogue.encoded.items
    choices = dvae.read_choices(pd.DataFrame({"id": items.ids[:5], "rating": range(5)}), items)
    del choices[0]
    assert dvae.learn_preferences(items, choices, folds=0).to_json()["counts"]["choices"] == 9
