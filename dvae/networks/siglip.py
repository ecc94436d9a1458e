"""The two towers of SigLIP (Zhai et al. 2023) and SigLIP 2, in Flax.

Weights are read by the names that `transformers` gives them. A tower is
run a layer at a time, so only one layer is compiled, and the batch is split over the local devices.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.networks.token_merging import Sizes, Tokens, kept_tokens, merge

Read = Callable[[str], np.ndarray]

_DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12}


class _Product(nn.Module):
    """A dense layer that multiplies in its kernel's type, and adds up in float32."""

    width: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (x.shape[-1], self.width))
        bias = self.param("bias", nn.initializers.zeros, (self.width,))
        return (
            jnp.dot(x.astype(kernel.dtype), kernel, preferred_element_type="float32") + bias[None]
        )


class _Mlp(nn.Module):
    hidden: int

    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        hidden = nn.gelu(_Product(self.hidden, name="fc1")(x.reshape(-1, x.shape[-1])))
        return _Product(x.shape[-1], name="fc2")(hidden).reshape(x.shape)


class _Attention(nn.Module):
    heads: int

    @nn.compact
    def __call__(self, queries: Tokens, x: Tokens, sizes: Sizes | None) -> tuple[Tokens, Tokens]:
        """Gives its output and its keys. A merged token draws the attention of all its patches."""

        def split(name: str, inputs: Tokens) -> Array:
            projected = _Product(x.shape[-1], name=name)(inputs.reshape(-1, x.shape[-1]))
            return projected.reshape(*inputs.shape[:2], self.heads, -1).swapaxes(1, 2)

        query, key, value = split("q_proj", queries), split("k_proj", x), split("v_proj", x)
        logits = query @ key.mT / np.sqrt(query.shape[-1]).item()
        weights = nn.softmax(logits if sizes is None else logits + jnp.log(sizes)[:, None, None])
        mixed = (weights @ value).swapaxes(1, 2).reshape(-1, x.shape[-1])
        output = _Product(x.shape[-1], name="out_proj")(mixed).reshape(queries.shape)
        return output, key.swapaxes(1, 2).reshape(x.shape)


class Block(nn.Module):
    """One pre-norm transformer layer. With `keep`, it merges its tokens down to that many."""

    heads: int
    hidden: int
    keep: int | None = None

    @nn.compact
    def __call__(self, x: Tokens, sizes: Sizes | None = None) -> tuple[Tokens, Sizes | None]:
        normed = nn.LayerNorm(name="layer_norm1")(x)
        attended, keys = _Attention(self.heads, name="self_attn")(normed, normed, sizes)
        x += attended
        if self.keep:
            x, sizes = merge(x, jnp.ones(x.shape[:2]) if sizes is None else sizes, keys, self.keep)
        return x + _Mlp(self.hidden, name="mlp")(nn.LayerNorm(name="layer_norm2")(x)), sizes


class _Patches(nn.Module):
    """Pixels beyond the last whole patch are left out, as by a strided convolution."""

    side: int
    width: int
    scaling: tuple[float, ...]

    @nn.compact
    def __call__(self, images: Array, _sizes: None) -> tuple[Tokens, None]:
        count, grid = len(images), images.shape[1] // self.side
        images = images[:, : grid * self.side, : grid * self.side]
        mean, deviation = np.array(self.scaling, np.float32).reshape(2, 1, 1, 1, 3)
        scaled = images / (255 * deviation) - mean / deviation
        patches = scaled.reshape(count, grid, self.side, grid, self.side, 3)
        patches = patches.transpose(0, 1, 3, 5, 2, 4).reshape(count, grid**2, -1)
        places = self.param("places", nn.initializers.zeros, (grid**2, self.width))
        return nn.Dense(self.width, name="patch_embedding")(patches) + places[None], None


class _AttentionPool(nn.Module):
    heads: int
    hidden: int

    @nn.compact
    def __call__(self, x: Tokens, sizes: Sizes | None) -> tuple[Array, None]:
        probe = self.param("probe", nn.initializers.zeros, (1, 1, x.shape[-1]))
        x = nn.LayerNorm(name="post_layernorm")(x)
        x = _Attention(self.heads, name="attention")(probe.repeat(len(x), 0), x, sizes)[0]
        return (x + _Mlp(self.hidden, name="mlp")(nn.LayerNorm(name="layernorm")(x)))[:, 0], None


class _LastToken(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: Tokens, _sizes: None) -> tuple[Array, None]:
        last = nn.LayerNorm(name="final_layer_norm")(x[:, -1])
        return nn.Dense(self.width, name="head")(last), None


@functools.partial(jax.jit, static_argnums=0)
def _apply(module: nn.Module, params: Any, x: Array, sizes: Sizes | None) -> Any:
    return module.apply({"params": params}, x, sizes)


class Tower:
    """A chain of Flax modules with their weights, copied to every local device.

    Each module maps tokens and their sizes, which are None until some are merged, to the same.
    """

    def __init__(self, stages: list[tuple[nn.Module, Any]]) -> None:
        mesh = jax.sharding.Mesh(np.array(jax.local_devices()), ("examples",))
        self._split, whole = (jax.NamedSharding(mesh, p) for p in (jax.P("examples"), jax.P()))
        self._stages = [(module, jax.device_put(params, whole)) for module, params in stages]

    def __call__(self, batch: np.ndarray, merged: bool = False) -> np.ndarray:
        """The batch's length must be a multiple of the number of local devices.

        `merged` is for an image tower, whose layers lie between its patches and its pooling.
        """
        x, sizes, kept = jax.device_put(batch, self._split), None, {}
        with jax.default_matmul_precision("highest"):
            for layer, (module, params) in enumerate(self._stages, -1):
                if merged and layer == 0:
                    kept = kept_tokens(len(self._stages) - 2, x.shape[1])
                own = module.clone(keep=kept[layer]) if layer in kept else module
                x, sizes = _apply(own, params, x, sizes)
        return np.asarray(x)


def image_tower(
    read: Read, config: Mapping[str, Any], precision: str, scaling: Float[np.ndarray, "2 3"]
) -> Tower:
    """Maps uint8 images of [image, row, column, 3] to their vectors.

    `scaling` holds the channels' means and then their deviations, on a scale from 0 to 1.
    """

    def own(name: str) -> np.ndarray:
        return read(f"vision_model.{name}")

    blocks = _blocks(own, config, precision)
    kernel = own("embeddings.patch_embedding.weight")
    patches = {
        "patch_embedding": _dense(own, "embeddings.patch_embedding"),
        "places": own("embeddings.position_embedding.weight"),
    }
    joint = (np.split(own(f"head.attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    attention = {
        f"{name}_proj": {"kernel": weight.T, "bias": bias}
        for name, weight, bias in zip("qkv", *joint, strict=True)
    }
    pool = {
        "probe": own("head.probe"),
        "post_layernorm": _norm(own, "post_layernorm"),
        "attention": attention | {"out_proj": _dense(own, "head.attention.out_proj")},
        "layernorm": _norm(own, "head.layernorm"),
        "mlp": {name: _dense(own, f"head.mlp.{name}") for name in ("fc1", "fc2")},
    }
    last = _AttentionPool(blocks[0][0].heads, blocks[0][0].hidden)
    first = _Patches(kernel.shape[-1], len(kernel), tuple(scaling.ravel().tolist()))
    return Tower([(first, patches), *blocks, (last, pool)])


def text_tower(read: Read, config: Mapping[str, Any], precision: str) -> Tower:
    """Maps embedded tokens of [phrase, token, width], places included, to their vectors."""

    def own(name: str) -> np.ndarray:
        return read(f"text_model.{name}")

    last = {"final_layer_norm": _norm(own, "final_layer_norm"), "head": _dense(own, "head")}
    return Tower([*_blocks(own, config, precision), (_LastToken(len(last["head"]["bias"])), last)])


def _blocks(read: Read, config: Mapping[str, Any], precision: str) -> list[tuple[Any, Any]]:
    config, blocks = _DEFAULTS | dict(config), []
    for depth in range(config["num_hidden_layers"]):
        at = f"encoder.layers.{depth}"
        projections = (f"{name}_proj" for name in ("q", "k", "v", "out"))
        params = {
            **{name: _norm(read, f"{at}.{name}") for name in ("layer_norm1", "layer_norm2")},
            "self_attn": {
                name: _dense(read, f"{at}.self_attn.{name}", precision) for name in projections
            },
            "mlp": {name: _dense(read, f"{at}.mlp.{name}", precision) for name in ("fc1", "fc2")},
        }
        hidden = len(params["mlp"]["fc1"]["bias"])
        blocks.append((Block(config["num_attention_heads"], hidden), params))
    return blocks


def _dense(read: Read, name: str, precision: str = "float32") -> dict[str, Any]:
    weight = read(f"{name}.weight")
    kernel = jnp.asarray(weight.reshape(len(weight), -1), precision).T
    return {"kernel": kernel, "bias": read(f"{name}.bias")}


def _norm(read: Read, name: str) -> dict[str, Any]:
    return {"scale": read(f"{name}.weight"), "bias": read(f"{name}.bias")}
