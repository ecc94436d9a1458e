"""`gmm_full` with twice the latents, which gives the concept stage more to cut along."""

from dataclasses import dataclass

from dvae.models import gmm_full
from dvae.runs.options import number


@dataclass(frozen=True)
class Config(gmm_full.Config):
    latents: int = number(64, 1, 1024, whole=True)
    categories: int = number(2, 2, 2, whole=True)


build = gmm_full.build
