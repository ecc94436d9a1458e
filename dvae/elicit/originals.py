"""Images at a size fit for choosing. A model sees 64 pixels or so; a person should see more."""

import contextlib
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from dvae.concepts.encode import Encoded
from dvae.data.generated import draw_again, is_generated
from dvae.data.image_set import Preparation
from dvae.data.pixels import check_file_size, from_array, open_image, prepare

SIDE = 384


def large_images(encoded: Encoded) -> Callable[[int], np.ndarray]:
    """Gives an item's picture by row, framed as in training, and grey if the model saw grey.

    Folders, zip archives and generated sets have originals. Otherwise it is the prepared image.
    """
    images, source = encoded.images, Path(encoded.data)
    preparation = Preparation(**encoded.config.preparation)
    rows, columns = (SIDE * side // max(preparation.shape) for side in preparation.shape)
    drawn = images.factors if is_generated(encoded.data) else None
    archive = zipfile.ZipFile(source) if not drawn and zipfile.is_zipfile(source) else None

    def original(row: int) -> np.ndarray:
        if drawn:
            square = from_array(draw_again(encoded.data, drawn, row, SIDE))
            return prepare(square, (rows, columns), preparation.fit)
        if archive:
            check_file_size(archive.getinfo(images.ids[row]).file_size)
        file = archive.read(images.ids[row]) if archive else source / images.ids[row]
        return prepare(open_image(file).image, (rows, columns), preparation.fit)

    def large(row: int) -> np.ndarray:
        prepared = np.asarray(images.images[row])
        # Decoders raise almost any type, and the file may have gone since it was prepared.
        with contextlib.suppress(Exception):
            pixels = original(row)
            if pixels.shape[-1] > prepared.shape[-1]:
                return np.asarray(Image.fromarray(pixels).convert("L"))[..., None]
            return pixels
        return prepared

    return large
