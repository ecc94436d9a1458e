"""Every option of `train` and `sweep`, defined once: its type, default, limits and help.

The flags are made from this table, and so are the fields of each model's config, through
`dvae.runs.options.option`. It imports nothing heavy, so that `--help` is quick.
"""

from dvae.options import Option
from dvae.runs.presets import PRESETS


def _text(help: str, default: str | None = None) -> Option:
    return Option(str, default, help)


def _choice(help: str, *choices: str) -> Option:
    return Option(str, choices[0], help, choices=choices)


FILES = ("labels", "embeddings", "constraints")
SUPERVISION = ("supervision", "supervised", "budget", "views")

OPTIONS = {
    # The run.
    "model": _text("A built-in model, or the module of your own.", "gmm_full"),
    "data": _text("A folder, archive or array of images, or tfds:NAME.", "chairs"),
    "preset": Option(
        str,
        None,
        "A set of options; other flags win. On photographs, VAEs take photographs by default.",
        choices=tuple(PRESETS),
    ),
    "seed": Option(int, 0, "Seeds the weights, the batches and the noise.", high=2**31 - 1),
    "select": Option(
        str,
        None,
        "How latents become concepts. VAEs use merged, or scales on photographs, or taught.",
        choices=("merged", "scales", "taught", "information", "variance"),
    ),
    # The images.
    "image_size": Option(str, 64, "A side, or WIDTHxHEIGHT, in multiples of 16 up to 256."),
    "colour": _choice("auto is grey if every image is.", "auto", "rgb", "grey"),
    "fit": _choice("How images get that shape.", "crop", "pad", "stretch"),
    # Supervision.
    "labels": _text("A table of factors for a few images. They name and steer concepts."),
    "constraints": _text("A table of pairs, triplets or analogies. They steer concepts."),
    "supervision": _text(
        "Simulate answers from --labels or the data's own factors: direct, equality, distance, "
        "inequality, analogy or change, or unnamed_inequality and the like."
    ),
    "budget": Option(int, 1000, "How many answers are simulated.", 2),
    "supervised": _text("The factors that they are about, between commas. Default: all."),
    "views": Option(int, 6, "How many factors a table's unnamed constraints are about.", 1),
    "steer": Option(float, 100.0, "How hard supervision pulls, or 0 to only read it off a VAE."),
    "teacher": _text(
        "words lets SigLIP name a VAE's concepts and teach them, from at most 1,000 of the images. "
        "It may also be another SigLIP's name or folder.",
        "none",
    ),
    "teach": Option(float, 40.0, "How hard the teacher pulls."),
    # The optimiser.
    "steps": Option(int, 3000, "Optimiser steps. Raise it to go on with a finished run.", 1),
    "batch_size": Option(int, 64, "Images a step, over all devices.", 1, 65_536),
    "learning_rate": Option(float, 1e-3, "Adam's highest rate.", 1e-12, 1000),
    "schedule": _choice("cosine warms up for 100 steps and then decays.", "cosine", "constant"),
    "clip": Option(float, 1.0, "The gradient's largest global norm, or 0 for no limit."),
    "weight_decay": Option(float, 0.0, "AdamW's, on the layers' matrices alone.", high=1000),
    # The VAEs.
    "latents": Option(int, 32, "How many latents there are.", 1, 1024),
    "categories": Option(int, 2, "How many classes each latent has.", 2, 64),
    "beta": Option(float, None, "The weight of the KL terms. Default: chosen from the images."),
    "beta_ramp": Option(float, 0.4, "The share of the run over which beta rises from 1.", high=1),
    "likelihood": _choice(
        "How pixels are scored. gaussian has one fitted variance; correlated also weighs colours "
        "and edges more.",
        "gaussian",
        "correlated",
        "gaussian_heads",
        "bernoulli",
    ),
    "shift": Option(int, 0, "Pixels by which the encoder's input is moved at random.", high=16),
    "network": _text("light, conv, thesis, or the module of your own.", "light"),
    "precision": _choice("The type of the hidden layers.", "float32", "bfloat16"),
    "products": Option(
        str,
        None,
        "The type that dense layers multiply in while they train. Default: the faster here.",
        choices=("float32", "bfloat16"),
    ),
    # One model or a few.
    "kl": _text("gmm_full: exact (default) or sampled. gumbel: categorical (default) or relaxed."),
    "prior": _choice("gumbel: the prior of equation 4.4 or 4.6.", "uniform", "gaussian_cdf"),
    "anchored": Option(int, 10, "gmm_anchored: how many latents are standard normal.", high=1024),
    "stick_cost": Option(float, 0.1, "gmm_stick: nats for each class past two.", high=1000),
    "encoder": _text("words, backbone: a hub name or a folder. Default: SigLIP 2; DINOv2."),
    "words": _text("words: a text file of further phrases and scales to look for."),
    "tokens": _choice(
        "words: merged embeds faster, and all is exact. auto merges if a sample's vectors allow.",
        "auto",
        "all",
        "merged",
    ),
    "embeddings": _text("backbone: your own vector for each image, as .npy, .npz or a table."),
    "sparsity": Option(
        float,
        0.2,
        "sparse_ica, sparse_ae, isa, block_sparse_ae, bilinear, trilinear: the L1 weight.",
        high=1000,
    ),
    "pool": Option(
        int, 4, "isa, block_sparse_ae, bilinear, trilinear, siamese, disbm: a pool's size.", 1, 16
    ),
    "penalty": Option(
        float,
        1.0,
        "contractive_ae, predictability_min, cross_covariance: the penalty's weight.",
        high=1000,
    ),
    "noise": Option(float, 1.0, "denoising_ae: the scale of the noise.", high=1000),
    "transform": _choice(
        "analogy: how a step is carried over.", "additive", "multiplicative", "deep"
    ),
    "layers": Option(int, 2, "recursive_ica: how many layers there are.", 2, 8),
}
