"""The survey's part of the table of models."""

_BIASES = {
    "distribution": (
        "factor_analysis",
        "ica",
        "sparse_ica",
        "sparse_ae",
        "denoising_ae",
        "contractive_ae",
        "predictability_min",
    ),
    "invariance": ("isa", "cvq", "block_sparse_ae"),
    "combination": ("bilinear", "trilinear", "nmf", "mcvq", "recursive_ica"),
}

MODELS: dict[str, str] = {
    name: f"dvae.models.survey.{bias}.{name}" for bias, names in _BIASES.items() for name in names
}

SUPERVISED: dict[str, str] = {
    name: f"dvae.models.survey.supervised.{name}"
    for name in (
        "ssvae",
        "cross_covariance",
        "dc_ign",
        "siamese",
        "multi_map_tsne",
        "triplet_vae",
        "analogy",
        "transforming_ae",
        "disbm",
    )
}
