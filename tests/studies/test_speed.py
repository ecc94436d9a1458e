import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import dvae
from dvae.elbo.terms import sample_noise
from dvae.models.table import build_model
from dvae.networks import thesis
from dvae.training.step import Context
from experiments.studies.speed import commands, device
from experiments.studies.speed.benchmark import as_text, benchmark

SHAPE = (64, 64, 1)
IMAGES = np.random.default_rng(0).integers(0, 256, (5, *SHAPE), np.uint8)
KEYS = jax.random.split(jax.random.key(0), len(IMAGES))


@pytest.fixture(scope="module")
def ours():
    options = {"network": "thesis", "likelihood": "bernoulli", "beta": 5, "beta_ramp": 0}
    model = build_model("gmm_full", options, SHAPE)
    params = model.init(IMAGES)
    return model, params, *loss_and_gradient(model, params)


def loss_and_gradient(model, params):
    context = Context(KEYS, jnp.zeros(()), jnp.mean)
    return jax.jit(
        jax.value_and_grad(lambda p: model.objective(p, IMAGES, context)["loss"].mean())
    )(params)


def test_the_fast_network_has_the_plain_ones_loss_and_gradients(ours):
    model, params, loss, gradient = ours
    plain = build_model("gmm_full", vars(model.config), SHAPE)
    plain.network = thesis.build(model.config, SHAPE, model.space.heads, 1, plain=True)
    plain_loss, plain_gradient = loss_and_gradient(plain, params)
    assert loss == pytest.approx(float(plain_loss), rel=1e-6)
    for found, expected in zip(*map(jax.tree.leaves, (gradient, plain_gradient)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def test_the_pytorch_peer_has_the_same_loss_and_gradient(ours):
    torch = pytest.importorskip("torch", reason="the benchmark extra is not installed")
    from experiments.studies.speed.pytorch import MixtureVae

    _, params, loss, gradient = ours
    encoder, decoder = (params[part]["params"] for part in ("encoder", "decoder"))
    peer = MixtureVae("thesis")
    channels_first = np.arange(1024).reshape(4, 4, 64).transpose(2, 0, 1).ravel()

    def tensor(array):
        return torch.tensor(np.array(array))

    def load(module, layer, rows=slice(None), columns=slice(None)):
        kernel = np.array(layer["kernel"])
        kernel = kernel.transpose(3, 2, 0, 1) if kernel.ndim == 4 else kernel[rows][:, columns].T
        module.load_state_dict({"weight": tensor(kernel), "bias": tensor(layer["bias"][columns])})

    for i in range(4):
        load(peer.down[2 * i], encoder[f"_Convolution_{i}"])
        load(peer.up[3 + 2 * i], decoder[f"_Convolution_{i}"])
    for trunk, i in zip(peer.trunks, (0, 3), strict=True):
        load(trunk[0], encoder[f"Dense_{i}"], rows=channels_first)
    for head, i in zip(peer.heads, (1, 2, 4), strict=True):
        load(head, encoder[f"Dense_{i}"])
    load(peer.hidden[0], decoder["Dense_0"])
    load(peer.up[0], decoder["Dense_1"], columns=channels_first)
    peer.mean = tensor(params["fixed"]["mean"]).view(1, 1, 64, 64)
    peer.spread = float(params["fixed"]["spread"])

    noise = jax.vmap(lambda key: sample_noise(key, 32, 2))(KEYS)
    theirs = peer(tensor(IMAGES).permute(0, 3, 1, 2) / 255, *map(tensor, noise), 5.0)
    theirs.backward()
    assert theirs.item() == pytest.approx(float(loss), rel=1e-5)
    expected = gradient["encoder"]["params"]["_Convolution_0"]["bias"]
    np.testing.assert_allclose(peer.down[0].bias.grad, expected, atol=1e-3 * np.abs(expected).max())


def test_the_benchmark_reports_each_batch_size():
    result = benchmark("light", [4], rounds=2, seconds=0)
    speeds = result["batches"]["4"]["images_a_second"]
    assert list(result["ratio_to_pytorch"]) == ["4"]
    assert (result["ratio_to_pytorch"]["4"] is None) == ("pytorch" not in speeds)
    assert len(speeds["dvae"]) == len(speeds["matrix_product_limit"]) == 2
    assert "Batch 4" in as_text(result)


def test_the_device_check_passes_on_a_cpu_and_notices_other_classes(tmp_path, monkeypatch):
    read, calls = device._read_on, []

    def flipped_on_the_first_device(*arguments):
        calls.append(calls[0] if calls else read(*arguments))
        return calls[0][0], calls[0][1] + len(calls)

    monkeypatch.setattr(device, "_read_on", flipped_on_the_first_device)
    monkeypatch.setitem(device._OPTIONS, "image_size", 32)
    checks = [*device.check_vae(tmp_path, "beta_vae", "light", 20), *device.check_encoder(24, 4)]
    assert [check.passed for check in checks] == [True, True, True, False, True, True]
    assert not device.Check("a term", float("nan"), 1).passed


def test_capping_at_avx2_hides_avx512_from_a_library_that_asks_the_processor():
    cpu = Path("/proc/cpuinfo")
    flags = cpu.read_text().split() if cpu.exists() else []
    if not ({"avx512f", "cpuid_fault"} <= set(flags) and shutil.which("cc")):
        pytest.skip("this needs AVX-512, a CPUID that can fault, and a C compiler")
    program = (
        "from experiments.studies.speed.avx2 import cap_at_avx2; cap_at_avx2();"
        "from numpy._core._multiarray_umath import __cpu_features__ as has;"
        "print(has['AVX2'], has['AVX512F'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "False"], done.stderr


def test_a_commands_time_is_compared_with_the_earlier_version_turn_by_turn(tmp_path):
    for version in ("now", "then"):
        (tmp_path / version / "experiments").mkdir(parents=True)
        (tmp_path / version / "experiments/__init__.py").touch()
        script = "import os; print(os.environ['DVAE_CACHE'], file=open('ran', 'a'))"
        (tmp_path / version / "experiments/demo.py").write_text(script)
    versions = commands.checkouts(str(tmp_path / "then")) | {dvae.__version__: tmp_path / "now"}
    now, then = commands.command_times("demo", tmp_path, versions, rounds=2)
    assert (now[1], then[1], then[-1]) == (dvae.__version__, "earlier", "-")
    assert float(now[-1].split()[0]) > 0
    assert len(set((tmp_path / "then/ran").read_text().splitlines())) == 2
