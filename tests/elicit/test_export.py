import csv
import io
import json
import zipfile

from dvae.api.learn import gather_items
from dvae.concepts.names import Naming
from dvae.elicit.export import export
from dvae.learning.calls import learn_preferences
from dvae.learning.rank import rank
from dvae.present.write import report_from_files
from dvae.symbolic.language.rules_file import load_rules
from dvae.tables.read import read_items
from dvae.tables.read_judgements import read_choices


def test_the_other_commands_read_every_file(desk, converse, run, tmp_path, command):
    name = '=1+1 "*% :- <b>'
    desk.rename("c02", lambda _: Naming(name, ("no", "dvae: yes")))
    desk.rename("c05", lambda _: Naming("", ("", ""), hidden=True))
    interview, out = converse(desk, 24), tmp_path / "out"
    zipfile.ZipFile(io.BytesIO(export(interview, desk.concepts))).extractall(out)
    shown = interview.rules.asp()
    assert any("=1+1" in rule for rule in shown)

    items = read_items(out / "items.csv")
    choices = read_choices(out / "pairs_with_generated.csv", items)
    drawn = {item for choice in choices for item in choice[:2] if item.startswith("generated/")}
    assert len(choices) == 24
    assert len(drawn) == 4
    assert all((out / item).exists() for item in drawn)
    assert "c05" not in items.columns
    assert [choice.tie for choice in choices] == [a.choice == "tie" for a in interview.answers]

    flags = ("--items=items.csv", "--pairs=pairs_with_generated.csv", "--out=again.lp")
    command("learn", *flags, "--json=again.json", cwd=out)
    command("learn", "--task=task.las", "--json=task.json", cwd=out)
    again, task = (json.loads((out / f"{n}.json").read_text()) for n in ("again", "task"))
    assert (again["rules"], again["penalty"]) == (shown, 0)
    assert (task["length"], task["penalty"]) == (2, 0)
    page = report_from_files(
        out / "a.html", workdir=run, rules=out / "again.lp", figures=out / "again.json"
    )
    assert "is dvae: yes" in page.read_text()
    assert "<b> is" not in page.read_text()

    rules = load_rules(out / "rules.lp")
    assert (rules.asp(), rules.fingerprint) == (shown, desk.concepts.fingerprint)
    real, _ = gather_items(workdir=run, fingerprint=rules.fingerprint)
    of_real = read_choices(out / "pairs.csv", real)
    assert (len(of_real), learn_preferences(real, of_real).penalty) == (22, 0)
    with (out / "ranking.csv").open() as stream:
        saved = [[cell.removeprefix("'") for cell in row] for row in csv.reader(stream)]
    assert saved[1:] == [list(map(str, row)) for row in rank(rules, real).rows]
    assert len(rank(rules, items, break_ties=True).rows) == 304
    page = report_from_files(out / "b.html", workdir=run, rules=out / "rules.lp")
    assert "less of unnamed feature 4" in page.read_text()

    assert f"% First, prefer items where {name} is dvae: yes." in (out / "rules.lp").read_text()
    with (out / "items.csv").open() as stream:
        assert f"'{name}" in next(csv.reader(stream))
