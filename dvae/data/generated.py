"""Seeded, built-in image sets, named like `chairs:count=2000,seed=1,leg_style=wheels`."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import ndtr
from tqdm import tqdm

from dvae.data import chairs
from dvae.data.cache import cached_images
from dvae.data.image_set import ImageSet, Preparation
from dvae.errors import DvaeError
from dvae.tables.items import ItemTable

MAX_COUNT = 1_000_000
_FACTORS = chairs.Chair._fields
_TWO_VALUED = {"leg_style": ("legs", "wheels"), "armrests": ("none", "arms")}


@dataclass
class _Request:
    count: int = 20_000
    seed: int = 0
    fixed: dict[str, float] = field(default_factory=dict)
    correlation: NDArray[np.float64] = field(default_factory=lambda: np.eye(len(_FACTORS)))


def is_generated(source: str) -> bool:
    """Whether `source` names a built-in set. A folder of the same name is `./chairs`."""
    return source.partition(":")[0] == "chairs"


def generated_images(source: str, preparation: Preparation) -> ImageSet:
    """Renders the set, or reads it from the cache. Its factors come with it."""
    values = _sample(_parse(source))
    size, grey = preparation.size, preparation.colour == "grey"

    def fill(images: NDArray[np.uint8]) -> None:
        for i, row in enumerate(tqdm(values, "Drawing chairs", leave=False, disable=None)):
            image = chairs.render(chairs.Chair(*row), size)
            images[i] = (
                np.asarray(Image.fromarray(image).convert("L"))[..., None] if grey else image
            )

    # The factors, not the pixels: a last bit may differ between two machines' libraries.
    recipe = f"chairs 1 {size} {grey}".encode() + np.round(values * 1e6).astype("<i4").tobytes()
    fingerprint = hashlib.sha256(recipe).hexdigest()
    images = cached_images(fingerprint, (len(values), size, size, 1 if grey else 3), fill)
    ids = tuple(map(str, range(len(values))))
    columns = {name: _cells(name, values[:, i]) for i, name in enumerate(_FACTORS)}
    return ImageSet(ids, images, fingerprint, ItemTable(ids, columns, f"the factors of {source}"))


def _cells(name: str, values: NDArray[np.float64]) -> tuple[str, ...]:
    if name in _TWO_VALUED:
        return tuple(_TWO_VALUED[name][int(value)] for value in values)
    return tuple(f"{value:.6f}" for value in values)


def _sample(request: _Request) -> NDArray[np.float64]:
    """Uniform factors joined by a Gaussian copula. A longer set begins with the shorter one."""
    # RandomState's stream is frozen across NumPy's releases; Generator's is not.
    normal = np.random.RandomState(request.seed).standard_normal((request.count, len(_FACTORS)))
    values = ndtr(normal @ np.linalg.cholesky(request.correlation).T)
    for i, name in enumerate(_FACTORS):
        if name in request.fixed:
            values[:, i] = request.fixed[name]
        elif name in _TWO_VALUED:
            values[:, i] = values[:, i] > 0.5
    return values


def _parse(source: str) -> _Request:
    request = _Request()
    for option in filter(str.strip, source.partition(":")[2].split(",")):
        name, _, text = (part.strip() for part in option.partition("="))
        try:
            _apply(request, name, text)
        except ValueError:
            raise DvaeError(
                f"--data={source}: cannot use {option!r}. The options are count (1 to "
                f"{MAX_COUNT:,}), seed, leg_style (legs or wheels), armrests (none or arms), "
                "back_height, width, azimuth and hue (0 to 1), and correlations such as "
                "width+hue=0.8."
            ) from None
    if np.linalg.eigvalsh(request.correlation)[0] < 1e-9:
        raise DvaeError(f"--data={source}: these correlations cannot all hold. Weaken them.")
    return request


def _apply(request: _Request, name: str, text: str) -> None:
    first, _, second = name.partition("+")
    if name == "count" and 1 <= int(text) <= MAX_COUNT:
        request.count = int(text)
    elif name == "seed" and 0 <= int(text) < 2**32:
        request.seed = int(text)
    elif name in _TWO_VALUED:
        request.fixed[name] = _TWO_VALUED[name].index(text)
    elif name in _FACTORS and 0 <= float(text) <= 1:
        request.fixed[name] = float(text)
    elif second and first != second and abs(float(text)) <= 1:
        i, j = _FACTORS.index(first), _FACTORS.index(second)
        request.correlation[i, j] = request.correlation[j, i] = float(text)
    else:
        raise ValueError(name)
