"""What can be checked of GPUs, TPUs and clusters without having one."""

import os

import jax
import numpy as np
import pytest

from dvae.models.batching import in_batches
from dvae.models.table import build_model
from dvae.networks.siglip import Block
from dvae.training import batches, hosts
from dvae.training.compilation import compilation_cache
from dvae.training.session import Session
from dvae.training.step import Batch, TrainingConfig, initial_state, make_step
from experiments._command import Command
from experiments.studies.speed.device import VAES

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 32, 32, 3), np.uint8)
STEPS = [(name, {}) for name in VAES] + [
    ("gmm_full", {"network": "thesis", "likelihood": "gaussian_heads"}),
    ("gmm_full", {"network": "thesis", "likelihood": "bernoulli", "precision": "bfloat16"}),
]


def lowered(function, *arguments):
    return jax.export.export(jax.jit(function), platforms=["cuda", "tpu"])(*arguments).mlir_module()


@pytest.mark.parametrize(("name", "options"), STEPS)
def test_every_step_lowers_for_cuda_and_tpu(name, options, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    options = {"latents": 12, "beta": 3, "batch_size": 6, "products": "bfloat16"} | options
    model = build_model(name, options, IMAGES.shape[1:])
    with jax.disable_jit():
        state = jax.eval_shape(lambda: initial_state(model.init(IMAGES), model.config))
    batch = Batch(IMAGES[None], np.arange(6, dtype=np.int32)[None])
    step = make_step(model.objective, model.config, 10)
    text = jax.jit(step).trace(state, batch).lower(lowering_platforms=("cuda", "tpu")).as_text()
    assert ("stablehlo.convolution" in text) == ("network" in options)
    assert "callback" not in text


def test_the_pretrained_encoders_layer_lowers_for_cuda_and_tpu():
    block, tokens = Block(2, 16), np.zeros((1, 3, 8), np.float32)
    params = jax.eval_shape(block.init, jax.random.key(0), tokens)
    assert "dot_general" in lowered(block.apply, params, tokens)


def test_images_are_encoded_with_unrounded_products():
    def precision(batch):
        text = jax.jit(lambda x: x @ x.T).lower(batch).as_text()
        return np.full(len(batch), "HIGHEST" in text)

    assert in_batches(precision, np.ones((1, 2), np.float32)).all()


def test_images_that_fit_stay_on_the_device_and_give_the_same_batches(monkeypatch):
    config, found = TrainingConfig(steps=2, batch_size=4), []
    for memory in (0, 2 * IMAGES.nbytes, 10**9):
        monkeypatch.setattr(batches, "_device_bytes", lambda memory=memory: memory)
        stream = batches.batches(batches.image_examples(IMAGES), config, 0)
        found.append([batch.examples for batch in stream])
    assert [isinstance(own[0], jax.Array) for own in found] == [False, False, True]
    np.testing.assert_array_equal(found[2], found[0])


def test_commands_take_a_gpus_memory_only_as_they_need_it(monkeypatch):
    monkeypatch.setattr("experiments._command._log_to_stderr", lambda: None)
    for given, expected in (({}, "false"), ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true")):
        monkeypatch.setattr(os, "environ", given)
        with pytest.raises(SystemExit):
            Command("").run(lambda: None, [])
        assert given["XLA_PYTHON_CLIENT_PREALLOCATE"] == expected


def test_several_hosts_do_not_use_a_cache_that_only_one_would_write(monkeypatch):
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", None)
    with compilation_cache():
        during = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", before)
    assert during is None


def test_the_leader_listens_where_the_other_hosts_can_reach_it(monkeypatch):
    known = {"debian": "127.0.1.1", "localhost": "127.0.0.1", "node": "192.0.2.7"}
    monkeypatch.setattr(hosts.socket, "gethostbyname", lambda host: known.get(host, host))
    monkeypatch.delenv("JAX_COORDINATOR_BIND_ADDRESS", raising=False)
    assert hosts.bind_address("debian:7000") is None
    for address in ("localhost:7000", "127.0.0.1:7000", "node:7000"):
        assert hosts.bind_address(address) == address
    monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", "127.0.0.1:7000")
    assert hosts.bind_address("node:7000") is None


def test_a_follower_stops_with_the_leader_when_pca_is_already_fitted(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(hosts, "is_leader", lambda: False)
    monkeypatch.setattr(hosts, "from_leader", lambda action: asked.append(action.__name__) or True)
    build_model("pca", {"latents": 2}, IMAGES.shape[1:]).fit(IMAGES, Session(tmp_path, 0))
    assert len(asked) == 1
    assert "write" not in asked  # It would wait there for a leader that has gone on.
