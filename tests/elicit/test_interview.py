import io

import numpy as np
from PIL import Image

from dvae.answers.records import Answer, Item, Question
from dvae.api.train import train
from dvae.concepts.encode import encode
from dvae.concepts.names import Naming
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from dvae.elicit.interview import Interview
from dvae.elicit.views import concepts_view, state_view

RULE = ["prefer more of unnamed feature 2", "prefer less of unnamed feature 4"]


def test_a_few_answers_give_the_rule_and_a_slip_is_listed(desk, converse, taste, catalogue):
    interview = converse(desk, 23)
    assert interview.rules.phrases() == RULE
    assert (interview.rules.form, interview.rules.guesses[0]) == ("priorities", False)
    assert interview.unexplained() == []
    assert (
        interview.ranks() == interview.rules.ranks(catalogue.encoded.items)[catalogue.sample]
    ).all()
    slipped = converse(desk, 1, choose=lambda q: "left" if taste(q) != "left" else "right")
    assert slipped.rules.phrases() == RULE
    assert [answer.key for answer, _ in slipped.unexplained()] == ["23"]

    view, table = state_view(desk, ""), catalogue.encoded.items.columns

    def cells(items, concept):
        return {str(item.get("value", table[concept][int(item["id"])])) for item in items}

    assert (cells(view["best"]["items"], "c02"), cells(view["best"]["items"], "c04")) == (
        {"1"},
        {"0"},
    )
    assert [cells(view["rules"][1][side], "c04") for side in ("liked", "disliked")] == [
        {"0"},
        {"1"},
    ]


def test_each_answer_is_predicted_before_it_is_learnt_from(desk, converse, catalogue):
    coin = np.random.default_rng(0)
    interview = converse(desk, 24, choose=lambda _: str(coin.choice(["left", "right"])))
    answers, credit = interview.answers, []
    for k in range(3, 24, 4):
        before = Interview(catalogue, "", answers[:k]).rules
        ranks = before.ranks(catalogue.encoded.items)
        winner, loser = (ranks[int(item.id)] for item in answers[k].ordered)
        credit.append((np.sign(loser - winner) + 1) / 2)
    assert interview.credits("random") == credit
    assert interview.accuracy().interval[0] < 0.5  # A coin is not to be predicted.
    desk.answer("", answers[3]._replace(key="from another tab"))
    assert desk.interview("").credits("random") == credit


def test_generated_pairs_differ_in_one_concept_that_the_encoder_sees(desk, converse, catalogue):
    question = converse(desk, 13).question
    assert question.kind == "generated"
    left, right = catalogue.classes_of(question[:2])
    assert np.flatnonzero(left != right).tolist() == catalogue.places([question.left.concept])
    read = catalogue.encoded.trained.encode(np.stack([catalogue.pixels(i) for i in question[:2]]))
    latent = catalogue.concepts[question.left.concept].latent
    assert read.classes[:, latent].tolist() == [question.left.value, question.right.value]


def test_generated_pairs_can_be_left_out(catalogue, run, converse):
    assert converse(Desk(catalogue, run, generate=False), 13).question.kind == "chosen"


def test_a_hidden_concept_leaves_the_rule_and_comes_back(desk, converse, catalogue, run):
    converse(desk, 20)
    desk.rename("c02", lambda _: Naming("", ("", ""), hidden=True))
    for served in (desk, Desk(catalogue, run)):
        assert "c02" not in str(served.interview("").rules)
    desk.rename("c02", lambda _: Naming("", ("", "")))
    assert desk.interview("").rules.phrases() == RULE


def test_answers_about_other_concepts_or_images_are_kept_but_not_used(desk, converse, catalogue):
    answers = converse(desk, 2).answers
    old = Question(Item("1", "c02", 0, "older"), Item("1", "c02", 1, "older"), "generated")
    gone = Question(Item("1"), Item("deleted.png"), "random")
    given = [*answers, Answer("a", old, "left"), Answer("b", gone, "left")]
    assert Interview(catalogue, "", given).answers == answers


def test_a_small_folder_is_shown_large_and_runs_out_of_pairs(tmp_path, converse):
    photos = tmp_path / "photos"
    photos.mkdir()
    for k in range(4):
        pixels = np.random.default_rng(k).integers(256, size=(4, 5, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((500, 400)).save(photos / f"<{k}> & é.png")
    train(tmp_path / "run", model="pca", data=photos, image_size=32, latents=2, categories=3)
    catalogue = Catalogue(encode(tmp_path / "run"))
    (photos / catalogue.ids[0]).unlink()
    files = (io.BytesIO(catalogue.picture(catalogue.real(row), True)[0]) for row in (0, 1))
    assert [Image.open(file).size for file in files] == [(32, 32), (500, 400)]

    desk = Desk(catalogue, tmp_path / "run")
    answers = converse(desk, 6, choose=lambda _: "left").answers
    assert len({frozenset(answer.ordered) for answer in answers}) == 6
    assert state_view(desk, "")["question"] is None
    assert len(concepts_view(desk)[0]["pictures"]) == 3
