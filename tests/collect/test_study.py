import contextlib
import csv
import io
import json
import urllib.error
import urllib.request
from collections import Counter
from urllib.parse import urlsplit

import numpy as np
import pytest

import dvae
from dvae.answers.store import Store, store_path
from dvae.answers.study import Design
from dvae.api.from_study import study_answers
from dvae.collect import participants
from dvae.collect.owner import summaries
from dvae.collect.server import collecting
from dvae.collect.study import Study

MARKUP = '<script>alert("x")</script>'
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(address, token="", body=None, **headers):
    """The status and the text of a reply."""
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    headers |= {"X-Participant": token, "Content-Type": "application/json"}
    try:
        with _OPENER.open(urllib.request.Request(address, data, headers)) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def answer(link, token, number, said="left"):
    return ask(f"{link}answer", token, {"number": number, "answer": said, "milliseconds": 900})


def simulate(run, design, choosers):
    """Each chooser maps the ids that are shown to an answer."""
    items = dvae.encode(run).items
    with contextlib.closing(Store(run)) as store:
        study = Study(store, design, items.ids)
        for person, choose in enumerate(choosers):
            place = study.join(str(person), {})
            while place.showing:
                number = len(place.participant.trials)
                place = study.answer(str(person), number, choose(place.showing.images), 900)
        return study.participants(), items


def by_utility(utilities):
    return lambda ids: "left" if utilities[ids[0]] > utilities[ids[1]] else "right"


def test_nothing_is_given_without_the_secret_and_no_owners_route_with_it(run, token):
    with collecting(run) as (link, owner):
        own, key = token(), urlsplit(owner).path
        root, secret = link.removesuffix(urlsplit(link).path), urlsplit(link).path
        assert urlsplit(link).hostname == urlsplit(owner).hostname == "127.0.0.1"
        ask(f"{link}join", own, {})
        pages = ("", "state", "participant.js", "answers.csv", "participants.csv", "results")
        for path in (start + page for start in ("/", "/wrong/", key) for page in pages):
            assert ask(root + path, own)[0] == 404, path
        for page in (*pages[3:], "static/participant.js", "../answers/answers.sqlite", "api/state"):
            assert ask(link + page, own)[0] == 404, page
        for path in ("/", secret, f"{secret}answers.csv"):
            assert ask(owner.removesuffix(key) + path)[0] == 404
        assert ask(owner, Host="study.example")[0] == 403
        assert ask(owner)[0] == 200


def test_a_participant_neither_reads_nor_changes_anothers_answers(run, token):
    with collecting(run, length=2) as (link, _):
        first, second = token(), token()
        ask(f"{link}join", first, {"PROLIFIC_PID": "abc"})
        answer(link, first, 0)
        before = ask(f"{link}state", first)
        assert set(json.loads(before[1])) == {"stage", "number", "images"}
        assert json.loads(answer(link, second, 1)[1]) == {"stage": "new"}
        same_id = {"PROLIFIC_PID": "abc", "person": "p1", "id": 1}
        assert json.loads(ask(f"{link}join", second, same_id)[1])["number"] == 0
        answer(link, second, 1, "right")
        ask(f"{link}withdraw", second, same_id)
        assert ask(f"{link}state", first) == before
    assert study_answers(run).table["choice"] == ["left"]


def test_a_restart_keeps_the_link_and_the_pair_and_an_answer_sent_twice_counts_once(run, token):
    own = token()
    with collecting(run, length=3, completion_code="C0DE") as (link, _):
        ask(f"{link}join", own, {})
        showing = answer(link, own, 0)
    with collecting(run) as (again, _):
        assert urlsplit(again).path == urlsplit(link).path
        assert answer(again, own, 0, "right") == showing
        answer(again, own, 1)
        assert json.loads(answer(again, own, 2)[1])["code"] == "C0DE"
    assert study_answers(run).table["choice"] == ["left"] * 3
    refused = pytest.raises(dvae.DvaeError, match="another --workdir")
    with refused, collecting(run, question="Which is larger?"):
        pass


def test_withdrawing_leaves_no_trace_on_disk(run, token):
    def stored():
        return b"".join(path.read_bytes() for path in store_path(run).parent.iterdir())

    with collecting(run) as (link, _):
        ask(f"{link}join", own := token(), {"workerId": "A1SECRETWORKER"})
        answer(link, own, 0)
        assert b"A1SECRETWORKER" in stored()
        assert own.encode() not in stored()
        ask(f"{link}withdraw", own, {})
        assert b"A1SECRETWORKER" not in stored()
        assert b'"left"' not in stored()
        assert json.loads(answer(link, own, 0)[1]) == {"stage": "withdrawn"}


def test_the_question_the_consent_and_the_ids_stay_text(run, token, tmp_path):
    (tmp_path / "consent.txt").write_text(f"{MARKUP} {{{{ 7 * 7 }}}}")
    with collecting(run, question=MARKUP, consent=str(tmp_path / "consent.txt")) as (link, owner):
        assert ask(f"{link}join", token(), {})[0] == 400
        ids = {"PROLIFIC_PID": MARKUP, "STUDY_ID": "=1+1", "hitId": "'); DROP TABLE people; --"}
        ask(f"{link}join", token(), ids | {"consents": True})
        for page in (ask(link)[1], ask(owner)[1]):
            assert "<script>alert" not in page
            assert page.count("&lt;script&gt;alert") > 1
        assert "{{ 7 * 7 }}" in ask(link)[1]
        (row,) = csv.DictReader(io.StringIO(ask(f"{owner}participants.csv")[1]))
    assert (row["PROLIFIC_PID"], row["STUDY_ID"]) == (MARKUP, "'=1+1")
    assert row["hitId"].endswith("DROP TABLE people; --")


def test_limits_are_kept(run, token, monkeypatch):
    monkeypatch.setattr(participants, "OWN_RATE", (0, 12))
    with collecting(run, ask="ratings", length=1, participants=1) as (link, _):
        assert ask(f"{link}join", own := token(), {"workerId": "x" * 201})[0] == 400
        assert ask(f"{link}join", own, {"workerId": "x" * 5000})[0] == 413
        assert ask(f"{link}join", own, b"[" * 4000)[0] == 400
        assert ask(f"{link}join", own, {})[0] == 200
        assert ask(f"{link}join", token(), {})[0] == ask(f"{link}state", token())[0] == 403
        assert {answer(link, own, 0, bad)[0] for bad in (0, 8, "left", True, 2.0, [1])} == {400}
        assert [answer(link, own, number, 7)[0] for number in range(7)] == [200] * 6 + [429]
    assert study_answers(run).table["rating"] == [7]


def test_images_are_shown_evenly_on_random_sides_with_a_few_repeats(run):
    everyone, items = simulate(run, Design(length=28), [lambda ids: "left"] * 20)
    first = [trial.images for own in everyone for trial in own.trials if trial.repeats is None]
    counts = Counter(item for pair in first for item in pair)
    assert set(counts) == set(items.ids)
    assert max(counts.values()) - min(counts.values()) <= 2
    assert 0.35 < np.mean([left < right for left, right in first]) < 0.65
    for own in everyone:
        again = [trial for trial in own.trials if trial.repeats is not None]
        assert [t.images[::-1] for t in again] == [own.trials[t.repeats].images for t in again]
        assert len(again) == 4


def test_careless_people_are_pointed_out_and_kept(run):
    seen, random = dvae.encode(run), np.random.default_rng(0)
    careful = by_utility(dict(zip(seen.items.ids, seen.code.values[:, 0], strict=True)))
    chance = [lambda ids: str(random.choice(["left", "right"]))] * 8
    choosers = [careful] * 8 + [lambda ids: "left"] + chance
    design = Design(length=70)
    doubts = [own.doubts for own in summaries(design, *simulate(run, design, choosers))]
    assert doubts[:9] == [""] * 8 + ["keeps to one side"]
    assert sum(map(bool, doubts[9:])) >= 3


@pytest.mark.slow
def test_a_study_with_two_kinds_of_taste_gives_a_report_of_both(run, chairs):
    with collecting(run, question="Which would you order?"):
        pass
    seen = dvae.encode(run)
    kinds = [dict(zip(seen.items.ids, seen.code.values[:, k], strict=True)) for k in (0, 1)]
    simulate(run, Design(), [by_utility(kinds[person % 2]) for person in range(24)])
    with collecting(run) as (_, owner):
        status, page = ask(f"{owner}results")
        (run / "export.csv").write_text(ask(f"{owner}answers.csv")[1])
    assert status == 200, page
    assert "They fall into 2 kinds of taste" in page
    assert "People were asked “Which would you order?”" in page
    assert not (run / "rules.json").exists()
    with pytest.raises(dvae.DvaeError, match="Repeat --where"):
        dvae.explain(workdir=run, where=["person!=p1,p2"])
    dvae.explain(workdir=run)
    segments = json.loads((run / "rules.json").read_text())["segments"]
    planted = [{f"p{number}" for number in range(first, 25, 2)} for first in (1, 2)]
    for members, concept in zip(planted, ("c00", "c01"), strict=True):
        (own,) = (own for own in segments if len(members & set(own["members"])) >= 11)
        assert concept in own["result"]["rules"][0]
    assert len(dvae.read_judgements(run / "export.csv", seen.items)) == 24 * 40


def test_the_consent_is_fixed_once_anyone_has_joined(run, token, tmp_path):
    with collecting(run) as (link, _):
        ask(f"{link}join", token(), {})
    (consent := tmp_path / "consent.txt").write_text("Other terms.")
    with (
        pytest.raises(dvae.DvaeError, match="cannot change"),
        collecting(run, consent=str(consent)),
    ):
        pass
