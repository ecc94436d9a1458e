"""A model made of a base model and a readout, which is fitted anew for every checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import jax
import numpy as np

from dvae.models.batching import in_batches
from dvae.models.interface import (
    Code,
    Generative,
    Images,
    Model,
    UsesFolder,
    class_counts_of,
    levels_of,
)
from dvae.models.readout import linear, views
from dvae.training import hosts
from dvae.training.checkpoints import Checkpoint
from dvae.training.session import Session
from dvae.training.step import Params

# Takes the code of a sample of the images, and a function that encodes any of them by row.
Learner = Callable[[Code, Callable[[np.ndarray], Code]], Params]

_SAMPLE, _SAMPLE_ON_THE_WAY = 16_384, 1024


def staged(base: Model, learner: Learner) -> "Staged":
    """The result can draw if `base` can."""
    return (_Drawing if isinstance(base, Generative) else Staged)(base, learner)


class Staged:
    """Its weights are {"base": ..., "readout": ...}."""

    def __init__(self, base: Model, learner: Learner) -> None:
        self.base, self.learner, self.config = base, learner, base.config

    def use_folder(self, folder: Path) -> None:
        if isinstance(self.base, UsesFolder):
            self.base.use_folder(folder)

    def resolve(self, images: Images) -> dict[str, Any]:
        return self.base.resolve(images)

    def fit(self, images: Images, session: Session) -> None:
        def readout(checkpoint: Checkpoint) -> Params:
            def encode(rows: np.ndarray) -> Code:
                return in_batches(lambda batch: self.base.encode(params, images[batch]), rows)

            params = jax.device_put(checkpoint.params, jax.local_devices()[0])
            last = checkpoint.step >= getattr(self.config, "steps", 0)
            rows = np.random.default_rng(self.config.seed).permutation(len(images))
            sample = np.sort(rows[: _SAMPLE if last else _SAMPLE_ON_THE_WAY])
            return self.learner(encode(sample), encode)

        settings = {field.name: getattr(session, field.name) for field in fields(Session)}
        self.base.fit(images, _BaseSession(**settings, whole=session, readout=readout))

    def encode(self, params: Params, images: Images) -> Code:
        code = jax.device_get(self.base.encode(params["base"], images))
        return linear.read(_readout(params), code)

    def triplet_costs(self, params: Params, images: Images, triplets: np.ndarray) -> np.ndarray:
        code = in_batches(lambda batch: self.base.encode(params["base"], batch), images)
        return views.triplet_costs(_readout(params), code, triplets)

    def class_counts(self, params: Params) -> np.ndarray:
        readout = _readout(params)
        base = class_counts_of(self.base, params["base"])
        return linear.class_counts(readout, self.config.categories if base is None else base)


class _Drawing(Staged):
    base: Any

    def decode(self, params: Params, values: Any) -> Any:
        base = linear.base_values(_readout(params), np.asarray(values))
        return self.base.decode(params["base"], base)

    def learnt_levels(self, params: Params) -> np.ndarray:
        return linear.levels(_readout(params), levels_of(self.base, params["base"]))


@dataclass(kw_only=True)
class _BaseSession(Session):
    """Shows the base model its own part of each checkpoint."""

    whole: Session
    readout: Callable[[Checkpoint], Params]

    def restore(self) -> Checkpoint | None:
        checkpoint = self.whole.restore()
        return checkpoint._replace(params=checkpoint.params["base"]) if checkpoint else None

    def save(self, checkpoint: Checkpoint) -> None:
        params = {"base": checkpoint.params}

        def fit() -> None:
            params["readout"] = self.readout(checkpoint)

        hosts.from_leader(fit)
        self.whole.save(checkpoint._replace(params=params))


def _readout(params: Params) -> Params:
    return jax.device_get(params["readout"])
