"""The layouts in which researchers record choices. A slash separates rows."""

import itertools
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.tables.items import ItemTable
from dvae.tables.read import read_items
from dvae.tables.read_judgements import read_choices, read_judgements
from tests.tables.studies import ITEMS, advised, said

FJ = {"left_code": "f", "right_code": "j"}


@pytest.mark.parametrize(
    ("text", "roles", "expected"),
    [
        ("winner,loser,Freq / m1,g1,30 / g1,m1,2", {}, "m1>g1*30 g1>m1*2"),
        ("winner,loser,Draw / g1,m1,TRUE / m1,g1,FALSE", {}, "g1=m1 m1>g1"),
        ("winner,loser,draw / g1,m1,7 / m1,g1,9", {}, "g1>m1 m1>g1"),
        ("winner,loser,pair_num,rt / g1,m1,7,310 / m1,g1,9,280", {}, "g1>m1 m1>g1"),
        ("winner,loser,left,right / g1,m1,m1,g1 / m1,g1,m1,g1", {}, "g1>m1 m1>g1"),
        ("winner,loser,n / g1,m1,7 / m1,g1,9", {"unused": "n"}, "g1>m1 m1>g1"),
        ("left,right,response / m1,g1,a / g1,m2,l", {"left_code": "a"}, "m1>g1 m2>g1"),
        ("left,right,choice,tie / m1,g1,left,1 / g1,m2,right,0", {}, "m1=g1 m2>g1"),
        ("left,right,choice / m1,g1,None / g1,m2,right", {}, "m2>g1"),
        ("choice1,choice2,choice3,selected / g1,g2,m1,m1", {}, "m1>g1 m1>g2"),
        ("item1,item2,item3,choice / g1,m1,g2,2 / g1,m2,,2", {}, "m1>g1 m1>g2 m2>g1"),
        (
            "trial,position,item,chosen / 1,1,g1,0 / 1,2,m1,1 / 2,1,g2,0 / 2,2,m2,1",
            {},
            "m1>g1 m2>g2",
        ),
        (
            "condition_A,condition_B,is_A_selected / m1,g1,1 / g1,m2,0",
            {
                "left": "condition_A",
                "right": "condition_B",
                "answer": "is_A_selected",
                "left_code": 1,
            },
            "m1>g1 m2>g1",
        ),
        (
            "model_a,model_b,winner_model_a,winner_model_b,winner_tie / "
            "m1,g1,1,0,0 / g1,m2,0,1,0 / g1,g2,0,0,1",
            {},
            "m1>g1 m2>g1 g1=g2",
        ),
        (
            "p1,p2,win1,win2 / m1,g1,3,1",
            {"options": ["p1", "p2"], "won": ["win1", "win2"]},
            "m1>g1*3 g1>m1",
        ),
        (
            "Item1,Item2,Item3,Item4,BestItem,WorstItem / g1,m1,m2,g2,m1,g2",
            {},
            "m1>g1 m1>m2 m1>g2 g1>g2 m2>g2",
        ),
    ],
)
def test_layouts(read, text, roles, expected):
    assert said(read(text, **roles)) == expected


@pytest.mark.parametrize(
    ("text", "roles", "expected"),
    [
        ("winner,loser,votes / m1,g1,30 / g1,m1,2", {}, "m1>g1*30 g1>m1*2"),
        ("winner,loser,Is Draw / g1,m1,yes / m1,g1,no", {}, "g1=m1 m1>g1"),
        ("winner,loser,result / g1,m1,draw / m1,g1,win", {}, "g1=m1 m1>g1"),
        ("choice1,choice2,choice3,took / g1,g2,m1,m1", {}, "m1>g1 m1>g2"),
        ("trial,position,item,y / 1,1,g1,0 / 1,2,m1,1", {}, "m1>g1"),
        ("p,q,took / m1,g1,m1 / g1,m2,m2", {"winner": "p", "loser": "q"}, "m1>g1 m2>g1"),
    ],
)
def test_a_column_that_could_change_the_meaning_stops_with_advice_that_works(
    read, text, roles, expected
):
    with pytest.raises(DvaeError, match="--unused") as refusal:
        read(text, **roles)
    assert said(read(text, **advised(refusal.value))) == expected


@pytest.mark.parametrize(
    ("text", "roles", "message"),
    [
        ("left,right,response / m1,g1,a / g1,m2,l", {}, "would both mean 'left'.*--left_code"),
        ("p,q,is_A_selected / m1,g1,1 / g1,m2,0", {}, "--left, --right and --answer"),
        ("p,q,is_A_selected / m1,g1,1 / g1,m2,0", {"winner": "p", "loser": "q"}, "--answer=is_A"),
        ("left,right,choice / m1,g1,f / m1,g1,k", FJ, "row 3.*'k'"),
        ("left,right,choice / m1,g1,f", {"left_code": "f", "right_code": "F"}, "two meanings"),
        ("trial,item,chosen / 1,m1,1 / 1,g1,0 / 1,m2,1", {}, "row 4.*second chosen row.*--trial"),
        ("item1,item2,item3,best,worst / m1,m2,g1,m1,m1", {}, "both best and worst"),
        ("winner,loser / m1,g1", {"left_code": "f"}, "--left_code has no meaning"),
        ("trial,position,item,chosen / 1,1,g1,0 / 1,2,m1,0", {}, "no row puts one item"),
        ("winner,loser / m1,", {}, "the id is empty"),
        ("winner,loser / m1,g1", {"winer": "x"}, "no option 'winer'"),
        ("winner,loser,person / m1,g1,a", {"items": None}, "--items"),
    ],
)
def test_refusals(read, text, roles, message):
    with pytest.raises(DvaeError, match=message):
        read(text, **roles)


def test_it_says_how_the_file_was_read(read):
    found = read(
        "subject,left,right,choice,rt,site / a,m1,g1,left,3,x / a,m1,g1,None,9,x / "
        "b,g1,m2,right,4,y / b,g1,g2,tie,5,y / b,m2,g2,left,5,z"
    )
    assert found.reading.lines()[0].endswith(
        "as two sides and an answer. Columns: 'subject' as person; 'left' as left; 'right' as "
        "right; 'choice' as answer. Ignored: 'rt', 'site'."
    )
    assert found.reading.lines()[1] == (
        "Counted: wins for 'left' 2, wins for 'right' 1, ties 1, no answer 1, people 2."
    )
    assert found.reading.counts["no answer"] == 1
    assert [choice.group for choice in found.pairs()] == list("abbb")
    assert found.column("site", "--by") == list("xyyz")
    assert found.people.tolist() == [0, 1, 1, 1]


def test_a_conjoint_file_holds_its_own_attributes(read):
    found = read(
        "person,task,alt,choice,fee,speed / 1,1,1,0,9,fast / 1,1,2,1,5,slow / "
        "2,1,1,1,3,slow / 2,1,2,0,9,slow / 2,2,1,0,3,fast / 2,2,2,0,5,slow",
        None,
    )
    assert list(found.items.columns) == ["fee", "speed"]
    fee = dict(zip(found.items.ids, found.items.columns["fee"], strict=True))
    assert [(fee[c.winner], fee[c.loser], c.group) for c in found.pairs()] == [
        ("5", "9", "1"),
        ("3", "9", "2"),
    ]
    assert found.reading.counts["no answer"] == 1


@pytest.mark.parametrize(
    "text", ["id,hue,rating\na,red,5\nb,blue,1\n", "hue,rating\nred,5\nblue,1\n"]
)
def test_the_answer_is_never_an_attribute(saved, text):
    path = saved(text)
    frame = pd.read_csv(path)
    for table, items in itertools.product((path, frame), (False, True)):
        found = read_judgements(table, read_items(table) if items else None)
        assert dict(found.items.columns) == {"hue": ("red", "blue")}
        assert [
            (found.items.ids[i], r) for i, r in zip(found.shown[0], found.outcomes, strict=True)
        ] == list(zip(found.items.ids, (5, 1), strict=True))


def test_ratings_stay_ratings_and_ranks_are_marked(read):
    found = read(
        "user,trial,pic,liking / a,1,m1,7 / a,2,g1,2 / b,1,g1,3 / b,2,g1,4",
        rating="liking",
        item_column="pic",
    )
    assert (found.target.nouns.judgements, found.ranked) == ("ratings", False)
    assert [found.items.ids[row] for row in found.shown[0, 1:3]] == ["g1", "g1"]
    assert (found.outcomes[1:3].tolist(), found.scopes[1:3].tolist()) == ([2, 3], [0, 1])
    assert read("id,rank / m1,1 / g1,2").ranked
    series = pd.Series({"m1": 5, "g1": 2.5}, name="rating")
    assert [choice[:2] for choice in read_choices(series, ITEMS)] == [("m1", "g1")]


def test_jspsych(saved):
    trials = [
        {"trial_type": "instructions", "view_history": [{"page_index": 0}], "rt": 900},
        {
            "trial_type": "html-button-response",
            "shown": ["img/m1.png", "img/g1.png"],
            "response": 0,
        },
        {
            "trial_type": "html-button-response",
            "shown": ["img/g2.png", "img/m2.png"],
            "response": 1,
        },
        {
            "trial_type": "html-button-response",
            "shown": ["img/g2.png", "img/m1.png"],
            "response": None,
        },
        {"trial_type": "survey-text", "response": {"Q0": "fine"}},
    ]
    table = '"rt","shown","response"\n"900","",""\n' + "".join(
        '"1","{}","{}"\n'.format(
            json.dumps(t["shown"]).replace('"', '""'), json.dumps(t["response"])
        )
        for t in trials[1:4]
    )
    for content in (json.dumps(trials), json.dumps({"trials": trials}), table):
        found = read_judgements(saved(content), ITEMS, options="shown", option_codes=[0, 1])
        assert (said(found), found.reading.counts["no answer"]) == ("m1>g1 m2>g2", 1)


def test_psychopy(read):
    found = read(
        "\ufeffleftImg,rightImg,trials.thisN,key_resp.keys,key_resp.rt,participant, / "
        ",,,,,p1, / m1,g1,0,f,0.5,p1, / g2,m2,1,['j'],[0.7],p1, / g1,m2,2,None,,p1,",
        left="leftImg",
        right="rightImg",
        answer="key_resp.keys",
        **FJ,
    )
    assert (said(found), found.reading.people) == ("m1>g1 m2>g2", 1)


def test_label_studio(saved):
    def annotation(who, side):
        result = [{"from_name": "pw", "type": "pairwise", "value": {"selected": side}}]
        return {"completed_by": who, "result": result if side else [], "was_cancelled": not side}

    data = {"image1": "/data/upload/3/0a1b2c3d-m1.jpg", "image2": "/data/local-files/?d=x/g1.jpg"}
    annotations = [annotation(1, "left"), annotation(2, "right"), annotation(3, None)]
    found = read_judgements(
        saved(json.dumps([{"id": 1, "data": data, "annotations": annotations, "predictions": []}])),
        ITEMS,
        options=["data.image1", "data.image2"],
        answer="annotations.result.value.selected",
        person="annotations.completed_by",
    )
    assert (said(found), found.group_names) == ("m1>g1 g1>m1", ("1", "2"))
    table = 'annotator,id,image1,image2,pw\n1,1,g1,m1,"[{""selected"": ""right""}]"\n'
    assert said(read_judgements(saved(table), ITEMS, answer="pw")) == "m1>g1"


TRIALS = st.tuples(
    st.permutations(ITEMS.ids), st.booleans(), st.sampled_from("uvw"), st.integers(1, 9)
)


@given(st.lists(TRIALS, min_size=1, max_size=6))
def test_one_set_of_choices_comes_back_from_every_form_and_format(tmp_path_factory, trials):
    forms = {
        name: []
        for name in ("winner", "side", "id", "key", "hot", "long", "rank", "order", "scale")
    }
    for trial, ((winner, loser, *_), swap, person, weight) in enumerate(trials):
        left, right = (loser, winner) if swap else (winner, loser)
        both = {"person": person, "n": weight}
        sides = both | {"left": left, "right": right}
        forms["winner"].append(both | {"winner": winner, "loser": loser})
        forms["side"].append(sides | {"choice": "right" if swap else "left"})
        forms["id"].append(both | {"item1": left, "item2": right, "selected": winner})
        forms["key"].append(sides | {"response": "fj"[swap]})
        forms["hot"].append(sides | {"winner_left": int(not swap), "winner_right": int(swap)})
        forms["order"].append(both | {"1st": winner, "2nd": loser})
        forms["scale"].append(sides | {"best": winner, "worst": loser})
        for item in (left, right):
            row = both | {"trial": trial, "item": item}
            forms["long"].append(row | {"chosen": item == winner})
            forms["rank"].append(row | {"rank": 1 + (item == loser)})
    expected = [(ids[0], ids[1], weight, False, person) for ids, _, person, weight in trials]
    path = tmp_path_factory.getbasetemp() / "any-form"
    for name, rows in forms.items():
        frame, roles = pd.DataFrame(rows), {"weight": "n", **(FJ if name == "key" else {})}
        assert [c[:5] for c in read_judgements(frame, ITEMS, **roles).pairs()] == expected
        lines = frame.to_json(orient="records", lines=True)
        for content in (
            frame.to_csv().encode(),
            json.dumps(rows).encode(),
            lines.encode(),
            frame.to_parquet(),
        ):
            path.write_bytes(content)
            assert [c[:5] for c in read_judgements(path, ITEMS, **roles).pairs()] == expected


@pytest.mark.parametrize(
    "name",
    [
        "oasis_beauty/ratings",
        "paintings_abstract/ratings",
        "websites_pairs/pairs",
        "food_choices/pairs",
    ],
)
def test_published_studies_are_read_as_they_are(shared_data, name):
    path = shared_data(f"{name}.csv")
    with zipfile.ZipFile(path.with_name("images.zip")) as archive:
        found = read_judgements(path, ItemTable(tuple(archive.namelist()), {}))
    frame = pd.read_csv(path, dtype=str)
    assert [found.group_names[k] for k in found.groups] == list(frame.person)
    if "rating" in frame:
        assert found.outcomes.tolist() == list(frame.rating.astype(float))
    else:
        assert [choice.winner.rpartition("/")[2] for choice in found.pairs()] == list(frame.winner)
