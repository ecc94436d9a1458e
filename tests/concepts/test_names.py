import shutil
from dataclasses import replace

import pytest

from dvae.api.name import name_concept
from dvae.api.train import train
from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.encode import encode
from dvae.concepts.names import Naming, latest, namings, rename
from dvae.concepts.stored import make_current, read_concepts
from dvae.errors import DvaeError
from dvae.learning.calls import learn_preferences
from dvae.present.write import write_report
from dvae.tables.choices import Choice

CONCEPTS = Concepts(
    1, "weights", "information", 0.1, tuple(Concept(f"c0{k}", k, 0.5, (0.5, 0.5)) for k in (0, 1))
)


def names(folder, concepts):
    return namings(latest(read_concepts(folder), concepts))


def test_a_name_means_its_own_concept_before_a_scale_that_ends_in_it():
    ends, shares = ("a dark picture", "a bright picture"), (0.25,) * 4
    measure = Concept("c00", -1, 0.5, shares, "brightness", origin="measure", phrases=ends)
    phrase = Concept("c01", -1, 0.5, shares, "a bright picture", origin="words", phrases=ends)
    both = replace(CONCEPTS, concepts=(measure, phrase))
    assert both.find("a bright picture") is phrase
    assert both.find("brightness") is both.find("c00") is measure
    assert both.find("") is None
    assert replace(CONCEPTS, concepts=(measure,)).find("a bright picture") is measure


def test_names_stay_with_the_concepts_that_they_were_given_to(tmp_path):
    later = replace(CONCEPTS, weights="trained on")
    rename(tmp_path, CONCEPTS, "c00", lambda _: Naming(" back\nheight ", ("low", ""), hidden=True))
    assert names(tmp_path, later)["c00"] == Naming("c00", ("0", "1"))
    rename(tmp_path, later, "c00", lambda _: Naming("hue", ("", "")))
    assert names(tmp_path, CONCEPTS)["c00"] == Naming("back height", ("low", "1"), True)


@pytest.mark.parametrize(
    ("naming", "message"),
    [
        (Naming("back", ("", "")), "Another concept"),
        (Naming("c00", ("", "")), "Another concept"),
        (Naming("ID", ("", "")), "column of ids"),
        (Naming("legs", ("1", "")), "one name"),
        (Naming("legs", ("one",)), "2 values"),
        (Naming("a\0", ("", "")), "cannot be shown"),
        (Naming("legs", ("", ""), hidden=True), "at least one"),
    ],
)
def test_names_that_would_make_a_rule_unclear_are_refused(tmp_path, naming, message):
    before = rename(tmp_path, CONCEPTS, "c00", lambda _: Naming("back", ("", ""), hidden=True))
    with pytest.raises(DvaeError, match=message):
        rename(tmp_path, CONCEPTS, "c01", lambda _: naming)
    assert read_concepts(tmp_path)[-1] == before


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    options = {"model": "pca", "data": "chairs:count=64", "image_size": 32, "latents": 3}
    return train(tmp_path_factory.mktemp("named") / "run", **options).workdir


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def test_names_reach_new_rules_and_old_rules_keep_their_meaning(run, tmp_path):
    def learnt(encoded):
        options = {"fingerprint": encoded.fingerprint, "max_conditions": 1}
        return learn_preferences(encoded.items, choices, **options)

    first = encode(run)
    cells = dict(zip(first.items.ids, first.items.columns["c00"], strict=True))
    sides = ([item for item, cell in cells.items() if cell == value] for value in "10")
    choices = [Choice(*pair) for pair in zip(*sides, strict=False)]
    name_concept(run, "c00", name="back", values=["low", "tall"])
    named = encode(run)
    rules = learnt(named).rules
    assert "back is" in rules.english()[0]
    page = write_report(tmp_path / "report.html", rules, encoded=named).read_text()
    assert '<a href="#c00">See back</a>' in page

    # The worst case: its values change places, and then its name goes to another concept.
    name_concept(run, "back", values=["tall", "low"])
    name_concept(run, "back", name="", hidden=True)
    name_concept(run, "c01", name="back", values=["low", "tall"])
    assert "c00" not in encode(run).items.columns
    for old in (rules, learnt(first).rules):
        ranks = old.ranks(encode(run, fingerprint=old.fingerprint).items)
        assert [rank == 1 for rank in ranks] == [cell == "1" for cell in cells.values()]
    assert encode(run).items.columns["back"] != named.items.columns["back"]


def test_the_command_lists_and_names(run, command):
    flags = ("--concept=c01", "--name=leg style", "--values=four,star", "--hide")
    command("name", f"--workdir={run}", *flags)
    listed = command("name", f"--workdir={run}").stdout
    assert "c01 leg style: four (" in listed
    assert listed.count("hidden") == 1
    with pytest.raises(DvaeError, match="no concept 'c9'"):
        name_concept(run, "c9", name="x")


def test_either_end_of_a_scale_is_renamed_and_keeps_its_meaning(run):
    phrases = ("deep colours", "pastel colours")
    scale = Concept("c09", -1, 1, (0.1,) * 10, phrases[1], origin="words", fit=0.4, phrases=phrases)
    make_current(run, lambda known: replace(known[-1], concepts=(scale,)))

    def ends(concept, name):
        (new,) = name_concept(run, concept, name=name).concepts
        assert new.fit == 0.4
        return new.wording.low, new.wording.high

    assert ends("deep colours", "rich colours") == ("rich colours", "pastel colours")
    assert ends("pastel colours", "pale colours") == ("rich colours", "pale colours")
    assert ends("c09", "dark | light") == ("dark", "light")
    with pytest.raises(DvaeError, match="low end"):
        name_concept(run, "light", name="dark")
