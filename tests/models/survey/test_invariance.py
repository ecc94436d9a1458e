import numpy as np
import pytest
from sklearn.metrics.cluster import contingency_matrix

from dvae.models.table import build_model
from experiments.studies.survey.runs import components
from experiments.studies.survey.toys import places_found


@pytest.mark.parametrize("model", ["isa", "block_sparse_ae"])
def test_a_pool_tells_how_strong_its_cause_is_whatever_the_phase(case, model):
    run = case(model)
    pools, sizes = run.match()
    assert len(set(pools)) == 3
    assert sizes.min() > 0.95
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = 1.5 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    code = run.encode(0.5 + circle @ run.patterns[:2])
    concepts = {concept.latent: concept for concept in run.seen.concepts.concepts}
    assert [set(concepts[pool].read(code).classes) for pool in pools] == [{1}, {0}, {0}]
    assert np.ptp(code.values[:, pools[0], 1:], axis=0).min() > 1.8  # The direction goes round.


def test_block_sparsity_silences_a_spare_pool(case):
    run = case("block_sparse_ae")
    assert {concept.latent for concept in run.seen.concepts.concepts} == set(run.match()[0])
    spare, used, *_ = np.sort(run.strengths.mean(0))
    assert spare < 0.1 * used


def test_isa_charges_for_a_pools_length_and_not_for_its_members():
    model = build_model("isa", {"latents": 2, "pool": 2}, (32, 32, 1))
    points = np.array([[5, 0, 0, 0], [3, 4, 0, 0], [3, 0, 4, 0]], np.float32)
    terms = model.objective({"filters": np.eye(4).reshape(4, 2, 2)}, points, None)
    np.testing.assert_allclose(terms["penalty"], np.array([5, 5, 7]) / 2, atol=0.01)


def test_each_cooperative_quantiser_learns_one_shape_in_all_its_places(case):
    run = case("cvq")
    places = places_found(components(run.seen))
    assert min(places.values()) >= 13, places
    # The latents' classes tell where each shape is, unless the others hide it.
    counts = [
        [contingency_matrix(c, x).max(1).sum() for c in run.seen.code.classes.T]
        for x in run.causes.T
    ]
    assert sorted(np.argmax(counts, axis=1)) == [0, 1, 2]
    assert np.max(counts, axis=1).min() > 0.65 * len(run.causes)
