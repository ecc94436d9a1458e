import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dvae.errors import DvaeError
from dvae.learning.calls import learn_labels, learn_preferences
from dvae.learning.tasks import learn_task
from dvae.learning.write_task import write_task
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements

ENDLESS = "n(0). 1 ~ n(X+1) :- n(X). 1 ~ n(1). #pos({n(1)},{})."
ENDLESS_NOISY = ENDLESS.replace("#pos(", "#pos(a@5,")


@pytest.fixture
def task(tmp_path):
    def save(text):
        (tmp_path / "my é.las").write_text(text)
        return tmp_path / "my é.las"

    return save


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("sample1", 5),
        ("sudoku", 26),
        ("hamiltonB", 13),
        ("journey", 6),
        ("stable", 5),
        ("schedule", 5),
        ("g2_fold1_f10", 1),
        ("ex4_comparison_unsat", None),
    ],
)
def test_other_peoples_tasks(shared_data, name, score):
    result = learn_task(shared_data("ilasp-tasks") / f"{name}.las", time_limit=300)
    assert (result.score, result.optimal, result.unsatisfiable) == (score, bool(score), not score)


def test_fastlas_is_refused_by_name(shared_data):
    with pytest.raises(DvaeError, match=r"line 6, column 8: .*FastLAS"):
        learn_task(shared_data("ilasp-tasks") / "aaai_presentation_task.las")


def test_the_time_limit_holds_in_grounding(task):
    result = learn_task(task(ENDLESS), time_limit=1)
    assert (result.stopped, result.score, result.unsatisfiable) == ("time_limit", None, False)
    assert "nothing found yet" in result.summary()


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_in_grounding_keeps_the_best_so_far(task, tmp_path):
    # The warning comes from the child, so Ctrl-C is being caught by then.
    path, saved = task(ENDLESS_NOISY + "#modeb(c(const(t)))."), tmp_path / "result.json"
    with subprocess.Popen(
        [sys.executable, "-m", "experiments.learn", f"--task={path}", f"--json={saved}"],
        cwd=Path(__file__).parents[2],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "no constant has type t" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Stopped by Ctrl-C" in process.communicate(timeout=120)[1]
    result = json.loads(saved.read_text())
    assert (result["stopped"], result["optimal"]) == ("interrupt", False)
    assert result["score"] in (5, None)


def test_a_crash_of_clingo_is_an_error_or_harmless(task):
    try:  # Whether this division traps depends on the processor.
        outcome = learn_task(task("p((-2147483647-1)/(-1)). #pos({},{}).")).summary()
    except DvaeError as error:
        outcome = str(error)
    assert "clingo stopped abruptly" in outcome or "Score 0" in outcome


def test_the_command_prints_as_ilasp_does(command, task, tmp_path):
    path = task("#modeh(p). #modeha(p). #modeb(q). #pos({p},{},{q.}). #pos(b@9,{},{p}).")
    out, saved = tmp_path / "rules.lp", tmp_path / "result.json"
    run = command("learn", f"--task={path}", "-q", "-na", f"--out={out}", f"--json={saved}")
    assert (run.stdout, run.stderr, out.read_text()) == ("p :- q.\n", "", "p :- q.\n")
    result = json.loads(saved.read_text())
    assert [result[key] for key in ("score", "optimal", "train_accuracy")] == [2, True, 1]
    listed = command("learn", f"--task={path}", "-s", "-nc", "-na", "-ml=1", "--max-rule-length=2")
    assert listed.stdout == "1 ~ p.\n2 ~ p :- q.\n2 ~ p :- not q.\n"
    assert "--folds is for tables" in command("learn", "--task=t", "--folds=2", ok=False).stderr


def test_the_command_says_why_there_is_no_solution(command, task, tmp_path):
    path = task("#modeh(p). #pos(a,{p},{},{x.}). #pos(b,{},{p},{x.}).")
    run = command("learn", f"--task={path}", f"--json={tmp_path / 'result.json'}")
    assert run.stdout == "UNSATISFIABLE\n"
    assert "a and b" in run.stderr
    assert json.loads((tmp_path / "result.json").read_text())["score"] is None


def table(rng):
    columns = {
        'cap "é"': ["x", "y\\", "Not", None],
        "price": ["0.5", "2", "3000000000", "7", None],
        "2nd": ["0", "1"],
    }
    cells = {name: tuple(rng.choices(values, k=16)) for name, values in columns.items()}
    return ItemTable(tuple(f"item\n{n}" for n in range(16)), cells)


@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        (0, {}),
        (1, {"max_literals": 2, "max_rules": 2, "penalty": 2}),
        (2, {"max_literals": 1, "max_rules": 3, "max_levels": 1, "penalty": 3}),
    ],
)
def test_a_written_ranking_task_has_the_same_score(tmp_path, seed, settings):
    rng = random.Random(seed)
    items = table(rng)
    worth = [(float(p or 2), s) for p, s in zip(*list(items.columns.values())[1:], strict=True)]
    choices = []
    for _ in range(40):
        pair = sorted(rng.sample(range(16), 2), key=worth.__getitem__, reverse=rng.random() < 0.2)
        choices.append(Choice(*(items.ids[k] for k in pair), rng.randint(1, 3), rng.random() < 0.1))
    learnt = learn_preferences(items, choices, prove=True, **settings)
    write_task(
        tmp_path / "task.las",
        Judgements.of_choices(items, choices),
        learnt,
        settings.get("penalty", 1),
    )
    again = learn_task(tmp_path / "task.las")
    assert (again.score, again.optimal, again.search) == (learnt.score, True, "ranking")
    assert learnt.length > 0
    # Without dvae's own line, which ILASP reads as a comment, the space can only be larger.
    text = (tmp_path / "task.las").read_text().replace("%!dvae", "%")
    (tmp_path / "task.las").write_text(text + "#max_penalty(1).")
    one = learn_preferences(items, choices, **settings | {"max_rules": 1, "max_literals": 1})
    assert learn_task(tmp_path / "task.las").score == one.score


@pytest.mark.parametrize("classes", [2, 3])
def test_a_written_label_task_has_the_same_score(tmp_path, classes):
    items = table(random.Random(3))
    rows = zip(items.ids, *items.columns.values(), strict=True)
    labels = {i: "a" if cap == "x" else "bc"[classes > 2 and n == "1"] for i, cap, _, n in rows}
    labels[items.ids[0]] = "b"
    learnt = learn_labels(items, labels, penalty=2, max_literals=2)
    write_task(tmp_path / "task.las", Judgements.of_labels(items, labels), learnt, penalty=2)
    again = learn_task(tmp_path / "task.las")
    assert (again.score, again.optimal) == (learnt.score, True)
    assert learnt.length > 0


def test_the_command_emits_what_it_solved(command, tmp_path):
    (tmp_path / "items.csv").write_text("id,size\na,1\nb,2\nc,3\nd,4\n")
    (tmp_path / "pairs.csv").write_text("winner,loser\nd,c\nc,b\nb,a\nd,a\n")
    flags = "--items=items.csv", "--pairs=pairs.csv", "--emit_task=t.las", "--json=r.json"
    command("learn", *flags, cwd=tmp_path)
    assert "#brave_ordering(choice1@1, item4, item3, <)." in (tmp_path / "t.las").read_text()
    score = json.loads((tmp_path / "r.json").read_text())["score"]
    assert learn_task(tmp_path / "t.las").score == score == 1
