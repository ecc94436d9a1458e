"""One call from whatever `--data` names to prepared images."""

import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from dvae.data import generated
from dvae.data.image_set import ImageSet, Preparation


def canonical_source(source: str) -> str:
    """Spells a source so that it means the same from any working directory."""
    return source if generated.is_generated(source) else str(Path(source).expanduser().resolve())


def load_images(source: str, preparation: Preparation) -> ImageSet:
    """Prepares the images of a generated set, a folder or a zip archive."""
    if generated.is_generated(source):
        return generated.generated_images(source, preparation)
    path = Path(canonical_source(source))
    if path.is_dir():
        files = {p.relative_to(path).as_posix(): p.read_bytes() for p in path.rglob("*.*")}
    else:
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    ids = sorted(name for name in files if name.lower().endswith((".png", ".jpg")))
    size = (preparation.size, preparation.size)
    images = np.stack(
        [ImageOps.fit(Image.open(io.BytesIO(files[i])).convert("RGB"), size) for i in ids]
    )
    grey = preparation.colour == "auto" and (images == images[..., :1]).all()
    if grey or preparation.colour == "grey":
        images = np.ascontiguousarray(images[..., 1:2])
    return ImageSet(ids, images, hashlib.sha256(images.tobytes()).hexdigest())
