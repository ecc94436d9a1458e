import numpy as np

from dvae.evaluation.simulated import choose
from dvae.models.request import make_request
from experiments.studies.thesis.chapter6 import mlp_accuracies
from experiments.studies.thesis.plan import make_plan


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
