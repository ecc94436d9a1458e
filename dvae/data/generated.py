"""Seeded, built-in image sets, named like `chairs:count=2000,seed=1,leg_style=wheels`."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import ndtr
from tqdm import tqdm

from dvae.data import chairs, houses
from dvae.data.cache import cached_images
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.pixels import fitted
from dvae.errors import DvaeError
from dvae.tables.items import ItemTable

MAX_COUNT = 1_000_000
# Drawing holds the interpreter's lock, and starting a process costs as much as 2,000 images.
_WORTH_PROCESSES, _MOST_CORES, _BLOCK = 10_000, 4, 250


class _Kind(NamedTuple):
    """`thing` is a named tuple of factors. `words` are the values of the two-valued ones."""

    thing: Any
    render: Callable[[Any, int], NDArray[np.uint8]]
    words: Mapping[str, tuple[str, str]]


_KINDS = {
    "chairs": _Kind(
        chairs.Chair, chairs.render, {"leg_style": ("legs", "wheels"), "armrests": ("none", "arms")}
    ),
    "houses": _Kind(
        houses.House, houses.render, {"roof": ("gable", "flat"), "window": ("none", "one")}
    ),
}


@dataclass
class _Request:
    kind: _Kind
    correlation: NDArray[np.float64]
    count: int = 20_000
    seed: int = 0
    fixed: dict[str, float] = field(default_factory=dict)


def is_generated(source: str) -> bool:
    """Whether `source` names a built-in set. A folder of the same name is `./chairs`."""
    return source.partition(":")[0] in _KINDS


def _drawn(
    kind: _Kind, values: np.ndarray, preparation: Preparation, grey: bool
) -> NDArray[np.uint8]:
    images = []
    for row in values:
        image = kind.render(kind.thing(*row), max(preparation.shape))
        if grey:
            image = np.asarray(Image.fromarray(image).convert("L"))[..., None]
        images.append(fitted(image, preparation))
    return np.stack(images)


def generated_images(source: str, preparation: Preparation) -> ImageSet:
    """Renders the set, or reads it from the cache. Its factors come with it."""
    request, name = _parse(source), source.partition(":")[0]
    kind, values = request.kind, _sample(request)
    size, grey = max(preparation.shape), preparation.colour == "grey"

    def fill(images: NDArray[np.uint8]) -> None:
        import joblib  # Slow to import, and most sets are in the cache.

        starts = range(0, len(values), _BLOCK)
        cores = min(joblib.cpu_count(), _MOST_CORES) if len(values) >= _WORTH_PROCESSES else 1
        blocks = joblib.Parallel(cores, return_as="generator")(
            joblib.delayed(_drawn)(kind, values[start : start + _BLOCK], preparation, grey)
            for start in starts
        )
        with tqdm(desc=f"Drawing {name}", total=len(values), leave=False, disable=None) as progress:
            for start, block in zip(starts, blocks, strict=True):
                images[start : start + _BLOCK] = block
                progress.update(len(block))

    # The factors, not the pixels: a last bit may differ between two machines' libraries.
    recipe = f"{name} 1 {size} {grey}{preparation.reshaping}".encode()
    recipe += np.round(values * 1e6).astype("<i4").tobytes()
    fingerprint = hashlib.sha256(recipe).hexdigest()
    images = cached_images(fingerprint, (len(values), *preparation.shape, 1 if grey else 3), fill)
    ids = tuple(map(str, range(len(values))))
    columns = {
        factor: _cells(kind.words.get(factor), values[:, i])
        for i, factor in enumerate(kind.thing._fields)
    }
    return ImageSet(ids, images, fingerprint, ItemTable(ids, columns, f"the factors of {source}"))


def draw_again(source: str, factors: ItemTable, row: int, size: int) -> NDArray[np.uint8]:
    """One image of a generated set, at any size."""
    kind = _KINDS[source.partition(":")[0]]
    cells = {name: str(factors.columns[name][row]) for name in kind.thing._fields}
    values = (kind.words[n].index(c) if n in kind.words else float(c) for n, c in cells.items())
    return kind.render(kind.thing(*values), size)


def _cells(words: tuple[str, str] | None, values: NDArray[np.float64]) -> tuple[str, ...]:
    return tuple(words[int(value)] if words else f"{value:.6f}" for value in values)


def _sample(request: _Request) -> NDArray[np.float64]:
    """Uniform factors joined by a Gaussian copula. A longer set begins with the shorter one."""
    names = request.kind.thing._fields
    # RandomState's stream is frozen across NumPy's releases; Generator's is not.
    normal = np.random.RandomState(request.seed).standard_normal((request.count, len(names)))
    values = ndtr(normal @ np.linalg.cholesky(request.correlation).T)
    for i, name in enumerate(names):
        if name in request.fixed:
            values[:, i] = request.fixed[name]
        elif name in request.kind.words:
            values[:, i] = values[:, i] > 0.5
    return values


def _parse(source: str) -> _Request:
    kind = _KINDS[source.partition(":")[0]]
    request = _Request(kind, np.eye(len(kind.thing._fields)))
    for option in filter(str.strip, source.partition(":")[2].split(",")):
        name, _, text = (part.strip() for part in option.partition("="))
        try:
            _apply(request, name, text)
        except ValueError:
            worded = [f"{factor} ({' or '.join(words)})" for factor, words in kind.words.items()]
            graded = [factor for factor in kind.thing._fields if factor not in kind.words]
            raise DvaeError(
                f"--data={source}: cannot use {option!r}. The options are count (1 to "
                f"{MAX_COUNT:,}), seed, {', '.join(worded + graded)} (0 to 1), and correlations "
                f"such as {graded[0]}+{graded[1]}=0.8."
            ) from None
    if np.linalg.eigvalsh(request.correlation)[0] < 1e-9:
        raise DvaeError(f"--data={source}: these correlations cannot all hold. Weaken them.")
    return request


def _apply(request: _Request, name: str, text: str) -> None:
    (first, _, second), factors = name.partition("+"), request.kind.thing._fields
    if name == "count" and 1 <= int(text) <= MAX_COUNT:
        request.count = int(text)
    elif name == "seed" and 0 <= int(text) < 2**32:
        request.seed = int(text)
    elif name in request.kind.words:
        request.fixed[name] = request.kind.words[name].index(text)
    elif name in factors and 0 <= float(text) <= 1:
        request.fixed[name] = float(text)
    elif second and first != second and abs(float(text)) <= 1:
        i, j = factors.index(first), factors.index(second)
        request.correlation[i, j] = request.correlation[j, i] = float(text)
    else:
        raise ValueError(name)
