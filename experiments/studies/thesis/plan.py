"""Every run that the reproduction needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.sweeps.job import Job, Scoring

FACTORS = ["back_height", "width", "leg_style", "azimuth"]
FRESH_CHAIRS = "chairs:count=2200,seed=1"
ACCURACY_SEEDS = 3

# The thesis's β of 250 is for three channels. These faces have one.
_FACES = {"preset": "cpu_faces", "colour": "grey", "beta": 83.0}
_AS_THESIS = {"select": "information"}  # Each latent is a concept, with its own classes.
_GCDF, _UNIFORM = {"model": "gumbel", "prior": "gaussian_cdf"}, {"model": "gumbel"}
MODELS: dict[str, dict[str, Any]] = {
    "dβ-VAE": {"model": "beta_vae"},
    "Gumbel, GCDF, β=1": _GCDF | {"beta": 1.0},
    "Gumbel, GCDF, high β": _GCDF,
    "Gumbel, uniform, β=1": _UNIFORM | {"beta": 1.0},
    "Gumbel, uniform, high β": _UNIFORM,
    "mean field": {"model": "gmm_mean_field"},
    "anchored": {"model": "gmm_anchored"},
    "full": {"model": "gmm_full"},
}


@dataclass(frozen=True)
class Plan:
    """Jobs by experiment, and within it by label.

    Attributes:
        accuracy: Table 5.4, with one job a seed.
        chairs: Every model on grey chairs, with five categories.
        faces: The same on the faces. Empty if they were not given.
        categories: dβ-VAE and the full mixture, with five, three and two categories.
        collapse: Gumbel-Softmax at a high β from the first step, as the thesis trained it.
        seed: That of all but `accuracy`.
    """

    accuracy: dict[str, list[Job]]
    chairs: dict[str, Job]
    faces: dict[str, Job]
    categories: dict[str, Job]
    collapse: dict[str, Job]
    seed: int = 0

    def jobs(self) -> list[Job]:
        every = [job for jobs in self.accuracy.values() for job in jobs]
        for group in (self.chairs, self.faces, self.categories, self.collapse):
            every += group.values()
        return list({job.folder: job for job in every}.values())


def make_plan(folder: Path, faces: Path | None, steps: int, seed: int = 0) -> Plan:
    """Table 5.4 gets `steps` steps a run, and the rest of chapter 5 half as many."""

    def seeds(**options: Any) -> list[Job]:
        options |= {} if options["model"] == "pca" else {"steps": steps}
        scoring = Scoring(FRESH_CHAIRS, None, {"factors": FACTORS})
        return [
            Job.under(folder, options | _AS_THESIS | {"seed": own}, scoring)
            for own in range(ACCURACY_SEEDS)
        ]

    def short(scoring: Scoring, **options: Any) -> Job:
        usual = {"categories": 5, "steps": max(steps // 2, 1)} | _AS_THESIS
        usual |= {"seed": seed} if seed else {}
        return Job.under(folder, usual | options, scoring)

    pair = ("gmm_full", "beta_vae")
    accuracy = {f"{model}, β=250": seeds(model=model, beta=250.0) for model in pair}
    accuracy["gmm_full, β=250, sampled KL"] = seeds(model="gmm_full", beta=250.0, kl="sampled")
    accuracy |= {f"{m}, grey, Bernoulli, β=5": seeds(model=m, preset="cpu_chairs") for m in pair}
    accuracy["pca"] = seeds(model="pca")

    on_chairs = Scoring(FRESH_CHAIRS, None, {"factors": [*FACTORS, "armrests"], "preferences": 0})
    models = MODELS | {"Gumbel, uniform, high β, relaxed KL": _UNIFORM | {"kl": "relaxed"}}
    chairs = {k: short(on_chairs, preset="cpu_chairs", **options) for k, options in models.items()}
    categories = {
        f"{k}, K={count}": short(on_chairs, preset="cpu_chairs", categories=count, **MODELS[k])
        for k in ("dβ-VAE", "full")
        for count in ((5,) if seed else (5, 3, 2))  # No claim rests on the others.
    }
    collapse = {"chairs, uniform": short(on_chairs, preset="cpu_faces", beta_ramp=0.0, **_UNIFORM)}
    on_faces = {}
    if faces is not None:
        scoring = Scoring(None, str(faces / "factors_2.csv"), {"preferences": 0})
        base = _FACES | {"data": str(faces / "faces_2.tar.gz")}
        on_faces = {k: short(scoring, **base | options) for k, options in MODELS.items()}
        for name, prior in (("uniform", _UNIFORM), ("GCDF", _GCDF)):
            collapse[f"faces, {name}"] = short(scoring, beta_ramp=0.0, **base | prior)
    return Plan(accuracy, chairs, on_faces, categories, collapse, seed)
