import numpy as np
import pytest
from scipy.stats import entropy, ortho_group
from sklearn.decomposition import PCA


def one_sidedness(strengths, causes):
    """For each latent and side, the share of the latent's variance that the side explains."""
    shares = [
        np.var([strengths[side == height].mean(0) for height in range(3)], axis=0)
        for side in causes.T
    ]
    return (shares / strengths.var(0)).T


def test_factor_analysis_ignores_the_noisy_pixels_that_capture_pca(case):
    run = case("factor_analysis")
    assert run.match()[1] > 0.98
    assert run.match(PCA(1, random_state=0).fit_transform(run.pictures))[1] < 0.2


@pytest.mark.parametrize("rotation", [None, 1, 2, 3])
def test_ica_recovers_the_rectangles_under_any_rotation_of_the_mixture(case, train_on, rotation):
    run = case("ica")
    if rotation:
        # Turning the whitened sources leaves the mean and covariance, all that PCA sees, alone.
        pca = PCA(4, whiten=True, svd_solver="full")
        turned = pca.fit_transform(run.pictures) @ ortho_group.rvs(4, random_state=rotation)
        world = {"pictures": 0.3 + 0.3 * pca.inverse_transform(turned), "causes": run.causes}
        assert one_sidedness(turned, run.causes).max(1).min() < 0.8
        run = train_on("ica", world, latents=4, seed=rotation)
    shares = one_sidedness(run.strengths, run.causes)
    assert shares.max(1).min() > 0.99
    assert sorted(shares.argmax(1)) == [0, 0, 1, 1]


def test_sparse_ica_unmixes_sparse_sources_of_equal_variance(case):
    run = case("sparse_ica")
    assert run.match()[1].min() > 0.98
    assert run.match(PCA(4, random_state=0).fit_transform(run.pictures))[1].min() < 0.9


def test_a_sparse_autoencoder_gives_each_rare_cause_a_unit_that_is_otherwise_silent(case):
    run = case("sparse_ae")
    units, sizes = run.match()
    assert sizes.min() > 0.9
    assert np.mean(run.strengths[:, units][run.causes == 0] < 1e-4) > 0.8


def test_a_denoising_autoencoder_nears_the_best_possible_denoiser(case):
    run, noise = case("denoising_ae"), 0.5
    noisy = run.causes + noise * np.random.default_rng(1).standard_normal(run.causes.shape)
    drawn = run.decode(run.encode(0.5 + noisy @ run.patterns).values)
    error = np.mean(((drawn - 0.5) @ run.patterns.T - run.causes) ** 2)
    best = np.mean((np.tanh(noisy / noise**2) - run.causes) ** 2)  # A coin's posterior mean.
    assert error < 1.25 * best < noise**2 / (1 + noise**2)  # The last is the best linear one.


def test_a_contractive_code_is_flat_around_the_images_and_steep_between_them(case):
    run = case("contractive_ae")

    def slope(sources):
        steps = [0.5 + (sources + step) @ run.patterns for step in ([0.1, 0], [-0.1, 0])]
        ahead, behind = (run.encode(pictures).values for pictures in steps)
        return np.linalg.norm(ahead - behind, axis=1).mean()

    corners = np.unique(run.causes, axis=0)
    assert slope(corners * [0, 1]) > 10 * slope(corners)
    assert np.array_equal(
        np.sign((run.decode(run.seen.code.values) - 0.5) @ run.patterns.T), run.causes
    )


def test_predictability_minimisation_finds_a_binary_factorial_code_for_graded_causes(case):
    run = case("predictability_min")
    classes = run.seen.code.classes
    joint = entropy(np.unique(classes, axis=0, return_counts=True)[1], base=2)
    assert joint > 2.97  # Three bits from three units: they are even, and independent.
    assert np.mean(np.abs(run.strengths - classes) < 0.15) > 0.7
