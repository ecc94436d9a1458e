"""A made-up world, in which each phrase has a direction and only some of them vary."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from dvae.concepts.concept import Concepts
from dvae.concepts.matching import concordance
from dvae.concepts.words.choice import named_concepts
from dvae.concepts.words.descriptions import described
from dvae.concepts.words.dictionary import CAPTION
from dvae.concepts.words.discovery import uncovered, with_words, word_concepts
from dvae.concepts.words.grounding import LEAST_FIT, Grounding
from dvae.concepts.words.lists import parse_words, read_words
from dvae.concepts.words.read_back import ReadBack
from dvae.concepts.words.subject import MIXED, Subject, find_subject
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


def test_a_users_phrases_follow_what_is_true_of_the_images(world):
    grounding, truth = world
    found = {c.name: c for c in grounding.concepts(parse_words(WORDS, "", "room"))}
    assert found.pop("wet").fit < LEAST_FIT
    assert found.keys() - {"a cat"} == {"cluttered", "a dog"}
    assert (found["cluttered"].kind, found["a dog"].kind) == ("levels", "presence")
    assert (
        np.corrcoef(found["cluttered"].read(grounding.code).classes, truth["clutter"])[0, 1] > 0.95
    )
    assert np.mean(found["a dog"].read(grounding.code).classes == truth["dog"]) > 0.99
    assert found["a dog"].wording.phrases == {"no": "no dog", "yes": "a dog"}
    assert all(c.origin == "words" and c.fit > 0.9 for c in found.values())


def made_up(subject, parts):
    """Images that show their `subject`, and each phrase of `parts` to its own degree."""
    vectors = embed([subject]) + np.random.default_rng(1).normal(0, 0.01, (COUNT, SIZE))
    vectors += np.transpose(list(parts.values())) @ embed(list(parts))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return only_features(np.hstack([vectors, np.zeros((COUNT, measures.WIDTH))]))


def ends(degree, *scales):
    """The parts that move images from the low phrase of each scale to its high one."""
    pairs = [scale.split(" | ") for scale in scales]
    return {
        end: (1 + way * degree) / 4
        for pair in pairs
        for way, end in zip((-1, 1), pair, strict=True)
    }


def names(code, subject=MIXED, embed=embed):
    grounding = Grounding(code, embed)
    return {c.name: c for c in named_concepts(grounding, ReadBack(grounding), subject)}


DEGREE = np.random.default_rng(2).uniform(-1, 1, COUNT)


def test_the_dictionary_names_what_varies_in_the_subjects_own_words():
    scales = "a matt shell | a glossy shell", "something matt | something glossy"
    code = made_up("a shell", ends(DEGREE, *scales))
    subject, concepts = word_concepts(code, embed)
    assert [concept.name for concept in concepts] == ["a glossy shell"]
    (glossy,) = concepts
    assert (subject, glossy.phrases) == ("shell", ("a matt shell", "a glossy shell"))
    assert np.corrcoef(glossy.read(code).scores, DEGREE)[0, 1] > 0.95


def test_a_stand_in_loses_to_what_the_images_really_show():
    def leaning(phrases):
        """Here a wide view sounds a little like a lake, and a close-up like a puppy."""
        like = {"a wide view": "a lake", "a close-up": "a puppy"}
        vectors = embed(phrases) + 0.5 * embed([like.get(phrase, phrase) for phrase in phrases])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    code = made_up("?", ends(DEGREE, "a puppy | a lake"))
    (unchecked,) = Grounding(code, leaning).concepts(
        parse_words(["a close-up | a wide view"], "", "x")
    )
    assert unchecked.fit > 0.9
    assert "a wide view" not in names(code, embed=leaning)
    assert "a wide view" in names(
        made_up("?", ends(DEGREE, "a close-up | a wide view")), embed=leaning
    )


def test_the_broad_word_stays_and_its_narrow_twin_goes():
    narrow = "something smooth | something crusty"
    assert list(names(made_up("?", ends(DEGREE, narrow)))) == ["something crusty"]
    both = ends(DEGREE, narrow, "something smooth | something rough")
    assert list(names(made_up("?", both))) == ["something rough"]
    shown = 0.5 * (DEGREE > 0.6)
    things = names(made_up("?", {"a poodle": shown, "a dog": shown, "a lake": 0.5 - shown}))
    assert "a dog" in things
    assert "a poodle" not in things


def test_a_broad_word_that_is_true_of_most_images_stands_on_its_opposite():
    def rough(usual):
        parts = {"something smooth": (1 - DEGREE) / 3, "something rough": usual + DEGREE / 15}
        return names(made_up("?", parts)).get("something rough")

    assert rough(0.33).phrases == ("something smooth", "something rough")
    assert rough(-0.1) is None


def test_a_feature_that_no_name_fits_is_described_by_its_ends():
    parts = {"coal": (1 + DEGREE) / 6, "granite": (1 - DEGREE) / 6}
    code = made_up("a rock", parts | {"charcoal": parts["coal"], "?": DEGREE / 4})
    grounding = Grounding(code, embed)
    (feature,) = uncovered(grounding, [])
    concept = described(feature, grounding, ReadBack(grounding), Subject("rock", "none"))
    assert concept.origin == "description"
    assert not uncovered(grounding, [concept])
    high, low = concept.phrases[:: 1 if concept.read(code).scores @ DEGREE < 0 else -1]
    assert set(high.replace(",", "").split()[3:6]) == {"coal", "and", "charcoal"}
    assert high.endswith("less like granite")
    assert low.startswith("something more like granite")
    assert abs(concordance(DEGREE > 0, concept.read(code).scores) - 0.5) > 0.45


def test_nothing_but_what_is_plainly_seen_is_said_of_people():
    scales = "a clean face | a dirty face", "something clean | something dirty"
    code = made_up("a face", ends(DEGREE, *scales, "a pig | a black face"))
    assert "a dirty face" in names(code, Subject("face", "none"))
    subject, concepts = word_concepts(code, embed)
    said = {
        word for c in concepts for word in " ".join([c.name, *c.phrases]).replace(",", "").split()
    }
    assert subject == "face"
    assert said
    assert not said & {"dirty", "pig"}
    assert "a black face" not in {c.name for c in concepts}


def test_the_subject_comes_from_the_images():
    def subject(*phrases):
        return find_subject(embed(phrases), embed)

    assert subject("a shoe", "a shoe", "a bag") == ("shoe", "clothes")
    assert subject("a shoe", "a hat", "a bag") == ("fashion item", "clothes")
    assert subject("a shoe", "a dog", "a coin") == MIXED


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


def test_a_word_that_only_sounds_like_what_varies_is_not_specific_to_it():
    def zoological(phrases):
        """Here one word in five sounds like an animal, and "spotted" is among them."""
        alike = [zlib.crc32(p.encode()) % 5 == 0 or "spotted" in p for p in phrases]
        vectors = embed(phrases) + np.outer(alike, embed(["of animals"]))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def specificity(*shown):
        grounding = Grounding(made_up("?", dict.fromkeys(shown, DEGREE / 20)), zoological)
        direction = np.diff(zoological(["something bare", "something spotted"]), axis=0)[0]
        assert np.corrcoef(grounding.centred @ direction, DEGREE)[0, 1] > 0.75
        return ReadBack(grounding).specificity(direction, DEGREE)

    assert specificity("of animals") < 0.3
    assert specificity("of animals", "something spotted") > 0.8


def test_a_low_end_belongs_to_one_scale():
    other = np.random.default_rng(3).uniform(-1, 1, COUNT)
    parts = {"something patterned": DEGREE / 4, "something striped": other / 4}
    found = names(made_up("?", parts | {"something plain": -(DEGREE + other) / 5}))
    assert found["something patterned"].phrases[0] == "something plain"
    assert found["something striped"].phrases[0] == ""


def test_a_true_word_of_an_unusual_topic_waits_in_reserve():
    other = np.random.default_rng(3).uniform(-1, 1, COUNT)
    parts = ends(DEGREE, "something dry | something wet") | ends(other, "daytime | night")
    found = names(made_up("?", parts))
    assert {name: c.origin for name, c in found.items()} == {
        "night": "words",
        "something wet": "suggested",
    }


def test_a_description_says_when_its_words_tell_little():
    def wording(said, unsaid):
        parts = {"coal": said * DEGREE, "granite": -said * DEGREE, "?": unsaid * DEGREE}
        grounding = Grounding(made_up("a rock", parts), embed)
        subject = Subject("rock", "none")
        concept = described(grounding.axes[:, -1], grounding, ReadBack(grounding), subject)
        return replace(concept, id="c00").wording

    assert wording(0.2, 0).standing == "a description, not checked by people"
    assert wording(0, 0.05).standing == "a loose description, not checked by people"
