import pytest

from dvae.elicit.crowd import advisers
from dvae.elicit.desk import Desk
from dvae.elicit.export import everyones_choices
from dvae.elicit.views import results_view
from dvae.errors import DvaeError
from dvae.tables.read_judgements import read_judgements
from tests.elicit.conftest import answer_counts


def test_a_new_name_keeps_the_answers_and_what_was_left_out(desk, converse, catalogue, run):
    converse(desk, 3, "Bea")
    converse(desk, 1, "Cy")
    desk.leave_out("Bea", "c02")
    for name, message in ((" ", "empty"), ("cy", "Cy is already")):
        with pytest.raises(DvaeError, match=message):
            desk.roster.rename("Bea", name)
    assert desk.roster.rename("Bea", " Bea  Ö ") == "Bea Ö"
    converse(desk, 1, "Bea Ö")
    converse(desk, 2, "Bea")
    again = Desk(catalogue, run)
    assert answer_counts(again) == {"Bea": 2, "Bea Ö": 4, "Cy": 1}
    assert [again.left_out(person) for person in answer_counts(again)] == [[], ["c02"], []]


def test_a_removed_person_can_be_put_back(desk, converse, catalogue, run):
    converse(desk, 3, "Bea")
    desk.roster.remove("Bea")
    assert answer_counts(desk) == answer_counts(Desk(catalogue, run)) == {}
    desk.roster.restore(desk.roster.people(removed=True)[0].id)
    assert answer_counts(Desk(catalogue, run)) == {"Bea": 3}


def test_a_prior_never_holds_ones_own_answers():
    answers = {str(number): ["an answer"] * 25 for number in range(40)}
    advice = [advisers(person, answers) for person in answers]
    assert all(
        person not in own and len(own) > 20 for person, own in zip(answers, advice, strict=True)
    )
    assert len({tuple(own) for own in advice}) == 5


def test_results_and_the_file_of_everybodys_choices(desk, converse, catalogue, taste, tmp_path):
    assert results_view(desk) == {"crowd": None, "people": [], "people_count": 0}
    opposite = {"left": "right", "right": "left", "tie": "tie"}
    converse(desk, 12, "Ada")
    assert desk.interview("Bo").prior is None
    converse(desk, 12, "Bo")
    converse(desk, 24, "=Cy", choose=lambda question: opposite[taste(question)])
    first = {own["person"]: own["rules"][0]["phrase"] for own in results_view(desk)["people"]}
    assert first["=Cy"] == "prefer less of unnamed feature 2"
    assert first["Ada"] == "prefer more of unnamed feature 2"
    (tmp_path / "all.csv").write_bytes(everyones_choices(desk.real_answers()))
    read = read_judgements(tmp_path / "all.csv", catalogue.encoded.items).pairs()
    assert (len(read), {choice.group for choice in read}) == (46, {"Ada", "Bo", "=Cy"})


def test_a_vae_says_that_it_cannot_take_a_phrase(desk):
    with pytest.raises(DvaeError, match="cannot look for new words"):
        desk.add_phrase("a dog")
