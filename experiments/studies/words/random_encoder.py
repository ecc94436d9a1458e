"""A SigLIP with random weights and two layers. It knows no words, and stands in for a real one."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from dvae.concepts.words.dictionary import dictionary

HIDDEN, PATCH = 48, 32


def write_random_encoder(folder: Path, width: int = 32) -> Path:
    """Fills a folder that `--encoder` takes. Its vectors have `width` numbers."""
    folder.mkdir(parents=True, exist_ok=True)
    random, weights = np.random.default_rng(0), dict[str, np.ndarray]()
    phrases = [phrase.lower() for phrase in dictionary().phrases()]
    known = ["<pad>", "<unk>", *sorted({word for phrase in phrases for word in phrase.split()})]

    def layer(name: str, *shape: int) -> None:
        scale = np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1
        weights[f"{name}.weight"] = (len(shape) == 1) + random.normal(0, scale, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.02, shape[0])

    def mlp(at: str) -> None:
        layer(f"{at}.mlp.fc1", HIDDEN, width)
        layer(f"{at}.mlp.fc2", width, HIDDEN)

    for tower, places in (("vision_model", (224 // PATCH) ** 2), ("text_model", 12)):
        weights[f"{tower}.embeddings.position_embedding.weight"] = random.normal(
            0, 0.1, (places, width)
        )
        for at in (f"{tower}.encoder.layers.{depth}" for depth in range(2)):
            mlp(at)
            for name in ("layer_norm1", "layer_norm2"):
                layer(f"{at}.{name}", width)
            for name in ("q", "k", "v", "out"):
                layer(f"{at}.self_attn.{name}_proj", width, width)
    layer("vision_model.embeddings.patch_embedding", width, 3, PATCH, PATCH)
    layer("vision_model.head.attention.out_proj", width, width)
    layer("text_model.head", width, width)
    mlp("vision_model.head")
    for name in (
        "vision_model.post_layernorm",
        "vision_model.head.layernorm",
        "text_model.final_layer_norm",
    ):
        layer(name, width)
    weights |= {
        "vision_model.head.probe": random.normal(size=(1, 1, width)),
        "vision_model.head.attention.in_proj_weight": random.normal(0, 0.2, (3 * width, width)),
        "vision_model.head.attention.in_proj_bias": random.normal(0, 0.1, 3 * width),
        "text_model.embeddings.token_embedding.weight": random.normal(size=(len(known), width)),
        "logit_scale": np.ones(1),
        "logit_bias": np.ones(1),
    }
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    tokenizer = Tokenizer(models.WordLevel({word: k for k, word in enumerate(known)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "<pad>"}')
    sizes = {"hidden_size": width, "intermediate_size": HIDDEN}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 4}
    text = sizes | {"vocab_size": len(known), "max_position_embeddings": 12}
    config = {"model_type": "siglip", "vision_config": sizes | {"patch_size": PATCH}}
    (folder / "config.json").write_text(json.dumps(config | {"text_config": text}))
    return folder
