import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.read import read_items
from dvae.tables.read_judgements import read_choices

ITEMS = ItemTable(("x.png", "y.png", "z.png", "1", "2"), {})


def pairs(choices):
    return sorted((c.winner[0], c.loser[0]) for c in choices)


@pytest.mark.parametrize(
    "content",
    [
        "winner,loser\nx,y\nx,z\ny,z\n",
        "Loser;Winner;Notes\ny;x;\nz;x;\nz;y;hm\n",
        "winner,loser,weight\nx,y,1\nx,z,\ny,z,1.0\nz,x,0\nx,x,1\n",
        "left,right,choice\nx,y,left\nz,x,Right\ny,z,L\nx,y,\n",
        "left,right,choice\nx,y,x\nz,x,x.png\ny,z,y\n",
        "left,right,choice\nx,y,1\nz,x,2\ny,z,1\n",
        "model_a,model_b,winner\nx,y,model_a\nz,x,model_b\ny,z,model_a\n",
        "id;rating\nz;1\nx;10\ny;2,5\n1;\n",
        "user,item,score\nann,x,2\nann,y,1\nbob,x,9\nbob,z,8\ncy,y,5\ncy,z,4\n",
        "id,rank\nz,3\nx,1\ny,2\n",
        "2nd,1st,3rd\ny,x,z\n",
        "ranking\nx > y > z\n",
    ],
)
def test_every_form_gives_the_same_pairs(saved, content):
    choices = read_choices(saved(content), ITEMS)
    assert pairs(choices) == [("x", "y"), ("x", "z"), ("y", "z")]
    assert {(c.weight, c.tie) for c in choices} == {(1, False)}


def test_ties_weights_groups_and_rows(saved):
    path = saved("Survey\nwho,left,right,choice,weight\nann,x,y,tie,2\n\nbob,x,y,right,3\n")
    assert read_choices(path, ITEMS, by="WHO") == [
        Choice("x.png", "y.png", 2, True, "ann", 3),
        Choice("y.png", "x.png", 3, False, "bob", 5),
    ]


@pytest.mark.parametrize(
    ("where", "rows"),
    [(["n=1"], [2, 3]), (["n = 1", "k!=A"], [3]), (["n=1", "n=2"], [2, 3, 4]), (["K=a"], [2, 4])],
)
def test_where(saved, where, rows):
    path = saved("winner,loser,n,k\nx,y,1,a\nx,y,1.0,b\nx,y,2,a\nnothing,y,3,c\n")
    assert [choice.row for choice in read_choices(path, ITEMS, where=where)] == rows


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("left,right\nx,y\n", {}, "cannot tell which item was preferred"),
        ("first,second\nx,y\n", {}, "cannot tell which item was preferred"),
        ("left,right,choice\nx,y,0\nx,z,1\n", {}, "row 2.*either side"),
        ("left,right,choice\n2,1,1\n1,2,2\n", {}, "row 2.*a side or the item"),
        ("left,right,choice\nx,y,x\nx,y,z\n", {}, "row 3.*neither a side"),
        ("winner,loser\nx,y\nx,yy.png\n", {}, "row 3, column 'loser'.*nearest is 'y.png'"),
        ("winner,loser,weight\nx,y,0.5\n", {}, "not a whole number"),
        ("winner,loser,weight\nx,y,4294967297\n", {}, "not a whole number"),
        ("id,rating\nx,1\ny,2\nx,3\n", {}, "another value in row 2"),
        ("id,rating\nx,1\ny,1\n", {}, "no row puts one item above another"),
        ("1st,2nd\nx,x\n", {}, "ranked twice"),
        ("winner,loser,n\nx,y,1\n", {"where": ["n=2"]}, "Its values are '1'"),
        ("winner,loser,n\nx,y,1\n", {"where": ["n>=2"]}, "not a test"),
        ("winner,loser,user\nx,y,1\n", {"by": "usr"}, "Did you mean 'user'"),
    ],
)
def test_refusals(saved, content, options, message):
    with pytest.raises(DvaeError, match=message):
        read_choices(saved(content), ITEMS, **options)


def test_too_many_pairs_are_refused_before_they_are_made(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHOICES", 2)
    with pytest.raises(DvaeError, match="make 3 pairs"):
        read_choices(saved("id,rank\nx,1\ny,2\nz,3\n"), ITEMS)


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=8).filter(lambda r: len(set(r)) > 1))
def test_ratings_give_exactly_the_pairs_that_they_order(tmp_path_factory, ratings):
    path = tmp_path_factory.getbasetemp() / "ratings.csv"
    path.write_text("id,rating\n" + "".join(f"{i},{r}\n" for i, r in enumerate(ratings)))
    items = ItemTable(tuple(map(str, range(len(ratings)))), {})
    every = itertools.permutations(range(len(ratings)), 2)
    expected = [(str(i), str(j)) for i, j in every if ratings[i] > ratings[j]]
    assert pairs(read_choices(path, items)) == expected


@pytest.mark.parametrize(
    "content",
    [
        "# DATA TYPE: toi\n"
        + "".join(f"# ALTERNATIVE NAME\xa0{n}: {name}\n" for n, name in enumerate("xyz", 1))
        + "5: 3,{1, 2}\n2: 1,2\n1: {1,2}\n",
        "3\n1,x \n2,y \n3,z \n8,8,3\n5,3,{1,2}\n2,1,2\n1,{1,2}\n",
    ],
)
def test_preflib_counts_are_weights_and_unranked_is_not_last(saved, content):
    found = read_choices(saved(content, "votes.toi"), ITEMS)
    assert [c[:3] for c in found] == [
        ("z.png", "x.png", 5),
        ("z.png", "y.png", 5),
        ("x.png", "y.png", 2),
    ]


def test_real_preflib_files(shared_data):
    def weighted(name):
        path = shared_data("preflib") / name
        return sorted(choice[:3] for choice in read_choices(path, read_items(path)))

    assert sum(weight for *_, weight in weighted("00012-00000001.soc")) == 30 * 11 * 10 // 2
    assert sum(weight for *_, weight in weighted("00035-00000002.soc")) == 42 * 15 * 14 // 2
    assert weighted("00032-00000004.toi") == weighted("old_format/00032-00000004.toi")
    assert set(weighted("00002-00000001.soi")) != set(weighted("00002-00000001.toc"))
    assert len({winner for winner, *_ in weighted("00006-00000001.toc")}) == 30


def test_real_car_preferences(shared_data):
    folder = shared_data("car_preference")
    cars = read_items(folder / "items1.csv", id_column="Item ID")
    flags = {"winner": "Item1 ID", "loser": "Item2 ID", "where": ["Is Control=0"], "by": "User ID"}
    choices = read_choices(folder / "prefs1.csv", cars, **flags)
    assert set(cars.columns["Engin Capacity"]) == {"2.5", "3.5", "4.5", "5.5", "6.2"}
    assert (len(choices), len({choice.group for choice in choices})) == (2675, 60)
