from dataclasses import replace

import pytest

from dvae.concepts.names import Naming, read_names, rename
from dvae.concepts.stored import Concept, Concepts
from dvae.errors import DvaeError

CONCEPTS = Concepts(
    1, "weights", "information", 0.1, tuple(Concept(f"c0{k}", k, 0.5, (0.5, 0.5)) for k in (0, 1))
)


def test_names_stay_with_the_concepts_that_they_were_given_to(tmp_path):
    later = replace(CONCEPTS, weights="trained on")
    rename(tmp_path, CONCEPTS, "c00", Naming(" back\nheight ", ("low", ""), hidden=True))
    assert read_names(tmp_path, later)["c00"] == Naming("c00", ("0", "1"))
    rename(tmp_path, later, "c00", Naming("hue", ("", "")))
    assert read_names(tmp_path, CONCEPTS)["c00"] == Naming("back height", ("low", "1"), True)


@pytest.mark.parametrize(
    ("naming", "message"),
    [
        (Naming("back", ("", "")), "Another concept"),
        (Naming("c00", ("", "")), "Another concept"),
        (Naming("legs", ("1", "")), "one name"),
        (Naming("a\0", ("", "")), "cannot be shown"),
        (Naming("legs", ("", ""), hidden=True), "at least one"),
    ],
)
def test_names_that_would_make_a_rule_unclear_are_refused(tmp_path, naming, message):
    before = rename(tmp_path, CONCEPTS, "c00", Naming("back", ("", ""), hidden=True))
    with pytest.raises(DvaeError, match=message):
        rename(tmp_path, CONCEPTS, "c01", naming)
    assert read_names(tmp_path, CONCEPTS) == before


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "names.json").write_text('{"format_version": 1, "concepts": []}')
    with pytest.raises(DvaeError, match=r"names\.json"):
        read_names(tmp_path, CONCEPTS)
