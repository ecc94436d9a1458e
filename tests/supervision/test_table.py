import zipfile

import pytest

from dvae.errors import DvaeError
from dvae.supervision.constraint_table import read_constraint_table

IDS = [f"shoes/{i}.jpg" for i in range(5)]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "told.csv").write_bytes(text.encode(encoding))
        return read_constraint_table(tmp_path / "told.csv", IDS, 4)

    return read


@pytest.mark.parametrize(
    ("text", "form", "rows", "amounts"),
    [
        ("a,b,same,factor\n0,1,Yes,hue\n2,3,-1,hue", "equality", [[0, 1], [2, 3]], [1, 0]),
        ("Factor;B;A;Distance\nhue;0;1;0,5\nhue;2;3;2", "distance", [[1, 0], [3, 2]], [0.5, 2]),
        ("anchor,farther,nearer,factor\n0.jpg,1.jpg,2.jpg,hue", "inequality", [[0, 2, 1]], [0]),
        ("a,b,c,d,factor,note\n0,1,2,3,hue,fine", "analogy", [[0, 1, 2, 3]], [0]),
        ("before,after,change,factor\n0,1,-30,hue\n1,2,,hue", "change", [[0, 1], [1, 2]], [-30, 0]),
    ],
)
def test_the_header_says_the_form(read, text, form, rows, amounts):
    told = read(text)
    assert (told.form, told.names, told.views) == (form, ("hue",), 1)
    assert (told.rows.tolist(), told.amounts.tolist()) == (rows, amounts)
    assert told == read("A survey\r\n\r\n" + text.replace("\n", "\r\n") + "\r\n", "utf-16")


def test_bare_triplets_keep_their_first_row_even_in_a_zip(read, tmp_path):
    told = read("0,1,2\n4,3,2\n")
    assert (told.rows.tolist(), told.names, told.views) == ([[0, 1, 2], [4, 3, 2]], (), 4)
    with zipfile.ZipFile(tmp_path / "told.zip", "w") as archive:
        archive.write(tmp_path / "told.csv", "told.csv")
        archive.writestr("__MACOSX/._told.csv", "litter")
    assert read_constraint_table(tmp_path / "told.zip", IDS, 4) == told


def test_amounts_lose_their_units_factor_by_factor(read):
    told = read("a,b,distance,factor\n0,1,1,age\n0,2,7,age\n0,1,1000,mass\n0,2,7000,mass")
    assert told.unit_amounts().tolist() == pytest.approx([0.2, 1.4, 0.2, 1.4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("winner,loser\n0,1", "cannot tell the form"),
        ("a,b,c\n0,1,2\n0,1,9", "row 3, column 'c': '9' is not an id"),
        ("a,b,c,answer\n0,1,2,c", "'answer', which may say which image was chosen"),
        ("a,b,same\n0,1,yes", "Add a column `factor`"),
        ("a,b,same,factor\n0,1,maybe,hue", "row 2, column 'same': 'maybe' is not yes or no"),
        ("a,b,same,factor\n0,1,yes,hue", "both equal and unequal"),
        ("before,after,change,factor\n0,1,0,hue", "not a number other than 0"),
        ("a,b,distance\n0,1,-1", "not a number of 0 or more"),
        ("a,b,distance\n0,1,1\n0,2,", "row 3.*not a number"),
        ("a,b,c,factor\n0,1,2,hue\n0,1,3,", "row 3.*other rows name their factor"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(DvaeError, match=message):
        read(text)


def test_the_human_triplets_are_read_whole(shared_data):
    path = shared_data("zappos_triplets") / "deconflicted_triplets.csv.zip"
    told = read_constraint_table(path, [f"images/{i}.jpg" for i in range(85)], 6)
    assert told.rows.shape == (283_770, 3)
