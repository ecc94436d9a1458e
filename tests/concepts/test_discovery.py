import numpy as np
import pytest

from dvae.concepts.cuts import own_class
from dvae.concepts.latents import descriptive_latents
from dvae.concepts.pictures import examples
from dvae.errors import DvaeError
from dvae.models.code import Code

SIDE = np.arange(100) % 2


def code_of(*first_class_probabilities, variances=None):
    first = np.stack(np.broadcast_arrays(*first_class_probabilities, SIDE)[:-1], axis=1)
    probabilities = np.stack([first, 1 - first], axis=-1).astype(float)
    spread = None if variances is None else np.tile(variances, (100, 1))
    return Code(first[..., None], probabilities.argmax(-1), probabilities, spread)


def test_information_has_its_closed_forms():
    code = code_of(SIDE, 0.5, 1.0, 0.1 + 0.8 * SIDE)
    noisy = np.log(2) + 0.1 * np.log(0.1) + 0.9 * np.log(0.9)
    found = [own_class(code, latent).information for latent in range(4)]
    np.testing.assert_allclose(found, [np.log(2), 0, 0, noisy], atol=1e-9)


def test_variance_misses_a_latent_that_speaks_through_its_class_alone():
    code = code_of(0.1 + 0.8 * SIDE, SIDE, 0.3 + 0.4 * SIDE, 1.0, variances=[0.2, 1, 1, 0.1])
    assert [c.id for c in descriptive_latents(code)[1]] == ["c01", "c00"]
    assert [c.id for c in descriptive_latents(code, by_variance=True)[1]] == ["c00"]
    with pytest.raises(DvaeError, match="no variance"):
        descriptive_latents(code_of(SIDE), by_variance=True)


def test_examples_come_from_the_surer_half_of_their_class():
    code = code_of(np.linspace(0.01, 0.99, 100))
    found = examples(own_class(code, 0), 0, 6)
    assert len(set(found)) == 6
    assert found.min() >= 75
