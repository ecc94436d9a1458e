"""The gradient loop that every such model shares."""

import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from dvae.errors import DvaeError
from dvae.training import hosts
from dvae.training.batches import Examples, batches, steps_a_call
from dvae.training.checkpoints import Checkpoint
from dvae.training.progress import Progress
from dvae.training.session import Session
from dvae.training.signals import deferred_signals, obey
from dvae.training.step import (
    Metrics,
    Objective,
    Params,
    State,
    TrainingConfig,
    initial_state,
    make_step,
    replicate,
)

# The host waits for the devices only this often: to log, to check and perhaps to save.
LOG_EVERY = 20

logger = logging.getLogger(__name__)


def optimise(
    objective: Objective,
    init: Callable[[], Params],
    examples: Examples,
    config: TrainingConfig,
    session: Session,
    constants: Params | None = None,
) -> None:
    """Minimises the objective's `loss` until `config.steps`, from the newest checkpoint.

    If there are `constants`, each checkpoint holds them, and what is learnt under "weights".
    """
    state, start = _starting_state(init, config, session, nested=constants is not None)
    if start >= config.steps:
        logger.info("Already trained for %d steps. Raise --steps to go on.", start)
        return
    if start:
        logger.info("Resuming from step %d.", start)
    step = make_step(objective, config, session.horizon)
    together = steps_a_call(examples, config, start, LOG_EVERY)
    saved_step, saved_at = start, time.monotonic()
    logged_at = saved_at
    window: list[Metrics] = []
    with (
        deferred_signals() as signals,
        Progress(start, config.steps, shown=hosts.is_leader()) as progress,
        contextlib.closing(batches(examples, config, start, together)) as stream,
    ):
        for done, batch in zip(itertools.count(start + together, together), stream):
            state, metrics = step(state, batch)
            window.append(metrics)
            if done % LOG_EVERY and done < config.steps:
                continue
            means = _checked_means(window, done, saved_step)
            window.clear()
            now = time.monotonic()
            session.log(done, means | {"seconds": round(now - logged_at, 4)})
            logged_at = now
            progress.show(done, means)
            due = now - saved_at >= session.save_every
            save, signal = hosts.largest(due, max(signals, default=0))
            if save or signal or done == config.steps:
                session.save(_checkpoint(state, saved_step, constants))
                saved_step, saved_at = done, time.monotonic()
            if signal:
                break
    if signal := signal or (max(signals, default=0) if jax.process_count() == 1 else 0):
        logger.info("Stopped and saved at step %d. The same command goes on from there.", done)
        obey(signal)


def _starting_state(
    init: Callable[[], Params], config: TrainingConfig, session: Session, nested: bool
) -> tuple[State, int]:
    restored: list[Checkpoint | None] = [None]

    def restore() -> int:
        checkpoint = restored[0] = session.restore()
        return checkpoint.step if checkpoint else 0

    start = hosts.from_leader(restore)
    if checkpoint := restored[0]:
        params = checkpoint.params["weights"] if nested else checkpoint.params
        blank = jax.eval_shape(lambda params: initial_state(params, config), params)
        moments = jax.tree.unflatten(jax.tree.structure(blank.optimiser), checkpoint.optimiser)
        state = State(jnp.asarray(start, jnp.int32), params, moments)
    else:
        state = initial_state(init(), config)
    return replicate(hosts.share(jax.device_get(state))), start


def _checked_means(window: Sequence[Metrics], done: int, saved_step: int) -> dict[str, float]:
    rows = [
        dict(zip(call, values, strict=True))
        for call in jax.device_get(window)
        for values in zip(*call.values(), strict=True)
    ]
    for step, row in enumerate(rows, done - len(rows) + 1):
        if broken := [name for name, value in row.items() if not np.isfinite(value)]:
            # The loss and its gradient only inherit the fault of a term.
            causes = [name for name in broken if name not in ("loss", "gradient_norm")] or broken
            raise _diverged(" and ".join(causes), step, saved_step)
    return {name: float(np.mean([row[name] for row in rows], dtype=float)) for name in rows[0]}


def _checkpoint(state: State, saved_step: int, constants: Params | None) -> Checkpoint:
    state = jax.device_get(state)
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
        raise _diverged("a weight", int(state.step), saved_step)
    params = state.params if constants is None else constants | {"weights": state.params}
    return Checkpoint(int(state.step), params, jax.tree.leaves(state.optimiser))


def _diverged(term: str, step: int, saved_step: int) -> DvaeError:
    kept = f"The checkpoint of step {saved_step} is kept." if saved_step else "Nothing was saved."
    return DvaeError(
        f"Training stopped at step {step}: {term} became non-finite. {kept} Start a new run "
        "with a lower --learning_rate."
    )
