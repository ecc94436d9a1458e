"""A column is judged by what it holds: it stops the reader if it could change the result."""

import random
import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.tables.items import ItemTable
from dvae.tables.read_judgements import read_judgements
from tests.tables.studies import ITEMS, advised, rated, said

TWO_QUESTIONS = "p1,m1,beauty,6 / p1,g1,beauty,3 / p1,m1,age,20 / p1,g1,age,60"
GENEROUS = "m1,3,a / m2,4,a / g1,6,b / g2,7,b"


def followed(read, text, **roles):
    with pytest.raises(DvaeError) as refusal:
        read(text, **roles)
    return read(text, **roles | advised(refusal.value))


@pytest.mark.parametrize("name", ["attribute", "question", "zorp"])
def test_two_questions_are_not_pooled(read, name):
    found = followed(read, f"person,image,{name},rating / {TWO_QUESTIONS}")
    assert rated(found) == "p1:m1=6 p1:g1=3"


@pytest.mark.parametrize(
    "text",
    [
        "person,winner,loser,category / p1,m1,g1,beauty / p1,g1,m1,age",
        "winner,loser,category / m1,g1,beauty / g1,m1,age / g2,m2,age / g2,m1,age",
    ],
)
def test_two_questions_about_pairs_are_not_pooled(read, text):
    assert said(followed(read, text)) == "m1>g1"


def test_questions_are_noticed_where_nobody_answers_two_of_them_for_one_item():
    ids, random = [f"i{k}" for k in range(20)], np.random.default_rng(0)
    asked = random.choice(["safe", "old"], (15, 20))
    rows = [
        (f"p{p}", item, asked[p, k], 2 + 3 * (k % 2 == (asked[p, k] == "old")) + random.integers(2))
        for p in range(15)
        for k, item in enumerate(ids)
    ]
    table, items = pd.DataFrame(rows, columns=["person", "id", "x", "rating"]), ItemTable(ids, {})
    with pytest.raises(DvaeError, match="--where=x="):
        read_judgements(table, items)
    assert len(read_judgements(table.assign(x=random.permutation(table.x)), items)) == 300


@pytest.mark.parametrize("name", ["Times chosen", "Anzahl", "x"])
def test_a_count_stops_whatever_it_is_called(read, name):
    text = f"winner,loser,{name} / m1,g1,30 / g1,m1,2 / m2,g2,30 / g2,m2,2"
    assert said(followed(read, text)) == "m1>g1*30 g1>m1*2 m2>g2*30 g2>m2*2"


@pytest.mark.parametrize("picks", [("m1", "m2"), ("2", "1"), ("right", "left")])
@pytest.mark.parametrize("name", ["picked", "zorp"])
def test_a_pick_stops_whatever_it_is_called(read, name, picks):
    text = f"rank1,rank2,{name} / g1,m1,{picks[0]} / m2,g2,{picks[1]}"
    assert said(followed(read, text)) == "m1>g1 m2>g2"


@pytest.mark.parametrize("header", ["id,rating,rank", "id,likes,position"])
def test_a_listing_order_is_not_learnt(read, header):
    found = followed(read, f"{header} / g1,2,1 / g2,1,2 / m1,6,3 / m2,7,4")
    assert rated(found) == "g1=2 g2=1 m1=6 m2=7"


def test_ranks_beside_the_scores_that_made_them_are_read(read):
    assert said(read("id,score,rank / m1,9,1 / g1,2,2")) == "m1>g1"


@pytest.mark.parametrize("name", ["group", "subject"])
def test_a_category_is_no_trial_and_no_person(read, name):
    rows = "m1,6,cat / m2,7,cat / g1,2,car / g2,1,car"
    with pytest.raises(DvaeError, match=f"--person={name}.*--trial={name}.*--unused={name}"):
        read(f"id,rating,{name} / {rows}")
    again = read(f"id,rating,{name} / {rows} / {rows}")
    people = read(f"id,rating,{name},user / " + rows.replace(" /", ",u /") + ",u")
    for found in (read(f"id,rating,{name} / {rows}", unused=name), again, people):
        assert not found.scopes.any()
    assert read(f"id,rating,{name} / m1,6,a / g1,2,a / m1,3,b / g1,1,b").scopes.any()


@pytest.mark.parametrize("name", ["PROLIFIC_PID", "ResponseId", "pid", "reviewer", "subject_nr"])
@pytest.mark.parametrize("rows", [GENEROUS, "m1,3,1 / g1,1,1 / m1,7,2 / g1,6,2"])
def test_people_are_not_ignored(read, name, rows):
    assert followed(read, f"id,rating,{name} / {rows}").people.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["prompt_id", "zorp"])
def test_ranks_that_start_again_are_compared_within_their_list(read, name):
    text = f"image,{name},rank / m1,7,1 / g1,7,2 / g2,9,2 / m2,9,1"
    assert said(followed(read, text)) == "m1>g1 m2>g2"
    assert said(read(text.replace(name, "group"))) == "m1>g1 m2>g2"


def test_clicks_get_advice_that_leads_to_a_rate():
    table = pd.DataFrame(
        {"image": ITEMS.ids, "impressions": [100, 100, 9000, 9000], "clicks": [20, 30, 90, 180]}
    )
    for roles in ({}, {"rating": "clicks"}):
        with pytest.raises(DvaeError, match="--hits=clicks --out_of=impressions") as refusal:
            read_judgements(table, ITEMS, **roles)
        found = read_judgements(table, ITEMS, **advised(refusal.value))
        assert found.weights.tolist() == [100, 100, 9000, 9000]
        assert rated(found) == "m1=0.2 m2=0.3 g1=0.01 g2=0.02"


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser,comment_count,result_count,votes / m1,g1,0,0,3 / m2,g2,0,0,3",
        "winner,loser,rt,trial_index / m1,g1,310,4 / m2,g2,280,9",
        "winner,loser,x / m1,g1,0.31 / m2,g2,0.28",
        "winner,loser,x / m1,g1,2024-05-01 10:00 / m2,g2,2024-05-01 10:01",
        "winner,loser,left,right / m1,g1,g1,m1 / m2,g2,m2,g2",
        "left,right,choice,x / g1,m1,right,m1 / m2,g2,left,m2",
    ],
)
def test_harmless_columns(read, text):
    assert said(read(text)) == "m1>g1 m2>g2"


def test_the_attributes_of_each_side_are_harmless(read):
    text = "left,right,choice,x,y / m1,g1,left,5,9 / g1,m1,right,9,5 / m2,g1,left,7,9"
    assert said(read(text)) == "m1>g1 m1>g1 m2>g1"


def test_a_column_to_compare_by_is_not_called_ignored(read):
    found = read("person,id,rating,arm / a,m1,5,x / a,g1,1,x / b,m1,2,y / b,g1,4,y")
    reading = found.reading.with_role("compare", "ARM")
    assert (found.reading.ignored, reading.ignored, reading.used["compare"]) == (
        ["arm"],
        [],
        ["arm"],
    )


IDS = [f"img{k}.png" for k in range(12)]


def study(form, draw):
    """A table, and the flags that give each of its columns its role."""
    people = [f"p{k}" for k in range(draw.randint(2, 5))]
    pairs = [(who, *draw.sample(IDS, 2)) for who in people for _ in range(draw.randint(5, 9))]
    table = pd.DataFrame(pairs, columns=["person", "winner", "loser"])
    flags = {"person": "person", "winner": "winner", "loser": "loser"}
    if form == "counts":
        table["count"] = [draw.choice([1, 2, 30]) for _ in pairs]
        flags["weight"] = "count"
    elif form == "ties":
        table["tie"] = [k % 3 == 0 for k in range(len(pairs))]
        flags["tie"] = "tie"
    elif form in ("sides", "best and worst"):
        table.columns = ["person", "item1", "item2"]
        flags = {"person": "person", "options": ["item1", "item2"], "answer": "best"}
        if form == "best and worst":
            table["item3"] = [draw.choice(sorted(set(IDS) - set(row))) for row in pairs]
            flags |= {"options": ["item1", "item2", "item3"], "worst": "worst"}
        orders = [draw.sample(row, len(row)) for row in table[flags["options"]].to_numpy().tolist()]
        table["best"] = [order[0] for order in orders]
        table = table.assign(worst=[order[-1] for order in orders]) if "worst" in flags else table
    elif form == "ratings":
        rows = [(who, item, draw.randint(1, 7)) for who in people for item in draw.sample(IDS, 8)]
        table = pd.DataFrame(rows, columns=["person", "image", "rating"])
        flags = {"person": "person", "item_column": "image", "rating": "rating"}
    elif form in ("ranks", "alternatives"):
        rows = [
            (who, f"t{trial}", item, place + 1 if form == "ranks" else int(not place))
            for who in people
            for trial in range(3)
            for place, item in enumerate(draw.sample(IDS, 3))
        ]
        outcome = "rank" if form == "ranks" else "chosen"
        table = pd.DataFrame(rows, columns=["person", "trial", "item", outcome])
        flags = {"person": "person", "trial": "trial", "item_column": "item", outcome: outcome}
    return table, flags


def with_harmless_columns(table, draw, word):
    count = len(table)
    harmless = [
        [draw.choice([0, 7, "yes", "tie"])] * count,
        range(1, count + 1),
        [draw.random() for _ in range(count)],
        [f"2024-05-01 10:{k // 60:02}:{k % 60:02}" for k in range(count)],
        [f"{draw.getrandbits(64):x}-{k}" for k in range(count)],
        table.person.map({who: draw.choice(["Lyon", "Oslo"]) for who in table.person}),
        table.person.map({who: draw.randint(18, 80) for who in table.person}),
    ]
    table = table.assign(**{word(): cells for cells in draw.sample(harmless, draw.randint(1, 7))})
    return table[draw.sample(list(table), len(table.columns))]


def content(found):
    arrays = (found.shown, found.outcomes, found.weights, found.people, found.scopes)
    return type(found.target), [array.tolist() for array in arrays]


@settings(max_examples=150)
@given(
    st.sampled_from(
        ["winners", "counts", "ties", "sides", "best and worst", "ratings", "ranks", "alternatives"]
    ),
    st.integers(0, 2**32),
)
def test_other_names_and_harmless_columns_give_the_same_result_or_a_refusal(form, seed):
    draw, items = random.Random(seed), ItemTable(tuple(IDS), {})

    def word():
        return "".join(draw.choices(string.ascii_lowercase, k=9))

    table, flags = study(form, draw)
    expected = content(read_judgements(table, items))
    fuller = with_harmless_columns(table, draw, word)
    assert content(read_judgements(fuller, items, **flags)) == expected

    some = {role: names for role, names in flags.items() if draw.random() < 0.7}
    named = {name for names in some.values() for name in np.atleast_1d(names)}
    renamed = fuller.rename(columns={name: word() for name in fuller if name not in named})
    try:
        found = read_judgements(renamed, items, **some)
    except DvaeError:
        assert some != flags
    else:
        assert content(found) == expected
