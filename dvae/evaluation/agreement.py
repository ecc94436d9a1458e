"""Judges a code without labels, by whether other seeds find its concepts too.

The idea is that of UDR (Duan et al. 2020): there are many ways to mix factors, and one way to part
them. UDR itself punishes a factor that is spread over several latents, as in our best models, and
gives full marks to a run with a single concept. So this counts reproduced concepts instead.

It counts each concept by the square of its best normalised mutual information with one of another
seed's; copies share one count. It takes 2,000 images, 64 concepts and the median over 10 other
seeds at most.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from dvae.tables.labels import Classes


def shared_information(first: Classes, second: Classes) -> NDArray[np.float64]:
    """I(a; b) / max(H(a), H(b)) for each pair of columns of two [item, concept] codes."""
    a, b = (np.eye(code.max(initial=0) + 1)[code] for code in (first, second))
    joint = np.tensordot(a, b, (0, 0)) / len(first)
    own, other = (entr(one_hot.mean(0)).sum(-1) for one_hot in (a, b))
    information = own[:, None] + other - entr(joint).sum((1, 3))
    return np.clip(information / np.maximum(np.maximum(own[:, None], other), 1e-9), 0, 1)


def seed_agreement(code: Classes, others: Sequence[Classes]) -> float:
    """About how many distinct concepts of `code` another run has too: the median over `others`.

    A concept counts by the square of its best match. Copies within `code` share one count.
    """
    copies = np.maximum(np.square(shared_information(code, code)).sum(1), 1)
    matches = (shared_information(code, other).max(1, initial=0) for other in others)
    return float(np.median([np.sum(np.square(best) / copies) for best in matches]))
