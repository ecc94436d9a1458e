import itertools

from dvae.tables.items import ItemTable
from dvae.tables.write import write_table
from experiments.studies.planted_rules import planted_task
from experiments.studies.rule_accuracy import fruit_table


def test_the_planted_score_is_that_of_the_planted_rules():
    task = planted_task(5, 3, 400, seed=0)
    ranks = dict(zip(task.items.ids, task.rules.ranks(task.items), strict=True))
    missed = sum(ranks[choice.winner] >= ranks[choice.loser] for choice in task.choices)
    assert task.score == task.rules.length + missed
    assert 25 < missed < 55


def test_knowing_the_film_is_no_help_in_the_fruit_splits(tmp_path):
    frames = list(itertools.product(range(10), ["upright", "rotated"], range(4)))
    ids = tuple(map(str, range(len(frames))))
    rows = [(k, ["Apple", "Pear"][v % 2], f"v{v}", mount) for k, (v, mount, _) in enumerate(frames)]
    write_table(tmp_path / "factors.csv", ["id", "fruit", "variety", "mount"], rows)
    items = ItemTable(ids, {"film": tuple(f"{v} {mount}" for v, mount, _ in frames)})
    *table, leaking = fruit_table(items, tmp_path / "factors.csv", seed=0)
    assert [cell[:5] for row in table for cell in row[2:6]] == ["0.500"] * 8
    assert float(leaking[3][:5]) > 0.8
