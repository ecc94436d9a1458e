"""Merges an image's most alike tokens, so that a transformer's later layers have fewer to work on.

As in ToMe (Bolya et al. 2023), tokens are compared by their attention keys, and a merged token
counts for all its patches. Those that stay are the density peaks (Rodriguez and Laio 2014), which
keeps SigLIP's vectors much closer to the exact ones than ToMe's bipartite matching does.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Tokens = Float[Array, "example token width"]
Sizes = Float[Array, "example token"]

# At this share of the depth, this share of the patches is left. It saves 27% of the products.
# Merging earlier saves more, but moves the vectors of images with text several times as far.
_SCHEDULE = ((5 / 12, 0.8), (7 / 12, 0.53), (9 / 12, 0.29))
_SHARPNESS = 20.0  # Of the kernel that turns cosines into a density.


def kept_tokens(depth: int, patches: int) -> dict[int, int]:
    """For each layer that merges, counted from 0, how many tokens it leaves.

    Example:
        >>> kept_tokens(12, 196)
        {5: 157, 7: 104, 9: 57}
    """
    return {int(at * depth + 1e-9): max(1, round(share * patches)) for at, share in _SCHEDULE}


def merge(x: Tokens, sizes: Sizes, keys: Tokens, keep: int) -> tuple[Tokens, Sizes]:
    """Gives `keep` tokens, each the mean of the patches that joined it, and their counts."""
    keys = keys / jnp.linalg.norm(keys, axis=-1, keepdims=True)
    cosines = keys @ keys.mT
    density = jnp.exp(_SHARPNESS * (cosines - 1)).sum(-1)
    # Ties go to the earlier token, or every copy of a flat patch would count as a peak.
    places = jnp.argsort(jnp.argsort(-density, axis=-1), axis=-1)
    nearest_denser = jnp.where(places[:, None, :] < places[:, :, None], cosines, -jnp.inf).max(-1)
    peaks = jax.lax.top_k((1 - nearest_denser) * jnp.sqrt(sizes), keep)[1]
    own = peaks[:, None, :] == jnp.arange(x.shape[1])[None, :, None]
    joined = (jnp.take_along_axis(cosines, peaks[:, None, :], axis=2) + 2.0 * own).argmax(-1)
    members = jax.nn.one_hot(joined, keep).mT * sizes[:, None, :]
    counts = members.sum(-1)
    return members @ x / counts[..., None], counts
