"""Users' files through the commands: read as they were meant, and never written over."""

import json
import logging
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dvae

ROOT = Path(__file__).resolve().parents[2]
LEARN = "learn --items=items.csv --pairs=p.csv"


def save(name, text, encoding="utf-8"):
    Path(name).write_text(text.replace(" / ", "\n") + "\n", encoding)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)
    for name in ("handlers", "propagate", "level"):
        logger = logging.getLogger("dvae")
        monkeypatch.setattr(logger, name, getattr(logger, name))
    save("items.csv", "id,finish / m1,matt / m2,matt / g1,gloss / g2,gloss")

    def run(line, status=0):
        name, *flags = shlex.split(line)
        script = runpy.run_path(str(ROOT / "experiments" / f"{name}.py"))
        with pytest.raises(SystemExit) as ended:
            script["command"].run(script["main"], flags)
        printed = "".join(capsys.readouterr())
        assert ended.value.code == status, printed
        return printed

    return run


@pytest.mark.parametrize(
    ("header", "rows", "flags"),
    [
        ("winner,loser,Freq", "m1,g1,30 / g1,m1,2 / m2,g2,44 / g2,m2,1 / g1,m2,1 / g2,m1,2", ""),
        ("left,right,response", "m1,g1,a / g1,m2,l / g2,m1,l", "--left_code=a --right_code=l"),
        ("choice1,choice2,choice3,selected", "g1,g2,m1,m1 / g2,m2,g1,m2", ""),
        ("Item1,Item2,Item3,Item4,BestItem,WorstItem", "g1,m1,m2,g2,m1,g2 / g1,g2,m1,m2,m2,g1", ""),
        ("p,q,is_A", "m1,g1,1 / g1,m2,0", "--left=p --right=q --answer=is_A --left_code=1"),
    ],
)
def test_those_who_chose_matt_get_a_rule_for_matt(run, header, rows, flags):
    save("p.csv", " / ".join([header, *[rows] * 6]))
    assert "Read p.csv as" in run(f"{LEARN} {flags} --out=r.lp --json=r.json")
    assert json.loads(Path("r.json").read_text())["reading"]["source"] == "p.csv"
    run("rank --rules=r.lp --items=items.csv --out=ranking.csv")
    assert [line[0] for line in Path("ranking.csv").read_text().split("\n")[1:5]] == list("mmgg")
    run("report --items=items.csv --rules=r.lp --json=r.json")
    assert "Read p.csv as" in Path("report.html").read_text()


def test_a_conjoint_file_needs_no_items(run):
    rows = [
        f"{i % 3},{i},{alt},{alt == i % 2},{9 - 4 * (alt == i % 2)},{i % 5 > alt}"
        for i in range(24)
        for alt in (0, 1)
    ]
    save("p.csv", " / ".join(["person,task,alt,choice,fee,fast", *rows]))
    run("learn --pairs=p.csv --json=r.json")
    learnt = json.loads(Path("r.json").read_text())
    assert (set(learnt["columns"]), learnt["train_accuracy"]) == ({"fee", "fast"}, 1)


def test_one_sheet_serves_as_items_and_ratings(run):
    rows = [f"i{i},{('matt', 'gloss')[i % 2]},{(4, 1, 5, 2)[i % 4]}" for i in range(24)]
    save("s.csv", " / ".join(["id,finish,rating", *rows]))
    run("learn --items=s.csv --pairs=s.csv --json=r.json")
    assert list(json.loads(Path("r.json").read_text())["columns"]) == ["finish"]


def test_a_sheet_without_ids_serves_as_items_and_labels_and_warns_once(run):
    save(
        "s.csv",
        " / ".join(["colour,size,ripe", "?,1,no", *["red,1,yes / grün,2,no"] * 8]),
        "cp1252",
    )
    printed = run("learn --items=s.csv --labels=s.csv --label=ripe --encoding=cp1252")
    assert printed.count("'?' is read as unknown") == printed.count("rows are numbered") == 1
    assert "not UTF-8" not in printed


@pytest.mark.parametrize(
    "line",
    [
        f"{LEARN} --out=p.csv",
        f"{LEARN} --emit_task=link.csv",
        f"{LEARN} --out=r.txt --json=r.txt",
        "learn --task=task.las --out=task.las",
        "rank --rules=rules.lp --items=items.csv --out=items.csv",
        "rank --rules=rules.lp --items=items.csv --facts=rules.lp",
        "encode --workdir=run --out=run/concepts.json",
        "evaluate --items=items.csv --labels=p.csv --json=link.csv",
        "report --rules=rules.lp --out=rules.lp",
    ],
)
def test_no_command_writes_over_what_it_needs(run, line):
    stored = ROOT / "tests" / "formats" / "v1"
    shutil.copytree(stored / "labelled", "run")
    for name in ("task.las", "rules.lp"):
        shutil.copy(stored / name, name)
    save("p.csv", "winner,loser / m1,g1")
    Path("link.csv").symlink_to("p.csv")

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    assert "would write over" in run(line, status=1)
    assert contents() == before


def test_a_bucket_is_no_run_folder(run):
    assert "Mount the bucket" in run("train --workdir=gs://bucket/run --model=pca", status=1)
    assert not Path("gs:").exists()


@pytest.mark.parametrize("flag", ["--version=2i", "--version=4", "--clingo5"])
def test_flags_of_ilasp_are_accepted_with_a_note(run, flag):
    save("t.las", "#modeh(p). #pos({p},{}).")
    printed = run(f"learn --task=t.las {flag}")
    assert printed.startswith("p.")
    assert "nothing" in printed


def test_every_file_of_pairs_is_read_and_another_flag_is_given_once(run):
    save("p.csv", "winner,loser,x,y / m1,g1,3,2 / m2,g2,9,7")
    save("q.csv", "winner,loser / m1,g2")
    assert "wins 3," in run(f"{LEARN} --pairs=q.csv --unused=x --unused=y --folds=0 --folds=0")
    assert "--folds is given twice" in run(f"{LEARN} --folds=0 --folds=2", status=2)
    assert "would write over" in run("learn --items=items.csv --pairs=[pq].csv --out=q.csv", 1)


def test_the_column_to_compare_by_is_not_called_ignored(run):
    rows = [f"p{k},{'ab'[k % 2]},m1,g1 / p{k},{'ab'[k % 2]},m2,g2" for k in range(8)]
    save("p.csv", " / ".join(["person,arm,winner,loser", *rows]))
    printed = run(f"{LEARN} --compare=arm --folds=0")
    assert "'arm' as compare" in printed
    assert "Ignored" not in printed


def test_a_report_gives_no_whole_path_of_an_item(run):
    ids = [f"/home/ann/{item}" for item in ("m1", "m2", "g1", "g2")]
    save("items.csv", " / ".join(["id,finish", *(f"{item},{item[-2]}" for item in ids)]))
    save("p.csv", " / ".join(["winner,loser", *["m1,g1 / m2,g2"] * 9, "g1,m2"]))
    run(f"{LEARN} --objective=score --out=r.lp --json=r.json")
    run("report --items=items.csv --rules=r.lp --json=r.json")
    page = Path("report.html").read_text()
    assert ("m1" in page, "/home" in page) == (True, False)


@pytest.mark.parametrize("form", ["choices", "ratings"])
def test_python_reads_a_table_as_the_command_does(run, form):
    random, ids = np.random.default_rng(0), [f"i{k}" for k in range(30)]
    items = pd.DataFrame({"id": ids, **{name: random.integers(3, size=30) for name in "abc"}})
    table = pd.DataFrame({"person": np.repeat(list("uvwx"), 30)})
    if form == "choices":
        table[["winner", "loser"]] = [random.choice(ids, 2, replace=False) for _ in range(120)]
        table = table.assign(tie=random.random(120) < 0.3, count=random.integers(1, 4, 120))
    else:
        table = table.assign(id=ids * 4, rating=random.integers(1, 8, 120))
    items.to_csv("items.csv", index=False)
    table.to_csv("p.csv", index=False)
    run(f"{LEARN} --json=r.json")
    expected, own = json.loads(Path("r.json").read_text()), dvae.read_items("items.csv")
    assert expected["counts"]["people"] == 4
    for result in (
        dvae.RuleRanker().fit(items, table).result_,
        dvae.learn_preferences(own, dvae.read_choices("p.csv", own)),
    ):
        found = json.loads(json.dumps(result.to_json()))
        rows = dict.fromkeys(["reading", "unexplained"])  # A DataFrame has no row for its header.
        assert found | rows == expected | rows


def test_the_rankers_column_group_says_who_chose():
    items = {"id": ["m", "g"], "finish": ["matt", "gloss"]}
    table = {"winner": ["m"] * 4, "loser": ["g"] * 4, "group": list("aabb")}
    assert dvae.RuleRanker(folds=0).fit(items, table).result_.counts.people == 2
