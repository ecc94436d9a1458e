from types import SimpleNamespace

import numpy as np
import pytest

from dvae.evaluation.simulated import choose
from dvae.models.request import make_request
from experiments.studies.thesis import claims
from experiments.studies.thesis.chapter6 import mlp_accuracies
from experiments.studies.thesis.likelihood import with_section
from experiments.studies.thesis.plan import make_plan
from experiments.studies.thesis.tables import Selections

GREY = "gmm_full, grey, Bernoulli, β=5"


def test_every_planned_run_is_valid_and_the_baseline_gets_the_same_settings(tmp_path):
    plan = make_plan(tmp_path, tmp_path / "faces", 3000)
    models = {make_request(job.options).model for job in plan.jobs()}
    assert models == {"gmm_full", "gmm_mean_field", "gmm_anchored", "beta_vae", "gumbel", "pca"}
    for label, jobs in plan.accuracy.items():
        assert len(jobs) >= 3
        if label.startswith("gmm_full") and "sampled" not in label:
            twins = plan.accuracy[label.replace("gmm_full", "beta_vae")]
            assert [j.options | {"model": "beta_vae"} for j in jobs] == [j.options for j in twins]


def test_the_mlp_learns_a_linear_preference():
    random = np.random.default_rng(0)
    means = random.normal(size=(400, 4))
    seen, unseen = (choose(means[:, 0], rows, 80, random) for rows in np.split(np.arange(400), 2))
    right, reversed_ = mlp_accuracies(means, seen, [unseen, unseen[:, ::-1]])
    assert right > 0.9
    assert reversed_ < 0.1


@pytest.fixture
def verdicts(tmp_path, monkeypatch):
    """Gives the claims that fail, in a made-up study where all hold until `change` is applied."""
    plan = make_plan(tmp_path, tmp_path / "faces", 3000)
    found = {job.folder: {"factors": 3, "classes": 2.0, "accuracy": 0.8} for job in plan.jobs()}
    for job in plan.jobs():
        found[job.folder] |= {"concepts": 0, "loss": 5, "reconstruction": 5}
        found[job.folder]["factors"] -= job.options["model"] == "gumbel"
    found[plan.faces["full"].folder]["loss"] = 4
    found[plan.faces["mean field"].folder]["reconstruction"] = 4
    found[plan.chairs["full"].folder]["classes"] = 4.0
    study = SimpleNamespace(plan=plan, latents=[0, 12], selections=Selections(8, 6, 6))
    medians = {"true factors": 0.9, "beta_vae": 0.86, "gmm_full": 0.8, "MLP": 0.87}
    study.unwritten, study.written = {k: [v] for k, v in medians.items()}, {"recovered": True}
    study.put = lambda jobs, **values: [found[job.folder].update(values) for job in jobs]
    readers = {
        "result": lambda job: found[job.folder] | {"terms": found[job.folder]},
        "discovered": lambda job: found[job.folder]["factors"],
        "classes_in_use": lambda job: found[job.folder]["classes"],
        "over_seeds": lambda jobs, _: [found[job.folder]["accuracy"] for job in jobs],
        "selections": lambda _: study.selections,
        "read_concepts": lambda _: [
            SimpleNamespace(concepts=[SimpleNamespace(latent=i) for i in study.latents])
        ],
    }
    for name, reader in readers.items():
        monkeypatch.setattr(claims, name, reader)

    def failing(change):
        change(study)
        every = claims.claims([plan], [{"written": study.written, "unwritten": study.unwritten}])
        assert len(every) == 16
        return [f"{claim.thesis} {claim.ours}" for claim in every if not claim.held]

    failing.study = study
    return failing


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: s.put([s.plan.collapse["faces, uniform"]], concepts=8), "faces, uniform: 8"),
        (lambda s: s.put([s.plan.faces["dβ-VAE"]], factors=2), "On faces, most"),
        (lambda s: s.put([s.plan.chairs["dβ-VAE"]], factors=2), "On chairs, most"),
        (lambda s: s.put(list(s.plan.chairs.values())[1:4], classes=3.0), "only about two"),
        (lambda s: s.put([s.plan.faces["full"]], factors=2), "as many factors"),
        (lambda s: s.put([s.plan.faces["anchored"]], loss=3), "lowest loss"),
        (lambda s: s.put([s.plan.faces["full"]], reconstruction=3), "reconstructs best"),
        (lambda s: setattr(s, "latents", range(10)), "10 of its 10"),
        (lambda s: setattr(s, "selections", Selections(8, 6, 5)), "posterior variance"),
        (lambda s: s.put([s.plan.chairs["dβ-VAE"]], classes=4.0), "more evenly"),
        (lambda s: s.put(s.plan.accuracy["gmm_full, β=250"][:3], accuracy=0.86), "With β=250"),
        (lambda s: s.put(s.plan.accuracy[GREY][:2], accuracy=0.74), "With grey"),
        (lambda s: s.written.update(recovered=False), "On 0 of 1"),
        (lambda s: s.unwritten.update({"true factors": [0.8]}), "true factors"),
        (lambda s: s.unwritten.update(gmm_full=[0.86]), "beat rules"),
        (lambda s: s.unwritten.update(MLP=[0.89]), "within 0.02"),
    ],
)
def test_each_verdict_turns_on_its_own_figures(verdicts, change, words):
    assert verdicts(lambda study: None) == []
    (failed,) = verdicts(change)
    assert words in failed


def test_a_verdict_follows_the_median_and_ignores_the_other_prior(verdicts):
    assert not verdicts(lambda s: s.put(s.plan.accuracy["gmm_full, β=250"][:1], accuracy=0.1))
    assert not verdicts(lambda s: s.put([s.plan.collapse["faces, GCDF"]], concepts=9))


def test_a_verdict_needs_three_seeds_and_a_test_that_could_fail(verdicts):
    study = verdicts.study
    task = {"written": study.written, "unwritten": study.unwritten}

    def undecided(seeds):
        every = claims.claims([study.plan] * seeds, [task] * seeds)
        return [claim.thesis for claim in every if claim.verdict == "not decided"]

    assert len(undecided(2)) == 14  # All but Table 5.4, which has its own seeds.
    assert undecided(3) == []
    study.put(study.plan.faces.values(), factors=1)
    assert [thesis[:8] for thesis in undecided(3)] == ["On faces"] * 2


def test_seeds_that_disagree_decide_nothing():
    held, failed = (claims.Claim("5.1", "", "", outcome) for outcome in (True, False))
    assert claims.combined([held, held, failed]).verdict == "not decided"
    assert claims.combined([failed] * 3).verdict == "did not hold"


def test_the_likelihoods_replace_their_own_section_and_nothing_else():
    score = {"log_likelihood": 9, "standard_error": 1, "elbo": 7, "rate": 2, "distortion": -9}
    score |= {"images": 5, "notes": []}
    once = with_section("# Page\n\n## Claims\nheld\n", {"full": score})
    twice = with_section(once, {"full": score | {"notes": ["No bound."]}})
    assert twice.startswith("# Page\n\n## Claims\nheld\n")
    assert twice.endswith("| full | 9 ± 1 | 7 | 2.0 | -9 | no |\n")
    assert twice == once.replace("| yes |", "| no |")
