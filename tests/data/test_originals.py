import io
import shutil

import numpy as np
import pytest
from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.data.originals import Originals


@pytest.mark.parametrize("form", ["folder", "zip", "gztar", "npy"])
def test_every_kind_of_source_gives_whole_pictures_in_their_own_shape(tmp_path, form):
    pixels = np.zeros((3, 60, 150, 3), np.uint8)
    pixels[1, :, :20] = 255  # A crop would lose this.
    source = tmp_path / "photos"
    source.mkdir()
    for k, image in enumerate(pixels):
        Image.fromarray(image).save(source / f"é {k}.png")
    if form == "npy":
        np.save(source := tmp_path / "photos.npy", pixels)
    elif form != "folder":
        source = shutil.make_archive(tmp_path / "packed", form, source)
    images = load_images(str(source), Preparation(32))
    originals, item = Originals(str(source), images.ids, lambda: images), sorted(images.ids)[1]
    for file, size in (
        (originals.one(item), (150, 60)),
        (originals.jpegs({item: 75})[item], (75, 30)),
    ):
        shown = Image.open(io.BytesIO(file))
        assert (shown.format, shown.size) == ("JPEG", size)
        assert np.asarray(shown)[:, :5].min() > 240
