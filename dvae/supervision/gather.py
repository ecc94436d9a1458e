"""A run's supervision: the user's table, or a simulated oracle's answers."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dvae.data.image_set import ImageSet
from dvae.errors import DvaeError
from dvae.options import check_choice
from dvae.runs.catalogue import OPTIONS
from dvae.runs.config import RunConfig
from dvae.runs.options import Options, option
from dvae.supervision.constraint_table import read_constraint_table
from dvae.supervision.constraints import ARITY, MAX_CONSTRAINTS, UNNAMED, Constraints
from dvae.supervision.label_table import check_name, gather_factors, table_factors
from dvae.supervision.labels import MAX_FACTORS, Factor
from dvae.supervision.sampling import sample_constraints, sample_labels
from dvae.supervision.stored import Supervision, read_supervision

FORMS = ("direct", *ARITY, *(f"unnamed_{form}" for form in UNNAMED))
BUDGET, VIEWS = OPTIONS["budget"].default, OPTIONS["views"].default

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SupervisionRequest:
    """What `train` was asked for. `flags` holds those about constraints and simulation."""

    model: str
    config: Options
    data: str
    labels: str
    flags: dict[str, Any]


@dataclass(frozen=True)
class _Flags(Options):
    """The flags about supervision. Empty text and None mean that one was left out."""

    constraints: str = ""
    supervision: str = ""
    supervised: str = ""
    budget: int | None = option("budget", None, high=MAX_CONSTRAINTS)
    views: int | None = option("views", None, high=MAX_FACTORS)


def run_supervision(
    folder: Path, request: SupervisionRequest, stored: RunConfig | None, images: ImageSet
) -> Supervision:
    """What the flags ask for, or else what the run has. A run's supervision never changes."""
    if not stored:
        return _gather(request, images)
    if images.fingerprint != stored.data_fingerprint:
        return Supervision()  # Such a request is refused, for a better reason.
    kept, given = read_supervision(folder), Supervision()
    began_with_some = bool(stored.labels or stored.told) or hasattr(request.config, "forms")
    # A file may have changed. The same simulation is not repeated: a new NumPy may draw otherwise.
    new = "constraints" in request.flags or stored.told | request.flags != stored.told
    if request.labels or new or not (kept or stored.labels):
        labels, flags = request.labels or stored.labels, stored.told | request.flags
        given = _gather(dataclasses.replace(request, labels=labels, flags=flags), images)
    if began_with_some and not (kept or given):
        raise DvaeError(f"{folder}: its labels are missing. Give --labels={stored.labels} again.")
    if given and (kept != given if kept else not began_with_some):
        what = "constraints" if given.constraints else "labels"
        raise DvaeError(
            f"{folder}: this run began with {'other' if kept else 'no'} {what}. Leave out their "
            "flags to go on with it, or give another --workdir for a new run."
        )
    return kept or given


def _gather(request: SupervisionRequest, images: ImageSet) -> Supervision:
    asked = _Flags(seed=request.config.seed, **request.flags)
    config = request.config
    forms: Sequence[str] = getattr(config, "forms", ())
    if asked.constraints:
        if request.labels or asked.supervision or asked.supervised or asked.budget:
            raise DvaeError(
                "--constraints is used whole and alone. Leave out --labels, --supervision, "
                "--supervised and --budget."
            )
        constraints = _read(asked, images.ids)
        form = ("" if constraints.names else "unnamed_") + constraints.form
        _check_form(form, forms, request.model, asked)
        return Supervision(constraints=constraints)
    form = asked.supervision or next(iter(forms), "direct" if request.labels else "")
    if not form:
        if request.flags:
            raise DvaeError(f"--{min(request.flags)} needs --supervision=FORM. Add it.")
        return Supervision()
    check_choice("--supervision", form, FORMS)
    _check_form(form, forms, request.model, asked)
    known = _known(request, images)
    budget = asked.budget or max(BUDGET, getattr(config, "answers_an_image", 0) * len(images.ids))
    return _sampled(form, known, asked, min(budget, MAX_CONSTRAINTS), bool(request.labels))


def _read(asked: _Flags, ids: Sequence[str]) -> Constraints:
    constraints = read_constraint_table(asked.constraints, ids, asked.views or VIEWS)
    for name in constraints.names:
        try:
            check_name(name)
        except DvaeError as error:
            raise DvaeError(f"{asked.constraints}: the factor {name[:80]!r}: {error}") from error
    about = ", ".join(constraints.names) or f"{constraints.views} unnamed factors"
    logger.info("Read %d %s constraints on %s.", len(constraints.rows), constraints.form, about)
    return constraints


def _check_form(form: str, forms: Sequence[str], model: str, asked: _Flags) -> None:
    if forms and form not in forms:
        where = f"{asked.constraints} holds {form}" if asked.constraints else f"not {form}"
        raise DvaeError(
            f"--model={model} learns from {' or '.join(forms)} constraints; {where}. Use that "
            "form, or a model such as gmm_full, which takes any."
        )
    if asked.views and not form.startswith("unnamed"):
        raise DvaeError("--views is for constraints that name no factor. Leave it out.")


def _known(request: SupervisionRequest, images: ImageSet) -> tuple[Factor, ...]:
    if request.labels:
        return gather_factors(request.labels, images.ids)
    if images.factors is None:
        raise DvaeError(
            f"{request.data}: these images come without factors, so there is nothing to supervise "
            "with. Give --labels=factors.csv or --constraints=constraints.csv."
        )
    return table_factors(images.factors, images.ids, request.data)


def _sampled(
    form: str, known: Sequence[Factor], asked: _Flags, budget: int, from_user: bool
) -> Supervision:
    names = [factor.name for factor in known]
    wanted = {name.strip() for name in asked.supervised.split(",") if name.strip()} or set(names)
    for name in sorted(wanted):
        check_choice("--supervised", name, names)
    chosen = tuple(factor for factor in known if factor.name in wanted)
    if form == "direct" and from_user and not asked.budget:
        return Supervision(chosen)
    names = [factor.name for factor in chosen]
    logger.info("Simulating up to %d answers (%s) on %s.", budget, form, ", ".join(names))
    if form == "direct":
        return Supervision(sample_labels(chosen, budget, asked.seed))
    constraints = sample_constraints(form.rpartition("_")[2], known, names, budget, asked.seed)
    if form.startswith("unnamed"):
        factors, views = np.zeros_like(constraints.factors), asked.views or len(names)
        constraints = dataclasses.replace(constraints, names=(), factors=factors, views=views)
    return Supervision(constraints=constraints)
