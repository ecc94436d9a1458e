"""A made-up world, in which each phrase has a direction and only some of them vary."""

import zlib

import numpy as np
import pytest

from dvae.concepts.concept import Concepts
from dvae.concepts.matching import concordance
from dvae.concepts.words.discovery import uncovered, with_words
from dvae.concepts.words.grounding import CAPTION, Grounding, choose_vocabulary
from dvae.concepts.words.lists import parse_words, read_words, shipped_words, subjects
from dvae.errors import DvaeError
from dvae.models import measures
from dvae.models.code import only_features

SIZE, COUNT = 768, 600
WORDS = ["tidy | cluttered", "dry | wet", "[pet]", "a dog; a cat; a hat; a cow"]


def embed(phrases):
    phrases = [p.removeprefix(CAPTION[:-3]).removesuffix(".") for p in phrases]
    vectors = np.array(
        [np.random.default_rng(zlib.crc32(p.encode())).normal(size=SIZE) for p in phrases]
    )
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def world():
    random = np.random.default_rng(0)
    truth = {"clutter": random.uniform(-1, 1, COUNT), "dog": random.random(COUNT) < 0.1}
    truth["unlisted"] = random.choice([-1, 1], COUNT)
    tidy, cluttered, dog, cat, other, room = embed(
        ["tidy", "cluttered", "a dog", "a cat", "?", "a kitchen"]
    )
    vectors = (
        np.outer(truth["clutter"], cluttered - tidy) / 3 + np.outer(truth["unlisted"], other) / 3
    )
    vectors += (
        np.where(truth["dog"][:, None], dog, cat) / 2 + room + random.normal(0, 0.01, (COUNT, SIZE))
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    code = only_features(np.hstack([vectors, np.zeros((COUNT, measures.WIDTH))]))
    return Grounding(code, embed), truth


def test_only_phrases_that_are_true_of_the_images_become_concepts(world):
    grounding, truth = world
    found = {c.name: c for c in grounding.concepts(parse_words(WORDS, "", "room"))}
    assert found.keys() - {"a cat"} == {"cluttered", "a dog"}
    assert (found["cluttered"].kind, found["a dog"].kind) == ("levels", "presence")
    assert (
        np.corrcoef(found["cluttered"].read(grounding.code).classes, truth["clutter"])[0, 1] > 0.95
    )
    assert np.mean(found["a dog"].read(grounding.code).classes == truth["dog"]) > 0.99
    assert found["a dog"].wording.phrases == {"no": "no dog", "yes": "a dog"}
    assert all(c.origin == "words" and c.fit > 0.9 for c in found.values())


def test_what_no_word_covers_is_found_and_stays_unnamed(world):
    grounding, truth = world
    words = parse_words(WORDS, "", "room")
    rest = uncovered(grounding, grounding.concepts(words), words)
    assert len(rest) == 1
    area = concordance(truth["unlisted"] > 0, rest[0].read(grounding.code).scores)
    assert (rest[0].name, abs(area - 0.5) > 0.45) == ("", True)


def test_the_subject_comes_from_the_images(world):
    subject, words = choose_vocabulary(world[0].vectors, embed)
    assert subject == "room"
    assert {"a cluttered room", "a modern room"} <= set(words.phrases())


def test_a_users_words_are_added_or_replace_and_a_poor_fit_is_told(world, caplog):
    grounding, empty = world[0], Concepts(0, "", "information", 0, ())
    first = empty.with_concepts(grounding.concepts(parse_words(WORDS, "", "room")))
    own = parse_words(["bare | cluttered", "a spaceship"], "", "room")
    more = with_words(first, grounding, own)
    assert [c.id for c in more.concepts[:-1]] == [c.id for c in first.concepts]
    assert more.concepts[0].phrases == ("bare", "cluttered")
    assert "'a spaceship' may not be true" in caplog.text
    assert with_words(more, grounding, own) == more
    only = with_words(first, grounding, parse_words(["[only]", "dry | wet"], "", "room"))
    assert [concept.name for concept in only.shown] == ["wet"]


def test_the_shipped_vocabulary_reads_and_gives_no_verdict():
    nouns = {"general": "item", "scenes": "scene"} | {s.name: s.noun for s in subjects()}
    words = {
        w
        for name, noun in nouns.items()
        for p in shipped_words(name, noun).phrases()
        for w in p.split()
    }
    assert len(words) > 500
    assert not words & {"beautiful", "ugly", "attractive", "pretty", "good", "bad", "tasty", "{}"}
    assert "modern food" in shipped_words("general", "food").phrases()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_words_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "w.txt").write_bytes("# Mine\r\n\r\n  a café \r\nplain|ornate\r\n".encode(encoding))
    assert read_words(tmp_path / "w.txt").scales == [("", "a café"), ("plain", "ornate")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb | c | d", "line 2: A scale has two"),
        ("x" * 99, "line 1: A name has"),
        ("# only", "has 0"),
    ],
)
def test_a_bad_file_of_words_names_the_line(tmp_path, text, message):
    (tmp_path / "w.txt").write_text(text)
    with pytest.raises(DvaeError, match=message):
        read_words(tmp_path / "w.txt")
