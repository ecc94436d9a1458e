import json

import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.evaluation.evaluate import evaluate
from dvae.tables.items import ItemTable
from dvae.tables.write import write_items


def factors(count, seed=0):
    random = np.random.default_rng(seed)
    columns = {
        "size": tuple(map(str, random.random(count))),
        "shape": tuple(random.choice(["round", "square", "flat"], count).tolist()),
        "lit": tuple(random.choice(["no", "yes"], count).tolist()),
    }
    return ItemTable(tuple(f"{i}.png" for i in range(count)), columns)


def rows(table, order, names=None):
    columns = {
        name: tuple(table.columns[name][i] for i in order) for name in names or table.columns
    }
    return ItemTable(tuple(table.ids[i] for i in order), columns)


@pytest.mark.parametrize("names", [["lit", "size", "shape"], ["shape", "lit", "size"]])
def test_the_permuted_factors_get_the_perfect_codes_scores(names):
    truth = factors(300)
    code = rows(truth, np.random.default_rng(len(names[0])).permutation(300), names)
    result = evaluate(code, truth, preferences=0)
    assert result.scores == result.perfect
    assert result.scores["concept_accuracy"] == 1
    assert result.scores["factors_discovered"] == ["size", "shape", "lit"]


def test_rules_recover_preferences_from_the_perfect_code_and_not_from_noise():
    noise = factors(400, seed=1)
    code = ItemTable(noise.ids, {name: noise.columns[name] for name in ("shape", "lit")})
    result = evaluate(code, factors(400), preferences=3)
    assert result.perfect["rule_accuracy"]["median"] == 1
    assert result.scores["rule_accuracy"]["median"] == pytest.approx(0.5, abs=0.06)
    assert result.scores["factors_discovered"] == []


def test_few_shuffled_repeated_labels_give_finite_scores_or_the_reason(tmp_path, command):
    truth = factors(100)
    write_items(tmp_path / "items.csv", truth)
    some = np.random.default_rng(0).permutation(100)[:37].tolist()
    lines = [f"{i}.png,{truth.columns['lit'][i]},same" for i in some + some[:5]]
    (tmp_path / "factors.csv").write_text("\n".join(["id,lit,constant", *lines]))
    flags = ["--items=items.csv", "--labels=factors.csv", "--json=out.json", "--preferences=2"]
    printed = command("evaluate", *flags, cwd=tmp_path).stdout
    scores = json.loads((tmp_path / "out.json").read_text())
    assert (scores["labelled"], scores["concept_accuracy"]) == (37, 1)
    assert scores["left_out"] == {"constant": "all its labels are the same."}
    assert "Left out constant" in printed


def test_a_code_without_concepts_scores_as_the_majority_does():
    truth = factors(300)
    result = evaluate(ItemTable(truth.ids, {}), truth, preferences=1)
    assert result.scores["factors"]["lit"]["accuracy"] == pytest.approx(0.5, abs=0.1)
    assert "0 concepts" in str(result)


def test_what_cannot_be_scored_is_refused():
    truth = factors(100)
    with pytest.raises(DvaeError, match="only 4 of the items are labelled"):
        evaluate(truth, rows(truth, range(4)))
    with pytest.raises(DvaeError, match="no column 'colour'"):
        evaluate(truth, truth, factors=["colour"])
