import csv
import itertools
import json

import pytest


@pytest.fixture
def shop(tmp_path):
    prices = [5, 10, 20, 40, 80, 160]
    rows = [f"i{p},{p},{'cheap' if p < 30 else 'dear'}\n" for p in prices]
    (tmp_path / "items.csv").write_text("Sku,price,kind\n" + "".join(rows))
    pairs = list(itertools.combinations(prices, 2))
    rows = [f"ann,i{a},i{b},0\nbo,i{b},i{a},0\nann,i{b},i{a},1\n" for a, b in pairs]
    (tmp_path / "pairs.csv").write_text("Who,Took,Left,Is Control\n" + "".join(rows))
    return tmp_path


TABLE = ["--items=items.csv", "--id=Sku"]
PAIRS = [*TABLE, "--pairs=pairs.csv", "--winner=Took", "--loser=Left", "--where=Is Control=0"]


def column(path, name):
    with path.open() as stream:
        return [row[name] for row in csv.DictReader(stream)]


def test_learn_then_rank_without_jax(command, shop):
    flags = [*PAIRS, "--where=Who=ann", "--folds=3", "--out=rules.lp", "--json=rules.json"]
    learnt = command("learn", *flags, cwd=shop, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert learnt.stdout.startswith("There is a weak pattern in 15 choices.")
    assert "\nPrefer lower price (a guess).\n" in learnt.stdout
    assert "Bradley–Terry" in learnt.stdout
    assert "clingo" in learnt.stderr
    assert "jax" not in learnt.stderr
    assert json.loads((shop / "rules.json").read_text())["cv_accuracy"] == 1

    (shop / "new.csv").write_text("id,price\nx,300\ny,7\nz,7\n")
    command("rank", "--rules=rules.lp", "--items=new.csv", "--out=ranking.csv", cwd=shop)
    assert column(shop / "ranking.csv", "id") == ["y", "z", "x"]
    assert column(shop / "ranking.csv", "rank") == ["1", "1", "2"]

    (shop / "new.csv").write_text("id,cost\nx,300\n")
    refused = command("rank", "--rules=rules.lp", "--items=new.csv", cwd=shop, ok=False)
    assert "new.csv: no column 'price'" in refused.stderr


def test_a_rule_for_each_person(command, shop):
    learnt = command("learn", *PAIRS, "--by=Who", "--out=people", cwd=shop)
    assert "ann: Prefer lower price (a guess).\nbo: Prefer higher price (a guess)." in learnt.stdout
    assert (shop / "people" / "rules-bo.lp").exists()


def test_labels_in_the_item_table_are_not_used_to_predict_themselves(command, shop):
    command("learn", *TABLE, "--labels=items.csv", "--label=kind", "--out=rules.lp", cwd=shop)
    command("rank", *TABLE, "--rules=rules.lp", "--out=labelled.csv", cwd=shop)
    assert column(shop / "labelled.csv", "label") == ["cheap"] * 3 + ["dear"] * 3
    assert 'value("kind"' not in (shop / "rules.lp").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (TABLE, "either --pairs"),
        (["--pairs=pairs.csv", "--winner=Took", "--loser=Left"], "--items"),
        ([*TABLE, "--labels=items.csv", "--by=Who"], "--by needs --pairs"),
        ([*TABLE, "--labels=items.csv"], "with --label"),
    ],
)
def test_flags_that_do_not_fit_are_named(command, shop, flags, message):
    assert message in command("learn", *flags, cwd=shop, ok=False).stderr


@pytest.mark.slow
def test_the_speed_benchmark_runs(command):
    table = command("benchmark_rules", "--sizes=1", "--seeds=1", "--time_limit=1").stdout
    assert table.splitlines()[2].endswith("| 1/1 | 1/1 |")
    assert "plain clingo" in table


def test_what_a_task_saves_ranks_as_the_tables_own_rules_do(command, shop):
    flags = [*PAIRS, "--where=Who=ann", "--ignore=price", "--out=own.lp", "--emit_task=t.las"]
    command("learn", *flags, cwd=shop)
    solved = command("learn", "--task=t.las", "--out=task.lp", "--version=4", cwd=shop)
    assert "holds(" in solved.stdout
    assert "--version changes nothing" in solved.stderr
    with (shop / "task.lp").open("a") as stream:
        stream.write(":~ ofice. [1@9]\n")
    for name in ("own", "task"):
        ranked = command("rank", *TABLE, f"--rules={name}.lp", f"--out={name}.csv", cwd=shop)
        assert column(shop / f"{name}.csv", "rank") == list("111222")
        assert column(shop / f"{name}.csv", "id")[0] == "i5"
    assert "nothing defines ofice" in ranked.stderr
    command("report", *TABLE, "--rules=task.lp", "--out=page.html", cwd=shop)
    assert "ofice" in (shop / "page.html").read_text()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("learn", [*PAIRS, "--out=pairs.csv"]),
        ("learn", [*PAIRS, "--out=same", "--json=same"]),
        ("learn", ["--task=pairs.csv", "--out=pairs.csv"]),
        ("rank", [*TABLE, "--rules=r.lp", "--out=items.csv"]),
    ],
)
def test_no_output_replaces_an_input(command, shop, name, flags):
    before = {path: path.read_bytes() for path in shop.iterdir()}
    assert "would write over" in command(name, *flags, cwd=shop, ok=False).stderr
    assert {path: path.read_bytes() for path in shop.iterdir()} == before


def test_one_sheet_may_hold_attributes_and_ratings(command, tmp_path):
    rows = [f"i{k},{k % 5},{5 - k % 5}\n" for k in range(40)]
    (tmp_path / "s.csv").write_text("id,price,rating\n" + "".join(rows))
    learnt = command("learn", "--items=s.csv", "--pairs=s.csv", "--json=r.json", cwd=tmp_path)
    record = json.loads((tmp_path / "r.json").read_text())
    assert record["details"][0]["phrase"] == "prefer lower price"
    assert (record["columns"], record["counts"]["ratings"]) == ({"price": "ordered"}, 40)
    assert f"Read s.csv as {record['reading']['form']}" in learnt.stderr
