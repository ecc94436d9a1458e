"""`gmm_full` with twice the latents, which gives the concept stage more to cut along."""

from dataclasses import dataclass

from dvae.models import gmm_full
from dvae.runs.options import option


@dataclass(frozen=True)
class Config(gmm_full.Config):
    latents: int = option("latents", 64)
    categories: int = option("categories", high=2)


Space = gmm_full.Space
