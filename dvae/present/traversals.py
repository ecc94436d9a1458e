"""The picture that `dvae traverse` writes."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.traversals import chosen_concepts, traversals
from dvae.files import PathLike, atomic_writer, local_path
from dvae.models.code import Images

_GAP, _HEADING = 8, 16


def write_traversals(
    path: PathLike, encoded: Encoded, names: Sequence[str], count: int, seed: int
) -> int:
    """Redraws `count` random images for these concepts, or all. Returns how many there are."""
    images = encoded.images.images
    images = images[np.random.default_rng(seed).permutation(len(images))[:count]]
    drawn = traversals(encoded.trained, images, names)
    headed = {_heading(c): drawn[c.column] for c in chosen_concepts(encoded.trained, names)}
    content = io.BytesIO()
    contact_sheet(images, headed).save(content, "PNG")
    with atomic_writer(local_path(path)) as stream:
        stream.write(content.getbuffer())
    return len(headed)


def _heading(concept: Concept) -> str:
    order = "from least to most" if concept.kind == "levels" else ", ".join(concept.cells)
    return f"{concept.id} {concept.title}: {order}"


def contact_sheet(images: Images, drawn: Mapping[str, np.ndarray]) -> Image.Image:
    """Under each heading, one row an image: the real one, and then its drawings."""
    count, rows, columns, _ = images.shape
    height = _HEADING + count * rows + _GAP
    widest = max(own.shape[1] for own in drawn.values())
    width = max((1 + widest) * columns + _GAP, *(6 * len(heading) for heading in drawn))
    sheet = Image.new("RGB", (width, len(drawn) * height), "white")
    for k, (heading, own) in enumerate(drawn.items()):
        ImageDraw.Draw(sheet).text((2, k * height + 2), heading, fill="black")
        for left, tiles in ((0, images[:, None]), (columns + _GAP, own)):
            block = np.vstack([np.hstack(list(row)) for row in tiles])
            block = np.broadcast_to(block, (*block.shape[:2], 3))
            sheet.paste(Image.fromarray(np.ascontiguousarray(block)), (left, k * height + _HEADING))
    return sheet
