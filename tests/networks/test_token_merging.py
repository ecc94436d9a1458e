import jax
import numpy as np
import pytest

from dvae.networks.siglip import Block
from dvae.networks.token_merging import kept_tokens, merge


def by_loops(x, sizes, keys, keep):
    """Density-peak clustering of one image's tokens, a token at a time."""
    units = [key / np.linalg.norm(key) for key in keys.astype(float)]
    density = [sum(np.exp(20 * (own @ other - 1)) for other in units) for own in units]

    def distance(k):
        denser = [units[j] for j in range(len(x)) if density[j] > density[k]]
        return min((1 - units[k] @ other for other in denser), default=np.inf) * sizes[k] ** 0.5

    peaks = sorted(range(len(x)), key=distance)[::-1][:keep]
    nearest = [max(peaks, key=lambda peak: units[peak] @ own) for own in units]
    groups = [np.equal(nearest, peak) for peak in peaks]
    return [np.average(x[g], 0, sizes[g]) for g in groups], [sizes[g].sum() for g in groups]


@pytest.mark.parametrize("seed", range(3))
def test_merging_is_density_peak_clustering_and_loses_no_patch(seed):
    random = np.random.default_rng(seed)
    x, keys = random.standard_normal((2, 2, 12, 3), np.float32)
    keys += 2  # So alike that the densities differ by more than rounding.
    sizes = random.integers(1, 5, (2, 12)).astype(np.float32)
    merged, counts = jax.jit(merge, static_argnums=3)(x, sizes, keys, 5)
    for image in range(2):
        expected = by_loops(x[image], sizes[image], keys[image], 5)
        np.testing.assert_allclose(merged[image], expected[0], atol=1e-5)
        np.testing.assert_array_equal(counts[image], expected[1])
    np.testing.assert_array_equal(counts.sum(1), sizes.sum(1))


def test_merging_copies_of_tokens_changes_nothing_in_later_layers():
    distinct = np.random.default_rng(0).standard_normal((1, 3, 8), np.float32)
    x, block = distinct[:, [0, 1, 0, 0, 2, 1, 0]], Block(2, 16)
    params = block.init(jax.random.key(0), x)
    exact, _ = block.apply(params, *block.apply(params, x))
    merged, sizes = block.apply(params, *Block(2, 16, keep=3).apply(params, x))
    by_size = np.argsort(-sizes[0])
    assert sizes[0, by_size].tolist() == [4, 2, 1]
    np.testing.assert_allclose(merged[0, by_size], exact[0, [0, 1, 4]], atol=1e-4)


def test_a_flat_image_leaves_no_token_empty():
    flat = np.ones((1, 6, 2), np.float32)
    merged, counts = merge(flat, flat[..., 0], flat, 4)
    assert sorted(counts[0].tolist()) == [1, 1, 1, 3]
    np.testing.assert_allclose(merged, 1)


def test_any_depth_has_a_schedule_that_only_shrinks():
    assert kept_tokens(12, 196) == {5: 157, 7: 104, 9: 57}
    for depth in range(1, 41):
        kept = kept_tokens(depth, 4)
        assert 0 <= min(kept) <= max(kept) < depth
        assert [kept[layer] for layer in sorted(kept)] == sorted(kept.values(), reverse=True)
