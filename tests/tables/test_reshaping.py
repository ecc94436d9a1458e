"""Several files, wide tables, nested cells, and rows that are left out."""

import gzip
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.items import ItemTable
from dvae.tables.read import read_labels
from dvae.tables.read_judgements import read_judgements, read_without_flags
from tests.tables.studies import ITEMS, advised, rated, said


@pytest.fixture
def folder(tmp_path):
    """Saves files by their names, and gives their folder."""

    def folder(**files):
        (tmp_path / "data").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "data" / f"{name}.csv").write_text(text.replace(" / ", "\n") + "\n")
        return tmp_path / "data"

    return folder


def test_a_file_is_a_person_in_a_folder_a_pattern_a_list_or_an_archive(folder, tmp_path):
    data = folder(ann="image,rating / m1,6 / g1,2", bo="Rating;Image / 5,5;m2", cy="image,rating")
    (data / "ann.log").write_text("0.1 EXP started")
    (data / ".~lock.csv").write_text("x")
    archives = [shutil.make_archive(tmp_path / "all", kind, data) for kind in ("zip", "gztar")]
    for files in (data, f"{data}/*.csv", [data / "ann.csv", data / "bo.csv"], *archives):
        found = read_judgements(files, ITEMS, by="person")
        assert rated(found) == "ann:m1=6 ann:g1=2 bo:m2=5.5"
        assert found.reading.people == 2


def test_files_with_a_column_of_people_keep_it(folder):
    data = folder(a="user,winner,loser / u,m1,g1 / v,m2,g1", b="user,winner,loser / u,m2,g2")
    choices = read_judgements(data, ITEMS).pairs()
    assert [(c.group, c.row) for c in choices] == [("u", 2), ("v", 3), ("u", 2)]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("image,rating / m1,6 / g1,good", r"b\.csv, row 3, column 'rating'"),
        ("image,liking / m1,6 / g1,1", r"b\.csv: has nothing under 'rating'"),
        ("picture,rating / m1,6 / g1,1", r"b\.csv: has nothing under 'image'|all hold ids"),
        ("image,rating,pid / m1,6,x / m1,1,y / g1,2,x / g1,3,y", "--person=pid"),
    ],
)
def test_a_fault_in_one_of_several_files_is_named(folder, other, message):
    with pytest.raises(DvaeError, match=message):
        read_judgements(folder(a="image,rating / m1,6 / g1,2", b=other), ITEMS)


def test_one_table_in_two_formats_is_not_counted_twice(folder):
    data = folder(a="image,rating / m1,6 / g1,2")
    pd.read_csv(data / "a.csv").to_excel(data / "a.xlsx", index=False)
    with pytest.raises(DvaeError, match="two formats"):
        read_judgements(data, ITEMS)
    with pytest.raises(DvaeError, match="no table is there"):
        read_judgements(data / "*.tsv", ITEMS)


def test_psychopy_files(folder):
    header = "\ufeffimage,trials.thisRepN,trials.thisN,trials.thisIndex,slider.response,slider.rt,"
    header += "slider.started,participant,session,date,expName,frameRate,"
    files = {
        who: f"{header} / ,,,,,,,{rest} / m1,0,0,{k},6.0,1.2,9.1,{rest} / "
        f"g1,0,1,{1 - k},2.0,0.8,10.4,{rest} / g2,0,2,2,None,,11.9,{rest}"
        for k, who in enumerate(["ann", "bo"])
        for rest in [f"{who},001,2024-05-0{k + 1}_10h00.00.000,rate,59.9{k},"]
    }
    found = read_judgements(folder(**files), ITEMS, rating="slider.response")
    assert rated(found) == "ann:m1=6 ann:g1=2 bo:m1=6 bo:g1=2"
    assert found.reading.counts == {"ratings": 4, "no answer": 2, "no items": 2}


@pytest.mark.parametrize(
    ("text", "roles", "expected"),
    [
        ("rater,age,m1,m2,g1,g2 / p1,31,6,7,2,1", {}, "p1:m1=6 p1:m2=7 p1:g1=2 p1:g2=1"),
        ("m1.png,g1.png / 6,2 / 5,", {}, "row 2:m1=6 row 2:g1=2 row 3:m1=5"),
        ("code,m1,g1 / R_a,6,2 / R_b,5,1", {}, "R_a:m1=6 R_a:g1=2 R_b:m1=5 R_b:g1=1"),
        ("user,like_m1,like_g1 / u,6,2", {"wide": "items"}, "u:m1=6 u:g1=2"),
        ("user,Rate [m1],Rate [g1] / u,6,2", {"wide": "items"}, "u:m1=6 u:g1=2"),
        ("user,m1,g1,m3 / u,6,2,4", {"skip_unknown": True}, "u:m1=6 u:g1=2"),
        (
            "image,r1,r2,r3 / m1,6,5,7 / g1,2,,1",
            {"wide": "people"},
            "r1:m1=6 r2:m1=5 r3:m1=7 r1:g1=2 r3:g1=1",
        ),
        (",a,b,mean / m1,6,5,5.5 / g1,2,1,1.5", {"wide": "people"}, "a:m1=6 b:m1=5 a:g1=2 b:g1=1"),
        (
            "image,dmos / m1,12.5 / g1,71.2",
            {"rating": "dmos", "lower_is_better": True},
            "m1=71.2 g1=12.5",
        ),
        ("image_name,MOS / m1,4 / g1,2", {"rating": "MOS"}, "m1=4 g1=2"),
        ("id,stimulus,rating / 1,m1,4 / 2,g1,2", {}, "m1=4 g1=2"),
        ("id,stars / m1,5 / m2,0 / g1,1", {"skip_code": 0}, "m1=5 g1=1"),
        ('image,rating / m1,"[{""rating"":5}]" / g1,"[{""rating"":1}]"', {}, "m1=5 g1=1"),
        ('image,looks / m1,"[{""rating"":5}]" / g1,"[{""rating"":1}]"', {}, "m1=5 g1=1"),
        ('image,rating / m1,"{""Q0"":4}" / g1,"{""Q0"":0}"', {}, "m1=4 g1=0"),
        ("image,rating / m1,[4] / g1,['1'] / g2,[]", {}, "m1=4 g1=1"),
    ],
)
def test_ratings_as_they_arrive(read, text, roles, expected):
    assert rated(read(text, **roles)) == expected


@pytest.mark.parametrize(
    ("text", "roles", "message"),
    [
        ("image,r1,r2,r3 / m1,6,5,7 / g1,2,,1", {}, "--wide=people"),
        ("person,choice,price1,price2 / p1,1,20,35", {}, "--wide=items, people or alternatives"),
        ("rater,m1,g1 / p1,6,2 / p2,5,good", {}, "row 3, column 'g1': 'good' is not a number"),
        ("rater,m1,g1,m3 / p1,6,2,4", {}, "column 'm3'.*1 of 3 ids"),
        ("rater,x,m1,g1 / p,beauty,6,2 / p,age,20,60", {}, "--where=x=beauty"),
        ("user,like_m1,like_g1,age_m1,age_g1 / u,6,2,20,60", {"wide": "items"}, "--where"),
        ("image,a,b,c,price / m1,6,5,7,90 / g1,2,2,1,70", {"wide": "people"}, "--unused=price"),
        ("choice,fee1,fee2 / 0,5,9 / 1,3,4", {"wide": "alternatives"}, "--option_codes"),
        (
            "choice,car_fee,bus_fee,car_km,bus_km / 1,5,9,1,1",
            {"wide": "alternatives"},
            "price1, time1",
        ),
        ("pid,x,m1,g1 / p,like,6,2 / p,age,20,60 / q,like,5,2 / q,age,22,50", {}, "'pid'.*'x'"),
        ("id,rating / m1,6 / m2,7 / g1,2 / g2,99", {}, "--skip_code=99"),
        ("stimulus,response / m1,1 / g1,0 / m2,4", {}, "--rating=response"),
        ("m1.jpg 4.5 / g1.jpg 1.9", {}, "Add a header"),
        ("m1,g1 / m2,g2", {}, "Add a header"),
        ("id,rank / m1,1 / g1,2", {"lower_is_better": True}, "no meaning"),
        ("a,b,rating / m1,g1,3 / m2,g2,5", {}, "all hold ids"),
        ('image,rating / m1,"{""Q0"":4,""Q1"":2}"', {}, "'rating.Q0', 'rating.Q1'"),
    ],
)
def test_refusals_name_the_cause(read, text, roles, message):
    with pytest.raises(DvaeError, match=message):
        read(text, **roles)


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("person,choice,price1,time1,price2,time2 / p1,1,20,50,35,50 / p1,2,40,9,30,60", {}),
        ("person,choice,price_A,time_A,price_B,time_B / p1,A,20,50,35,50 / p1,b,40,9,30,60", {}),
        (
            "person,y,a1.price,a1.time,a2.price,a2.time / p1,0,20,50,35,50 / p1,1,40,9,30,60",
            {"answer": "y", "option_codes": [0, 1]},
        ),
    ],
)
def test_one_set_of_columns_an_alternative(read, text, roles):
    with pytest.raises(DvaeError, match=r"--wide=(items, people or )?alternatives"):
        read(text, None)
    found = read(text, None, wide="alternatives", **roles)
    prices = dict(zip(found.items.ids, found.items.columns["price"], strict=True))
    assert list(found.items.columns) == ["price", "time"]
    assert [(prices[c.winner], prices[c.loser], c.group, c.row) for c in found.pairs()] == [
        ("20", "35", "p1", 2),
        ("30", "40", "p1", 3),
    ]


def test_the_trial_of_alternatives_is_found(read):
    rows = "1,1,1,1,5 / 1,1,2,0,9 / 1,2,1,0,8 / 1,2,2,1,5"
    found = read(f"person_id,choice_id,alt,choice,price / {rows}", None)
    assert (found.reading.used["trial"], list(found.items.columns)) == (["choice_id"], ["price"])
    assert said(found) == "row 2>row 3 row 5>row 4"


def test_qualtrics(read, tmp_path):
    header = (
        "StartDate,EndDate,Finished,ResponseId,m1,g1 / Start Date,End Date,Finished,ID,Rating,Score"
    )
    codes = ",".join(f'"{{""ImportId"":""QID{k}""}}"' for k in range(6))
    rows = " / ".join(f"2024-05-01 10:0{k},2024-05-01 11:00,1,R_{k},{6 - k},2" for k in (0, 1))
    expected = "R_0:m1=6 R_0:g1=2 R_1:m1=5 R_1:g1=2"
    assert rated(read(f"{header} / {codes} / {rows}")) == expected
    cells = [row.split(",") for row in f"{header} / {rows}".split(" / ")]
    pd.DataFrame(cells).to_excel(tmp_path / "q.xlsx", header=False, index=False)
    assert rated(read_judgements(tmp_path / "q.xlsx", ITEMS)) == expected


def test_lists_of_ids_and_ranks_are_rankings(read):
    lines = [
        {"id": "q1", "generations": ["m1", "g1", "g2"], "ranking": [1, 3, 2]},
        {"id": "q2", "generations": ["g1", "m2"], "ranking": [2, 1]},
    ]
    expected = "m1>g2 m1>g1 g2>g1 m2>g1"
    assert said(read("\n".join(map(json.dumps, lines)))) == expected
    assert said(read(pd.DataFrame(lines).to_csv(index=False))) == expected
    assert said(read('{"ranking":["m1","g2","g1"]}\n{"ranking":["m2","g1"]}')) == expected
    lines += [lines[0], lines[1] | {"ranking": [1, 2, 3]}]
    with pytest.raises(DvaeError, match="row 4, column 'generations': a list of 2"):
        read("\n".join(map(json.dumps, lines)))


def test_jspsych_ratings_among_other_trials(read):
    moves = [{"x": 1, "t": 5}, {"x": 2, "t": 9}]
    trials = [
        {"trial_type": "html-button-response", "stimulus": "<p>Welcome</p>", "response": 0},
        {"trial_type": "survey-text", "response": {"age": "31"}},
        {"stimulus": '<img src="img/m1.png">', "response": {"Q0": 4}, "mouse": moves},
        {"stimulus": "img/g1.png", "response": {"Q0": 1}, "mouse": moves},
    ]
    cells = [{k: v if isinstance(v, str) else json.dumps(v) for k, v in t.items()} for t in trials]
    for text in (json.dumps(trials), pd.DataFrame(cells).to_csv(index=False)):
        for name in ("response", "response.Q0"):
            found = read(text, rating=name)
            assert (rated(found), found.reading.counts["no items"]) == ("m1=4 g1=1", 2)


def task(number, data, *annotations):
    """A task of Label Studio, with the fields of its JSON export."""
    done = [
        {"id": 10 * number + k, "completed_by": who, "result": results, "was_cancelled": cancelled}
        | {"ground_truth": False, "created_at": f"2024-05-01T10:0{k}:00Z", "lead_time": 4.2 + k}
        | {"result_count": 0, "task": number, "project": 3, "updated_by": who, "prediction": {}}
        for k, (who, results, cancelled) in enumerate(annotations)
    ]
    guesses = [{"result": [{"value": {"rating": k}}]} for k in (1, 2)]
    return {"id": number, "data": data, "annotations": done, "predictions": guesses} | {
        "inner_id": number,
        "total_annotations": len(done),
        "cancelled_annotations": sum(one["was_cancelled"] for one in done),
        "comment_count": 0,
        "drafts": [],
    }


def test_label_studio_keeps_every_result_and_no_cancelled_one(read):
    def stars(**given):
        return [
            {"from_name": k, "type": "rating", "value": {"rating": v}} for k, v in given.items()
        ]

    tasks = [
        task(1, {"image": "m1"}, (1, stars(like=5, age=1), False), (2, stars(like=1), True)),
        task(2, {"image": "g1"}, (1, stars(like=2, age=4), False)),
    ]
    text, roles = json.dumps(tasks), {"person": "annotations.completed_by"}
    with pytest.raises(DvaeError, match="--where") as refusal:
        read(text, **roles)
    found = read(text, **roles, **advised(refusal.value))
    assert (rated(found), found.reading.counts["rejected or cancelled"]) == ("1:m1=5 1:g1=2", 1)
    roles |= {"trial": "annotations.result.from_name", "rating": "annotations.result.value.rating"}
    assert rated(read(text, **roles)) == "1:m1=5 1:m1=1 1:g1=2 1:g1=4"


def test_label_studios_bookkeeping_does_not_stop_pairs(read):
    left, right = ([{"value": {"selected": side}}] for side in ("left", "right"))
    tasks = [
        task(4, {"a": "m1", "b": "g1"}, (1, left, False), (2, left, False)),
        task(9, {"a": "g2", "b": "m2"}, (1, right, False)),
    ]
    roles = {"options": ["data.a", "data.b"], "person": "annotations.completed_by"}
    found = read(json.dumps(tasks), answer="annotations.result.value.selected", **roles)
    assert said(found) == "m1>g1 m1>g1 m2>g2"


@pytest.mark.parametrize("name", ["AssignmentStatus", "zorp"])
def test_rejected_work_is_left_out_and_counted(read, name):
    text = f"WorkerId,{name},Input.image,Answer.rating / a,Approved,m1,6 / a,Submitted,g1,2 / "
    found = read(text + "b,Rejected,g1,7")
    assert (rated(found), found.reading.counts["rejected or cancelled"]) == ("a:m1=6 a:g1=2", 1)


def test_halves_are_a_tie(read):
    rows = "m1,g1,1,0 / g1,g2,0.5,0.5 / g1,m2,0.0,1.0"
    assert said(read(f"image_0,image_1,label_0,label_1 / {rows}")) == "m1>g1 g1=g2 m2>g1"
    assert (
        said(read(f"p,q,x,y / {rows}", options=["p", "q"], won=["x", "y"])) == "m1>g1 g1=g2 m2>g1"
    )


@pytest.mark.parametrize(
    "text",
    [
        "id,rating / m1,6 / x1,5 / g1,2 / x2,1",
        "winner,loser / m1,g1 / x1,g1 / m1,x2",
        "1st,2nd,3rd / m1,x1,g1 / x2,g1,",
    ],
)
def test_unknown_ids_are_counted_and_broken_images_left_out(read, text):
    with pytest.raises(DvaeError, match="2 of 4 ids have no item") as refusal:
        read(text)
    found = read(text, **advised(refusal.value))
    assert (said(found), found.reading.counts["unknown id"]) == ("m1>g1", 2)
    found = read(text, replace(ITEMS, skipped=("x1.jpg", "x2.jpg")))
    assert (said(found), found.reading.counts["broken image"]) == ("m1>g1", 2)


def test_the_reading_gives_the_scale_the_loose_matches_and_what_was_left_out(read):
    found = read("image,stars / ,3 / M1.png,5 / m2,0 / g1,2 / g2,")
    assert found.reading.lines()[1] == (
        "Counted: ratings 3, no answer 1, no items 1, ids matched loosely 1, no column of people. "
        "Ratings run from 0 to 5."
    )


@pytest.mark.parametrize("code", [99, -999])
def test_a_code_far_off_the_scale_stops_until_it_is_skipped(read, code):
    rows = [f"p{p},{item},{1 + (p + k) % 7}" for p in range(4) for k, item in enumerate(ITEMS.ids)]
    text = " / ".join(["person,id,rating", *rows, f"p9,m1,{code}"])
    with pytest.raises(DvaeError, match=r"row 18.*scale of 1 to 7") as refusal:
        read(text)
    assert read(text, **advised(refusal.value)).reading.scale == (1, 7)


def test_labels_find_their_ids_by_what_the_column_holds(saved):
    labels = read_labels(saved("photo,label\nm1.png,a\ng1.png,b\n"), ITEMS)
    assert (labels.ids, dict(labels.columns)) == (("m1", "g1"), {"label": ("a", "b")})
    with pytest.raises(DvaeError, match="every label is empty"):
        read_labels(saved("photo,label\nm1.png,\ng1.png,\n"), ITEMS)


def test_a_wide_table_is_found_beside_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "w.xlsx") as book:
        pd.DataFrame({"About": ["A pilot study"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({"rater": ["p"], "m1": [6], "g1": [2]}).to_excel(book, index=False)
    assert rated(read_judgements(tmp_path / "w.xlsx", ITEMS)) == "p:m1=6 p:g1=2"


def test_a_command_without_the_readers_flags_says_so(saved):
    with pytest.raises(DvaeError, match=r"--weight=x.*change the table"):
        read_without_flags(saved("winner,loser,x\nm1,g1,30\ng1,m1,2\n"), ITEMS)


def test_gzip_is_read_and_spss_is_named(saved):
    packed = gzip.compress(b"id,rating\nm1,5\ng1,1\n")
    assert rated(read_judgements(saved(packed, "r.csv.gz"), ITEMS)) == "m1=5 g1=1"
    with pytest.raises(DvaeError, match="damaged"):
        read_judgements(saved(packed[:-9], "r.csv.gz"), ITEMS)
    with pytest.raises(DvaeError, match=r"SPSS.*Export it as CSV"):
        read_judgements(saved(b"$FL2@(#) IBM SPSS\x02\0\0\0\xff\xfe", "r.sav"), ITEMS)


def test_one_row_too_many_is_refused_before_parsing(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    assert len(read("id,rating / m1,5 / g1,1")) == 2
    with pytest.raises(DvaeError, match="more than 2 rows"):
        read('id,rating / m1,5 / g1,1 / "g2,1')


def test_nanoseconds_in_parquet_need_no_pandas(tmp_path):
    kinds = {"at": pa.timestamp("ns"), "took": pa.duration("ns"), "clock": pa.time64("ns")}
    times = {name: pa.array([1_001, 2_001], kind) for name, kind in kinds.items()}
    pyarrow.parquet.write_table(pa.table({"id": ["a", "b"], **times}), tmp_path / "t.parquet")
    program = (
        "import sys\n"
        "class NoPandas:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'pandas': raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, NoPandas())\n"
        "from dvae.tables.read import read_items\n"
        "print(read_items(sys.argv[1]).columns['at'][0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "t.parquet"])
    assert printed.strip() == b"1970-01-01 00:00:00.000001"


PHOTOS = ItemTable(tuple(f"photo {k}.jpg" for k in range(4)), {})
ROWS = st.lists(st.sampled_from([1, 2, 2.5, 7, None]), min_size=4, max_size=4)


@settings(max_examples=12)
@given(
    st.lists(ROWS.filter(lambda row: len(set(row) - {None}) > 1), min_size=2, max_size=4),
    st.sampled_from(["csv", "semicolons", "titled", "xlsx"]),
)
def test_ratings_are_the_same_long_wide_both_ways_and_a_file_a_person(tmp_path_factory, rows, kind):
    home, names = tmp_path_factory.mktemp("forms"), ["Ann", "Bo", "Cé", "Di"][: len(rows)]
    wide = pd.DataFrame(rows, pd.Index(names, name="rater"), pd.Index(PHOTOS.ids, name="image"))
    long = wide.stack().rename("rating").reset_index()

    def save(table, name):
        path = home / f"{name}.{'xlsx' if kind == 'xlsx' else 'csv'}"
        path.parent.mkdir(exist_ok=True)
        if kind == "xlsx":
            table.to_excel(path, index=False, startrow=2)
        elif kind == "semicolons":
            table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
        else:
            title = "Study 1\r\n\r\n" if kind == "titled" else ""
            path.write_bytes((title + table.to_csv(index=False, na_rep="NA")).encode())
        return path

    for name, own in long.groupby("rater"):
        save(own[["image", "rating"]], f"each/{name}")
    expected = {(r.rater, r.image, r.rating) for r in long.dropna().itertuples()}
    for found in (
        read_judgements(save(long, "long"), PHOTOS),
        read_judgements(save(wide.reset_index(), "items"), PHOTOS),
        read_judgements(save(wide.T.reset_index(), "people"), PHOTOS, wide="people"),
        read_judgements(home / "each", PHOTOS),
    ):
        people = [found.group_names[group] for group in found.groups]
        ids = [PHOTOS.ids[row] for row in found.shown[0]]
        assert sorted(zip(people, ids, found.outcomes, strict=True)) == sorted(expected)
        assert found.people.tolist() == found.groups.tolist() == found.scopes.tolist()
