import os

import pytest

from dvae.elicit import answers
from dvae.elicit.answers import Answer, AnswerLog, Item, Question, file_stem
from dvae.errors import DvaeError


def said(key):
    return Answer(key, Question(Item("a\n.png"), Item(f"é{key}"), "random"), "right", "tie")


@pytest.fixture
def log(tmp_path):
    log = AnswerLog(tmp_path / "answers" / "ada.jsonl", "Ada")
    log.add(said("1"))
    log.add(said("2"))
    return log


def test_answers_and_undoings_are_read_back_and_repeats_kept_once(log):
    for _ in range(2):
        log.add(said("3"))
        log.undo("2")
    log.add(said("2"))  # A late copy must not bring an undone answer back.
    again = AnswerLog.read(log.path)
    assert (again.person, again.answers) == ("Ada", (said("1"), said("3")))


def test_a_kill_at_any_byte_keeps_every_whole_answer_and_the_file_usable(log, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    whole = log.path.read_bytes()
    for cut in range(len(whole) + 1):
        log.path.write_bytes(whole[:cut])
        kept = (said("1"), said("2"))[: max(0, whole[: cut + 1].count(b"\n") - 1)]
        (AnswerLog.read(log.path) or AnswerLog(log.path, "Ada")).add(said("new"))
        assert AnswerLog.read(log.path).answers == (*kept, said("new")), cut


def test_an_answer_that_did_not_reach_the_disk_is_not_acknowledged(log, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(DvaeError, match=r"No space left.*not saved"):
            log.add(said("3"))
    assert len(log.answers) == 2
    log.add(said("3"))
    assert [answer.key for answer in AnswerLog.read(log.path).answers] == ["1", "2", "3"]


def test_lines_of_another_writer_are_never_overwritten(log):
    AnswerLog.read(log.path).add(said("3"))
    with pytest.raises(DvaeError, match="another program"):
        log.add(said("4"))
    assert AnswerLog.read(log.path).answers[-1].key == "3"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"choice": "right"', '"choice": "up"', "line 2"), ('n": 1', 'n": 2', "newer dvae")],
)
def test_damage_is_named_and_left_alone(log, old, new, message):
    log.path.write_text(text := log.path.read_text().replace(old, new, 1))
    with pytest.raises(DvaeError, match=message):
        AnswerLog.read(log.path)
    assert log.path.read_text() == text


def test_answers_past_the_limit_are_refused(log, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ANSWERS", 2)
    with pytest.raises(DvaeError, match="limit"):
        log.add(said("3"))


def test_every_name_gets_a_plain_file_name_of_its_own():
    stems = [file_stem(name) for name in ("Ada", "ada", "../ada", "李", "王", "CON", ".")]
    assert len(set(stems)) == len(stems)
    assert all(stem.isascii() and stem.replace("-", "").isalnum() for stem in stems)
