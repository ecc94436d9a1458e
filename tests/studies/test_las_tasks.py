from itertools import product

import clingo
import pytest

from dvae.learning.tasks import learn_task
from experiments.studies import las_examples, las_tasks


def solve(tmp_path, text):
    (tmp_path / "task.las").write_text(text)
    return learn_task(tmp_path / "task.las", time_limit=300)


def cost(rules, facts):
    control = clingo.Control(["--warn=none"])
    control.add(" ".join([*rules, facts, ":~ . [0@1] :~ . [0@2]"]))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        return next(iter(models)).cost


def test_the_thesis_table_has_its_scores():
    rows = list(las_tasks.thesis_table(1, 300))
    assert [row[2:4] for row in rows] == [("2", "yes"), ("2", "yes"), ("1", "yes")]


def test_bicycles_are_ranked_as_in_the_thesis(tmp_path):
    rules = solve(tmp_path, las_examples.bicycle()).rules
    costs = [cost(rules, f"saddle({s}). tire({t}).") for s, t in las_examples.BICYCLES]
    assert costs[0] < costs[1] < costs[2] < costs[3]


def test_chairs_are_ranked_by_leg_style_alone(tmp_path):
    rules = solve(tmp_path, las_examples.leg_style()).rules
    costs = {1: set(), 2: set()}
    for chair in product((1, 2), repeat=4):
        facts = " ".join(f"attr({k},{value})." for k, value in enumerate(chair, 1))
        costs[chair[2]].add(tuple(cost(rules, facts)))
    [preferred], [other] = costs[2], costs[1]
    assert preferred < other


@pytest.mark.parametrize(("problem", "penalty", "score"), [(1, None, 6), (3, 3, 24)])
def test_monks(shared_data, tmp_path, problem, penalty, score):
    train, test = (
        las_examples.read_robots(shared_data("monks") / f"monks-{problem}.{part}")
        for part in ("train", "test")
    )
    constants = problem == 3
    result = solve(tmp_path, las_examples.monks(train, constants=constants, penalty=penalty))
    assert (result.score, result.optimal, result.search) == (score, True, "classification")
    assert las_tasks.monks_accuracy(result.rules, test, constants=constants) == 1
    assert las_tasks.monks_accuracy(result.rules[:1], test, constants=constants) < 1
