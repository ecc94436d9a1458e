"""A SigLIP small enough to make up. It knows no words, so only the plumbing can be tested on it."""

import json

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from dvae.concepts.words.dictionary import dictionary
from dvae.data.image_set import Preparation
from dvae.data.load import load_images

WIDTH, HIDDEN, PATCH = 32, 48, 32


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    folder, random, weights = tmp_path_factory.mktemp("siglip"), np.random.default_rng(0), {}
    phrases = [phrase.lower() for phrase in dictionary().phrases()]
    known = ["<pad>", "<unk>", *sorted({word for phrase in phrases for word in phrase.split()})]

    def layer(name, *shape):
        scale = np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1
        weights[f"{name}.weight"] = (len(shape) == 1) + random.normal(0, scale, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.02, shape[0])

    def mlp(at):
        layer(f"{at}.mlp.fc1", HIDDEN, WIDTH)
        layer(f"{at}.mlp.fc2", WIDTH, HIDDEN)

    for tower, places in (("vision_model", (224 // PATCH) ** 2), ("text_model", 12)):
        weights[f"{tower}.embeddings.position_embedding.weight"] = random.normal(
            0, 0.1, (places, WIDTH)
        )
        for at in (f"{tower}.encoder.layers.{depth}" for depth in range(2)):
            mlp(at)
            for name in ("layer_norm1", "layer_norm2"):
                layer(f"{at}.{name}", WIDTH)
            for name in ("q", "k", "v", "out"):
                layer(f"{at}.self_attn.{name}_proj", WIDTH, WIDTH)
    layer("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    layer("vision_model.head.attention.out_proj", WIDTH, WIDTH)
    layer("text_model.head", WIDTH, WIDTH)
    mlp("vision_model.head")
    for name in (
        "vision_model.post_layernorm",
        "vision_model.head.layernorm",
        "text_model.final_layer_norm",
    ):
        layer(name, WIDTH)
    weights |= {
        "vision_model.head.probe": random.normal(size=(1, 1, WIDTH)),
        "vision_model.head.attention.in_proj_weight": random.normal(0, 0.2, (3 * WIDTH, WIDTH)),
        "vision_model.head.attention.in_proj_bias": random.normal(0, 0.1, 3 * WIDTH),
        "text_model.embeddings.token_embedding.weight": random.normal(size=(len(known), WIDTH)),
        "logit_scale": np.ones(1),
        "logit_bias": np.ones(1),
    }
    save_file({k: np.float32(v) for k, v in weights.items()}, folder / "model.safetensors")
    tokenizer = Tokenizer(models.WordLevel({word: k for k, word in enumerate(known)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "<pad>"}')
    tower = {"hidden_size": WIDTH, "intermediate_size": HIDDEN}
    tower |= {"num_hidden_layers": 2, "num_attention_heads": 4}
    text = tower | {"vocab_size": len(known), "max_position_embeddings": 12}
    config = {"model_type": "siglip", "vision_config": tower | {"patch_size": PATCH}}
    (folder / "config.json").write_text(json.dumps(config | {"text_config": text}))
    return folder


@pytest.fixture(scope="session")
def chairs(tmp_path_factory, private_cache):
    """A folder of 120 pictures of chairs, which are not square, and their factors."""
    folder, drawn = (
        tmp_path_factory.mktemp("photos"),
        load_images("chairs:count=120", Preparation(128)),
    )
    for item, image in zip(drawn.ids, drawn.images, strict=True):
        Image.fromarray(image[:, 8:-8]).save(folder / f"{int(item):03}.png")
    return folder, drawn.factors.columns
