"""Effects against statsmodels, and the answers that they lead to."""

import json
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.stats import t

import dvae
from dvae.errors import DvaeError
from dvae.learning.clustered import ClusteredLeastSquares
from dvae.learning.result import Result
from dvae.present.forest import forest_plot
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import as_table, noisy_choices
from experiments.studies.questions.effects import Design, simulate


def learn(judged, **options):
    return dvae.learn_preferences(judged.items, judged, folds=0, **options)


def frame_of(judged):
    frame = judged.items.to_pandas().iloc[judged.shown[0]].reset_index(drop=True)
    return frame.assign(rating=judged.outcomes, item=judged.shown[0], person=judged.people)


@pytest.mark.filterwarnings("ignore:invalid value")  # In the errors of the intercepts.
@pytest.mark.parametrize("seed", range(3))
def test_effects_agree_with_least_squares_clustered_by_item_and_person(seed):
    judged = simulate(Design("", 30, 0.3), np.random.default_rng(seed))
    leanings = np.random.default_rng(seed).normal(0, 0.3, 30)[judged.people]
    judged = replace(judged, outcomes=judged.outcomes + leanings * frame_of(judged).x0.to_numpy())
    result, frame = learn(judged, test=["x0"], max_conditions=1, forbid=["x0"]), frame_of(judged)
    (effect,), clusters = result.effects, {"groups": frame[["item", "person"]].to_numpy()}
    assert result.rules.phrases() == ["prefer higher x1"]
    ours = {"x0": (effect.estimate, effect.error)}
    ours["x0 + x1"] = effect.adjusted_estimate, effect.adjusted_error
    for terms, (estimate, error) in ours.items():
        fit = smf.ols(f"rating ~ {terms} + C(person)", frame).fit(
            cov_type="cluster", cov_kwds=clusters
        )
        assert estimate / effect.step == pytest.approx(fit.params["x0"], rel=2e-3)
        assert error / effect.step == pytest.approx(fit.bse["x0"], rel=2e-3)


def test_the_errors_of_choices_sum_over_all_that_share_an_item_or_a_person():
    random = np.random.default_rng(0)
    values = random.normal(size=(12, 1))
    choices = noisy_choices(
        items := as_table(values), values[:, 0] + random.normal(size=12), 150, random
    )
    judged = Judgements.of_choices(items, choices)
    (outcomes,) = judged.target.in_own_units(judged)
    slope = ClusteredLeastSquares(judged, outcomes).slope(values[:, 0], values[:, :0])
    lead = np.subtract(*values[judged.shown, 0])
    assert slope.estimate == pytest.approx(50 * lead.sum() / (lead @ lead))
    scores = lead * (50 - slope.estimate * lead) / (lead @ lead)
    share = (judged.shown[:, None, :, None] == judged.shown[None, :, None]).any(axis=(0, 1))
    assert slope.error**2 == pytest.approx(scores @ share @ scores * 12 / 11)


def test_each_concept_gets_one_of_three_answers_and_a_plot():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 3))
    values[:, 1] = 0.6 * values[:, 0] + 0.8 * values[:, 1]
    items = as_table(values)
    name = "<b>&"
    items = replace(
        items, columns={**items.columns, name: ("a", "b", "c") * 100, "same": ("1",) * 300}
    )
    judged = Judgements.of_ratings(items, items.ids, 2 * values[:, 0] + random.normal(size=300))
    result = learn(judged, test=["x0", "x1", "x2", name, "same"])
    answers = {effect.concept: effect.answer for effect in result.effects}
    assert answers == {
        "x0": "matters",
        "x1": "matters, but the rule covers it",
        **dict.fromkeys(["x2", "<b>& is a", "<b>& is b", "<b>& is c", "same"], "no sign"),
    }
    assert result.effects[-1].interval is None
    assert "x1: matters, but the rule covers it" in str(result)
    assert Result.from_json(json.loads(json.dumps(result.to_json()))).effects == result.effects
    assert "<b>& is a" in ET.fromstring(forest_plot(result)).itertext()


def test_intervals_widen_with_the_number_tested_but_not_for_copies():
    judged = simulate(Design("", 1, 1.0), np.random.default_rng(0))
    judged = replace(judged, outcomes=np.random.default_rng(1).normal(size=len(judged)))
    columns = judged.items.columns
    judged = judged.over(replace(judged.items, columns={**columns, "copy": columns["x2"]}))

    def width(*names):
        effect = learn(judged, test=["x2", *names], forbid=list(columns)[:2]).effects[0]
        assert effect.adjusted_estimate == effect.estimate
        return np.diff(effect.interval)[0] / effect.error / 2

    assert width() == pytest.approx(1.97, abs=0.03) == width("copy")
    assert width(*(f"x{k}" for k in range(3, 12))) == pytest.approx(2.84, abs=0.05)


@pytest.mark.parametrize("as_choices", [False, True])
def test_a_control_removes_what_only_tells_folders_apart(as_choices):
    random = np.random.default_rng(0)
    values, studio = random.normal(size=(240, 3)), np.arange(240) % 2
    values[:, 0] += 3 * studio
    ids = tuple(f"{'studio' if own else 'home'}/{k}.jpg" for k, own in enumerate(studio))
    items = replace(as_table(values), ids=ids)
    liking = 3 * studio + 0.7 * values[:, 1]
    judged = Judgements.of_ratings(items, ids, liking + random.normal(0, 0.7, 240))
    if as_choices:
        judged = Judgements.of_choices(items, noisy_choices(items, liking, 1500, random))
    plain, fixed = (
        dvae.learn_preferences(items, judged, test=["x0", "x1"], control=control)
        for control in ([], ["folder"])
    )
    assert "x0" in plain.rules.phrases()[0]
    assert [effect.answer for effect in plain.effects] == ["matters", "matters"]
    assert (fixed.rules.phrases()[0], fixed.verdict) == ("prefer higher x1", "clear")
    assert all(fixed.rules.guesses[1:])
    assert [effect.answer for effect in fixed.effects] == ["no sign", "matters"]
    assert "hold folder fixed" in str(fixed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": ["x99"]}, "--test: .*no column 'x99'"),
        ({"control": ["price"]}, "--control: .*no column 'price'"),
        ({"control": ["folder"]}, "every judged item has the same 'folder'"),
        ({"control": ["x0"], "test": ["x0"]}, "both tested and held fixed"),
        ({"control": ["x0"], "nominal": ["x0"]}, "values among 200"),
        ({"control": ["x0"], "form": "priorities"}, "needs rules of points"),
        ({"segments": 2}, "needs at least 4 people"),
    ],
)
def test_what_cannot_be_answered_is_refused(options, message):
    with pytest.raises(DvaeError, match=message):
        learn(simulate(Design("", 1, 1.0), np.random.default_rng(0)), **options)


def test_a_few_raters_who_agree_by_luck_do_not_make_a_null_concept_matter():
    beyond = []
    for seed in range(150):
        judged = simulate(Design("", 4, 1.0), np.random.default_rng([7, seed]))
        fit = ClusteredLeastSquares(judged, *judged.target.in_own_units(judged))
        values = np.array([judged.items.columns[f"x{k}"] for k in range(12)], float).T
        slopes = [fit.slope(own, values[:, :2]) for own in values.T[2:]]
        beyond += [t.sf(abs(own.estimate) / own.error, own.freedom) < 0.0025 for own in slopes]
    assert np.mean(beyond) <= 0.005


def test_a_scale_whose_middle_is_liked_matters():
    random = np.random.default_rng(0)
    values = np.column_stack([np.linspace(-2, 2, 200), random.normal(size=200)])
    items, liking = as_table(values), 1.0 * (np.abs(values[:, 0]) < 1) + random.normal(0, 0.2, 200)
    result = learn(Judgements.of_ratings(items, items.ids, liking), test=["x0", "x1"])
    assert [effect.answer for effect in result.effects] == ["matters", "no sign"]
    assert "no clear slope" in str(result)


def test_a_control_that_decides_the_labels_leaves_no_rule():
    items = as_table(np.random.default_rng(0).normal(size=(80, 2)))
    shops = tuple("A" if float(cell) > 0 else "B" for cell in items.columns["x0"])
    items = replace(items, columns={**items.columns, "shop": shops})
    with pytest.raises(DvaeError, match="only restates them"):
        dvae.learn_labels(items, dict(zip(items.ids, shops, strict=True)), control=["shop"])
