from types import SimpleNamespace

import jax
import pytest

from dvae.networks.precision import fastest_precision


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ({"platform": "gpu", "compute_capability": "7.5"}, "float32"),  # A T4.
        ({"platform": "gpu", "compute_capability": "8.0"}, "bfloat16"),
        ({"platform": "gpu", "compute_capability": "12.0"}, "bfloat16"),
        ({"platform": "gpu", "compute_capability": "gfx906"}, "float32"),
        ({"platform": "tpu"}, "bfloat16"),
    ],
)
def test_bfloat16_is_chosen_only_where_the_hardware_has_it(monkeypatch, device, precision):
    monkeypatch.setattr(jax, "local_devices", lambda: [SimpleNamespace(**device)])
    assert fastest_precision() == precision
