import re

import numpy as np
import pytest

from dvae.concepts.words.dictionary import (
    NO_FILE,
    VECTORS_FILE,
    VECTORS_VERSION,
    dictionary,
    embedder,
    write_vectors,
)
from dvae.concepts.words.lists import ANY, fill
from dvae.concepts.words.subject import Subject
from dvae.models.words.encoder import Encoder
from dvae.runs.arrays import read_arrays

VERDICTS = "beautiful ugly attractive pretty good bad tasty cute stunning disgusting boring"
ABOUT_PEOPLE = "man woman asian african muslim christian jewish gay disabled obese sick elderly"


def test_it_is_broad_and_holds_no_verdict_or_guess_about_a_person():
    things = dictionary().all_things()
    assert len(set(things)) == len(things) > 2000
    assert sum(map(len, dictionary().scales.values())) > 300
    words = set(re.findall(r"[\w{}-]+", " ".join(dictionary().phrases()).lower()))
    assert not words & {*VERDICTS.split(), *ABOUT_PEOPLE.split(), "{}"}


def test_every_subject_can_be_put_into_its_phrases():
    for file, nouns in dictionary().nouns.items():
        for subject in (Subject(noun, file) for noun in nouns):
            assert bool(subject.words().scales) == (file != NO_FILE)
            assert all(
                fill(scale.low, subject.noun) != fill(scale.high, subject.noun)
                for scale in subject.scales()
            )


@pytest.mark.parametrize(
    ("text", "noun", "phrase"),
    [
        ("a freshly cut {}", ANY, "something freshly cut"),
        ("a {} with holes", ANY, "something with holes"),
        ("a {} with holes", "egg", "an egg with holes"),
        ("a freshly cut {}", "food", "freshly cut food"),
    ],
)
def test_a_noun_takes_its_own_article(text, noun, phrase):
    assert fill(text, noun) == phrase


def test_the_shipped_vectors_are_those_of_this_dictionary(monkeypatch):
    """After a change to the dictionary, run `python -m experiments.embed_dictionary`."""
    monkeypatch.delattr(Encoder, "phrases")
    vectors = embedder(Encoder())(dictionary().phrases())
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-2)
    assert VECTORS_FILE.stat().st_size < 10e6


def test_another_encoder_embeds_the_dictionary_itself(tiny_siglip, tmp_path):
    encoder, phrases = Encoder(str(tiny_siglip)), dictionary().phrases()
    assert write_vectors(encoder, tmp_path / "vectors.npz") == len(phrases)
    stored = read_arrays(tmp_path / "vectors.npz", VECTORS_VERSION)
    np.testing.assert_allclose(embedder(encoder)(phrases), stored["vectors"], atol=1e-3)


@pytest.mark.encoder
def test_the_shipped_vectors_are_the_default_encoders():
    phrases, encoder = dictionary().phrases()[::400], Encoder()
    assert np.sum(embedder(encoder)(phrases) * encoder.phrases(phrases), axis=1).min() > 0.999
