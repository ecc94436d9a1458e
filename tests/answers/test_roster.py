import json
import sqlite3

import pytest

from dvae.answers import roster as module
from dvae.answers.records import Answer, Item, Question, file_stem
from dvae.answers.roster import Gone, Roster
from dvae.answers.store import store_path
from dvae.errors import DvaeError


def said(key):
    return Answer(key, Question(Item("a\n.png"), Item(f"é{key}"), "random"), "right", "tie")


def keys(run, removed=False):
    people = Roster(run).people(removed=removed)
    return {person.name: [answer.key for answer in person.answers] for person in people}


def old_file(path, person, *records):
    """As 0.1 and 0.2 wrote it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [{"format_version": 1, "person": person}, *records]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture
def roster(tmp_path):
    roster = Roster(tmp_path)
    for key in "12":
        roster.add("Ada", said(key))
    return roster


def test_answers_and_undoings_are_read_back_and_repeats_kept_once(roster, tmp_path):
    for _ in range(2):
        roster.add("Ada", said("3"))
        roster.undo("Ada", "2")
    roster.add("Ada", said("2"))  # A late copy must not bring an undone answer back.
    assert Roster(tmp_path).find("Ada").answers == (said("1"), said("3"))


def test_an_answer_that_did_not_reach_the_disk_is_not_acknowledged(roster, tmp_path):
    roster._store.rows("PRAGMA query_only = ON")
    with pytest.raises(DvaeError, match="not saved"):
        roster.add("Ada", said("3"))
    assert len(roster.find("Ada").answers) == 2
    roster._store.rows("PRAGMA query_only = OFF")
    roster.add("Ada", said("3"))
    assert keys(tmp_path) == {"Ada": ["1", "2", "3"]}


def test_a_name_only_labels_a_person(roster, tmp_path):
    ada = roster.find("Ada").id
    roster.rename(ada, "Bea")
    roster.add(ada, said("3"))
    roster.remove(ada)
    with pytest.raises(Gone):
        roster.add(ada, said("4"))
    roster.add("Bea", said("5"))
    roster.restore(ada)
    assert keys(tmp_path) == {"Bea": ["5"], "Bea (2)": ["1", "2", "3"]}


def test_a_newer_or_damaged_store_is_named_and_left_alone(roster, tmp_path):
    roster._store.close()
    connection = sqlite3.connect(path := store_path(tmp_path))
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(DvaeError, match="Upgrade dvae"):
        Roster(tmp_path)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(DvaeError, match="cannot use it"):
        Roster(tmp_path)
    assert path.read_bytes() == b"not a database" * 100


def test_answers_past_the_limit_are_refused(roster, monkeypatch):
    monkeypatch.setattr(module, "MAX_ANSWERS", 2)
    with pytest.raises(DvaeError, match="limit"):
        roster.add("Ada", said("3"))


def test_the_files_of_earlier_releases_are_imported_whole_and_once(tmp_path):
    folder = tmp_path / "answers"
    records = [said(key).to_json() for key in "123"]
    ada = old_file(folder / "ada.jsonl", "Ada", *records, {"undo": "2"})
    with ada.open("a") as file:
        file.write('{"key": "cut short by a ki')
    bo = old_file(folder / "removed" / "bo.jsonl", "Bo", records[0])
    left_out = {"format_version": 1, "people": {"Ada": ["c02 of 1234"]}}
    (folder / "left_out.json").write_text(json.dumps(left_out))
    before = ada.read_bytes()

    roster = Roster(tmp_path)
    assert roster.find("Ada")[2:4] == ((said("1"), said("3")), ("c02 of 1234",))
    assert keys(tmp_path, removed=True) == {"Bo": ["1"]}
    roster.rename("Ada", "Cy")
    roster.undo("Cy", "1")
    bo.rename(folder / bo.name)
    assert keys(tmp_path) == {"Bo": ["1"], "Cy": ["3"]}
    assert ada.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"choice": "right"', '"choice": "up"', "line 2"), ('n": 1', 'n": 2', "newer dvae")],
)
def test_a_damaged_old_file_is_named_and_nothing_is_imported(tmp_path, old, new, message):
    old_file(tmp_path / "answers" / "ada.jsonl", "Ada", said("1").to_json())
    path = old_file(tmp_path / "answers" / "bo.jsonl", "Bo", said("1").to_json())
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(DvaeError, match=message):
        Roster(tmp_path)
    assert not store_path(tmp_path).exists()


def test_every_name_gets_a_plain_file_name_of_its_own():
    stems = [file_stem(name) for name in ("Ada", "ada", "../ada", "李", "王", "CON", ".")]
    assert len(set(stems)) == len(stems)
    assert all(stem.isascii() and stem.replace("-", "").isalnum() for stem in stems)
