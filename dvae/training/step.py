"""Optimiser steps, pmapped over every device of every host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from dvae.runs.options import Options, option

Params = dict[str, Any]
Metrics = dict[str, Array]
AXIS = "devices"


@dataclass(frozen=True)
class TrainingConfig(Options):
    """The options of every model that learns by gradient."""

    steps: int = option("steps")
    batch_size: int = option("batch_size")
    learning_rate: float = option("learning_rate")
    schedule: str = option("schedule")
    clip: float = option("clip")
    weight_decay: float = option("weight_decay")


class State(NamedTuple):
    step: Array
    params: Params
    optimiser: optax.OptState


class Batch(NamedTuple):
    """Examples, laid out as [device, example, ...]. Those of several steps follow one another.

    Attributes:
        examples: What the model's batches carry: an array of images, or a tree of arrays.
        positions: Each example's place in the whole batch. Places past its end are padding.
    """

    examples: Any
    positions: Any


class Context(NamedTuple):
    """What an objective knows of the step.

    Attributes:
        keys: One key an example. They do not depend on the number of devices.
        progress: The share of the run that is done, which stays at 1 if the run is extended.
        average: The mean over the whole batch, on all devices, of one value an example.
        gather: The rows of the whole batch, from this device's rows.
    """

    keys: Array
    progress: Float[Array, ""]
    average: Callable[[Array], Array]
    gather: Callable[[Array], Array] = jnp.asarray


# Gives each example's `loss`, and any other terms to log.
Objective = Callable[[Params, Any, Context], Metrics]


def make_optimiser(config: TrainingConfig) -> optax.GradientTransformation:
    rate: Any = config.learning_rate
    if config.schedule == "cosine":
        warm_up = min(100, config.steps // 10)
        rate = optax.warmup_cosine_decay_schedule(rate / 100, rate, warm_up, config.steps)
    clip = optax.clip_by_global_norm(config.clip) if config.clip else optax.identity()
    if not config.weight_decay:
        return optax.chain(clip, optax.adam(rate))
    return optax.chain(clip, optax.adamw(rate, weight_decay=config.weight_decay, mask=_matrices))


def _matrices(params: Params) -> Params:
    """A Flax network's kernels. A model without one has every matrix decay."""
    kernels = jax.tree.map_with_path(lambda at, _: getattr(at[-1], "key", "") == "kernel", params)
    return kernels if any(jax.tree.leaves(kernels)) else jax.tree.map(lambda x: x.ndim > 1, params)


def initial_state(params: Params, config: TrainingConfig) -> State:
    return State(jnp.zeros((), jnp.int32), params, jax.jit(make_optimiser(config).init)(params))


def device_mesh() -> jax.sharding.Mesh:
    return jax.sharding.Mesh(np.array(jax.devices()), (AXIS,))


def replicate(state: State) -> State:
    """Places the state as the step returns it. Otherwise the step would compile twice."""
    if jax.process_count() > 1:
        return state  # Across hosts, pmap places each host's copy itself.
    return jax.device_put(state, jax.NamedSharding(device_mesh(), jax.P()))


def _total(tree: Any) -> Any:
    """The sum over all devices. On one, `psum` would still copy everything and wait for it."""
    return jax.lax.psum(tree, AXIS) if jax.device_count() > 1 else tree


def make_step(
    objective: Objective, config: TrainingConfig, horizon: int
) -> Callable[[State, Batch], tuple[State, Metrics]]:
    """Builds a function that takes a step for each batch in its `Batch`, and stacks their metrics.

    Progress reaches 1 after `horizon` steps. The old state is donated.
    """
    optimiser = make_optimiser(config)

    def step(state: State, batch: Batch, seed: Array) -> tuple[State, Metrics]:
        def share(values: Array) -> Array:
            real = batch.positions < config.batch_size
            return jnp.sum(jnp.where(real, values, 0)) / config.batch_size

        key = jax.random.fold_in(jax.random.key(seed), state.step)
        context = Context(
            keys=jax.vmap(jax.random.fold_in, (None, 0))(key, batch.positions),
            progress=jnp.minimum(state.step / horizon, 1.0),
            average=lambda values: _total(share(values)),
            gather=lambda rows: jax.lax.all_gather(rows, AXIS, tiled=True)[: config.batch_size],
        )

        def loss(params: Params) -> tuple[Array, Metrics]:
            terms = jax.tree.map(share, objective(params, batch.examples, context))
            return terms["loss"], terms

        gradient, metrics = _total(jax.grad(loss, has_aux=True)(state.params))
        updates, moments = optimiser.update(gradient, state.optimiser, state.params)
        params: Any = optax.apply_updates(state.params, updates)
        metrics["gradient_norm"] = optax.tree.norm(gradient)
        return State(state.step + 1, params, moments), metrics

    def steps(state: State, batch: Batch, seed: Array) -> tuple[State, Metrics]:
        count = len(jax.tree.leaves(batch.examples)[0]) // len(batch.positions)
        each = jax.tree.map(
            lambda x: x.reshape(count, len(batch.positions), *x.shape[1:]), batch.examples
        )
        return jax.lax.scan(
            lambda now, own: step(now, Batch(own, batch.positions), seed), state, each
        )

    # The seed is an argument, so that the runs of a sweep share one compiled program.
    mapped = jax.pmap(steps, AXIS, in_axes=(None, 0, None), out_axes=None, donate_argnums=0)
    return lambda state, batch: mapped(state, batch, np.int32(config.seed))
