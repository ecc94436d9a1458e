"""Each claim of the thesis, with the test that we put it to."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dvae.concepts.stored import read_concepts
from dvae.sweeps.job import Job
from experiments.studies.thesis.plan import Plan
from experiments.studies.thesis.tables import (
    classes_in_use,
    discovered,
    over_seeds,
    result,
    selections,
)

_MIXTURES = ("mean field", "anchored", "full")
_ANCHORED = 10
FEWEST_SEEDS = 3
_NEAR_CHANCE = 1  # Factors. Where no model discovers more, their counts cannot tell them apart.


class Claim(NamedTuple):
    """`ours` gives the figures that decide `held`.

    Attributes:
        seeds: How many seeds they rest on.
        telling: False if the test could not have failed, or if the seeds disagree.
    """

    section: str
    thesis: str
    ours: str
    held: bool
    seeds: int = 1
    telling: bool = True

    @property
    def verdict(self) -> str:
        if self.seeds < FEWEST_SEEDS or not self.telling:
            return "not decided"
        return "held" if self.held else "did not hold"


def claims(plans: Sequence[Plan], tasks: Sequence[Mapping[str, Any]]) -> list[Claim]:
    """`plans` has one plan for each seed of the shorter runs."""
    each = [[*_discrete(plan), *_mixtures(plan)] for plan in plans]
    return [*map(combined, zip(*each, strict=True)), *_accuracy(plans[0]), *_preferences(tasks)]


def combined(same: Sequence[Claim]) -> Claim:
    """The first seed's figures stand for all, which must agree."""
    held = sum(claim.held for claim in same)
    telling = held in (0, len(same)) and all(claim.telling for claim in same)
    count = f" That is seed 0; {held} of {len(same)} seeds support the claim." if same[1:] else ""
    return same[0]._replace(ours=same[0].ours + count, seeds=len(same), telling=telling)


def _listed(values: Mapping[str, float], style: str = "g") -> str:
    return "; ".join(f"{label}: {value:{style}}" for label, value in values.items())


def _gumbels(jobs: Mapping[str, Job]) -> list[Job]:
    return [job for label, job in jobs.items() if label.startswith("Gumbel")]


def _discrete(plan: Plan) -> Iterator[Claim]:
    found = {label: result(job)["concepts"] for label, job in plan.collapse.items()}
    yield Claim(
        "5.1",
        "At a high β, the Gumbel-Softmax model with a uniform prior encodes nothing.",
        f"Concepts, with β high from the first step. {_listed(found)}.",
        not any(count for label, count in found.items() if "uniform" in label),
    )
    for name, jobs in (("faces", plan.faces), ("chairs", plan.chairs)):
        if jobs:
            counts, baseline = [discovered(j) for j in _gumbels(jobs)], discovered(jobs["dβ-VAE"])
            yield Claim(
                "5.1",
                f"On {name}, most Gumbel-Softmax models discover fewer factors than dβ-VAE.",
                f"Gumbel-Softmax: {', '.join(map(str, counts))}; dβ-VAE: {baseline}.",
                statistics.median(counts) < baseline,
                telling=max(*counts, baseline) > _NEAR_CHANCE,
            )
    used = statistics.median(map(classes_in_use, _gumbels(plan.chairs)))
    yield Claim(
        "5.1",
        "Gumbel-Softmax latents make use of only about two of their five classes.",
        f"{used:.1f} classes in use, the median of those models on chairs.",
        used < 3,
    )


def _mixtures(plan: Plan) -> Iterator[Claim]:
    if plan.faces:
        counts = {label: discovered(plan.faces[label]) for label in (*_MIXTURES, "dβ-VAE")}
        yield Claim(
            "5.2",
            "On faces, the full mixture discovers as many factors as dβ-VAE, or more.",
            f"{_listed(counts)}.",
            counts["full"] >= counts["dβ-VAE"],
            telling=max(counts.values()) > _NEAR_CHANCE,
        )
        for term, best, words in (
            ("loss", "full", "The full factorisation reaches the lowest loss of the mixtures."),
            ("reconstruction", "mean field", "The mean field reconstructs best of the mixtures."),
        ):
            nats = {label: result(plan.faces[label])["terms"][term] for label in _MIXTURES}
            ours = f"On faces, in nats. {_listed(nats, '.0f')}."
            yield Claim("5.2", words, ours, nats[best] == min(nats.values()))
    latents = [c.latent for c in read_concepts(plan.chairs["anchored"].folder)[-1].concepts]
    yield Claim(
        "5.2",
        "The descriptive latents of the anchored model are not just its ten anchored ones.",
        f"On chairs, {sum(i < _ANCHORED for i in latents)} of its {len(latents)} are anchored.",
        sorted(latents) != list(range(_ANCHORED)),
    )
    chosen = selections(plan.accuracy["gmm_full, β=250"][plan.seed].folder)
    yield Claim(
        "5.2",
        "A low posterior variance finds the descriptive latents.",
        f"It finds {chosen.variance}, mutual information {chosen.information}, and both "
        f"{chosen.both}. We ask for three quarters of the latter's.",
        chosen.both >= 0.75 * chosen.information,
    )
    used = {label: classes_in_use(plan.chairs[label]) for label in ("full", "dβ-VAE")}
    yield Claim(
        "5.2",
        "With five categories, the mixture spreads chairs over its classes more evenly.",
        f"Classes in use. {_listed(used, '.1f')}.",
        used["full"] > used["dβ-VAE"],
    )


def _accuracy(plan: Plan) -> Iterator[Claim]:
    for setting in ("grey, Bernoulli, β=5", "β=250"):
        medians = {
            model: statistics.median(
                over_seeds(plan.accuracy[f"{model}, {setting}"], "concept_accuracy")
            )
            for model in ("beta_vae", "gmm_full")
        }
        yield Claim(
            "Table 5.4",
            "dβ-VAE (0.80) and the mixture (0.77) classify concepts about equally well.",
            f"With {setting}. {_listed(medians, '.2f')}. We ask for a gap under 0.05.",
            abs(medians["beta_vae"] - medians["gmm_full"]) < 0.05,
            seeds=min(len(plan.accuracy[f"{model}, {setting}"]) for model in medians),
        )


def _preferences(tasks: Sequence[Mapping[str, Any]]) -> Iterator[Claim]:
    recovered = sum(task["written"]["recovered"] for task in tasks)
    yield Claim(
        "6",
        "A written preference for wheels is recovered from 16 pairs.",
        f"On {recovered} of {len(tasks)} seeds.",
        recovered == len(tasks),
        seeds=len(tasks),
    )
    medians = {
        name: statistics.median(task["unwritten"][name][0] for task in tasks)
        for name in tasks[0]["unwritten"]
    }
    for words, first, second, margin in (
        ("Rules predict best from the true factors.", "true factors", "gmm_full", 0.0),
        ("Rules from dβ-VAE beat rules from the mixture.", "beta_vae", "gmm_full", 0.0),
        ("Rules from dβ-VAE come within 0.02 of the MLP.", "beta_vae", "MLP", 0.02),
    ):
        pair = {name: medians[name] for name in (first, second)}
        held = pair[first] > pair[second] - margin
        yield Claim("Table 6.1", words, f"{_listed(pair, '.2f')}.", held, seeds=len(tasks))
