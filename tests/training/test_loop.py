"""The loop on a one-weight model, so that faults can be placed exactly."""

import logging
import signal
import struct

import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX.proto.event_pb2 import Event

import dvae
from dvae.errors import DvaeError
from dvae.runs.metrics import read_metrics
from dvae.training import schedules
from dvae.training.batches import Examples, batch_indices
from dvae.training.checkpoints import Checkpoint, Checkpoints, digest
from dvae.training.loop import optimise
from dvae.training.session import Session
from dvae.training.step import TrainingConfig, make_optimiser

VALUES = np.linspace(1, 3, 7, dtype=np.float32)
CONFIG = TrainingConfig(steps=100, batch_size=4, learning_rate=0.1)


def distance(params, values, context):
    noise = jax.vmap(jax.random.normal)(context.keys)
    return {"loss": (params["centre"] - values + 0.1 * noise) ** 2}


def run(folder, objective=distance, **session):
    folder.mkdir(exist_ok=True)
    session = Session(folder, CONFIG.steps, **{"save_every": 0} | session)
    examples = Examples(7, VALUES.__getitem__)
    optimise(objective, lambda: {"centre": jnp.zeros(())}, examples, CONFIG, session)
    return Checkpoints(folder).newest()


def losses(folder):
    return [(row["step"], row["loss"]) for row in read_metrics(folder)]


def flip_a_bit(checkpoint_folder):
    largest = max(
        (p for p in checkpoint_folder.rglob("*") if p.is_file()), key=lambda p: p.stat().st_size
    )
    content = bytearray(largest.read_bytes())
    content[len(content) // 2] ^= 4
    largest.write_bytes(content)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return run(folder), folder


def test_it_finds_the_mean_and_keeps_two_checkpoints(unbroken):
    checkpoint, folder = unbroken
    assert checkpoint.params["centre"] == pytest.approx(2, abs=0.1)
    assert Checkpoints(folder).steps() == [80, 100]


def test_metrics_also_go_to_tensorboard(unbroken):
    content, logged = (unbroken[1] / "events.out.tfevents.dvae").read_bytes(), []
    while content:
        (size,) = struct.unpack("<Q", content[:8])
        event = Event.FromString(content[12 : 12 + size])
        logged += [(event.step, v.simple_value) for v in event.summary.value if v.tag == "loss"]
        content = content[16 + size :]
    np.testing.assert_allclose(logged, losses(unbroken[1]), rtol=1e-6)


def test_pinned_checkpoints_are_kept(tmp_path):
    run(tmp_path, pinned=lambda: [20])
    assert Checkpoints(tmp_path).steps() == [20, 80, 100]


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)]
)
def test_a_signal_saves_and_the_resumed_run_equals_an_unbroken_one(
    tmp_path, unbroken, number, ending, monkeypatch
):
    log = Session.log

    def log_and_signal(session, step, metrics):
        log(session, step, metrics)
        if step == 40:
            signal.raise_signal(number)

    monkeypatch.setattr(Session, "log", log_and_signal)
    with pytest.raises(ending):
        run(tmp_path, save_every=1e9)
    assert Checkpoints(tmp_path).steps() == [40]
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 60, "loss": 9}\n{"step": 8')
    assert digest(run(tmp_path).params) == digest(unbroken[0].params)
    assert losses(tmp_path) == losses(unbroken[1])


def test_a_non_finite_term_is_named_and_the_last_good_checkpoint_kept(tmp_path):
    def objective(params, values, context):
        fit = distance(params, values, context)["loss"]
        kl = jnp.log(0.495 - context.progress) * params["centre"] * 1e-6
        return {"loss": fit + kl, "reconstruction": fit, "kl": kl}

    with pytest.raises(DvaeError, match=r"step 51: kl became non-finite.*step 40 is kept"):
        run(tmp_path, objective)
    checkpoint = Checkpoints(tmp_path).newest()
    assert checkpoint.step == 40
    assert np.isfinite(checkpoint.params["centre"])


def test_a_full_disk_loses_nothing_saved(tmp_path, unbroken, monkeypatch):
    save = ocp.Checkpointer.save

    def failing(self, path, **options):
        if path.name == "60":
            path.with_suffix(".orbax-checkpoint-tmp").mkdir()
            raise OSError(28, "No space left on device")
        save(self, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(ocp.Checkpointer, "save", failing)
        with pytest.raises(DvaeError, match="the disk is full"):
            run(tmp_path)
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["20", "40"]
    assert digest(run(tmp_path).params) == digest(unbroken[0].params)


def test_an_empty_newest_checkpoint_is_set_aside_and_made_again(tmp_path, unbroken):
    run(tmp_path)
    (tmp_path / "checkpoints" / "100").rename(tmp_path / "elsewhere")
    (tmp_path / "checkpoints" / "100").mkdir()
    assert digest(run(tmp_path).params) == digest(unbroken[0].params)
    assert (tmp_path / "checkpoints" / "100.damaged").is_dir()


def test_a_flipped_bit_is_noticed(tmp_path, caplog):
    checkpoints, random = Checkpoints(tmp_path), np.random.default_rng(0)
    for step in (1, 2):
        checkpoints.save(Checkpoint(step, {"w": random.random(100_000, np.float32)}))
    flip_a_bit(tmp_path / "checkpoints" / "2")
    with caplog.at_level(logging.WARNING):
        assert checkpoints.newest().step == 1
    assert "damaged" in caplog.text
    flip_a_bit(tmp_path / "checkpoints" / "1")
    with pytest.raises(DvaeError, match="Every checkpoint is damaged"):
        checkpoints.newest(set_aside=True)
    assert checkpoints.steps() == [1, 2]


@given(st.integers(1, 30), st.integers(1, 70))
def test_every_epoch_holds_every_example_once(count, batch_size):
    config = TrainingConfig(batch_size=batch_size)
    stream = np.concatenate([batch_indices(count, config, step) for step in range(count)])
    assert (np.sort(stream.reshape(-1, count)) == np.arange(count)).all()


def test_the_temperature_is_equation_4_1_for_500_000_steps():
    steps = np.array([0, 999, 1000, 7000, 35_500, 69_999, 70_000, 499_999])
    expected = np.maximum(0.5, np.exp(-1e-5 * 1000 * (steps // 1000)))
    np.testing.assert_allclose(schedules.temperature(jnp.array(steps) / 500_000), expected, 1e-6)


def test_beta_rises_geometrically_and_then_holds():
    found = schedules.ramped_beta(100, 0.4, jnp.array([0, 0.2, 0.4, 1]))
    np.testing.assert_allclose(found, [1, 10, 100, 100], rtol=1e-5)
    assert schedules.ramped_beta(100, 0, jnp.zeros(())) == 100


def test_weight_decay_reaches_the_matrices_of_a_model_without_flax():
    optimiser = make_optimiser(TrainingConfig(weight_decay=2, schedule="constant"))
    params = {"inner": jnp.ones((2, 2)), "bias": jnp.ones(2)}
    updates, _ = optimiser.update(optax.tree.zeros_like(params), optimiser.init(params), params)
    np.testing.assert_allclose(updates["inner"], -0.002)
    assert not updates["bias"].any()


def test_several_steps_a_dispatch_give_the_same_weights_and_metrics_as_one(tmp_path, monkeypatch):
    def trained(name):
        options = {"data": "chairs:count=40", "image_size": 16, "latents": 2, "batch_size": 6}
        dvae.train(tmp_path / name, model="denoising_ae", steps=30, **options)
        losses = [(row["step"], row["loss"]) for row in read_metrics(tmp_path / name)]
        return [np.array(losses), *jax.tree.leaves(dvae.load(tmp_path / name).params)]

    together = trained("together")
    monkeypatch.setattr("dvae.training.loop.steps_a_call", lambda *_: 1)
    for ours, alone in zip(together, trained("alone"), strict=True):
        np.testing.assert_allclose(ours, alone, rtol=1e-4, atol=1e-6)
