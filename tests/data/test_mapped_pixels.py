import re
import sys
from pathlib import Path

import numpy as np
import pytest

from dvae.models.measures import measure
from dvae.models.vectors import image_key, image_keys


def resident_kilobytes(path):
    mapping = Path("/proc/self/smaps").read_text().partition(str(path))[2]
    return int(re.search(r"Rss: +(\d+)", mapping)[1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_pass_over_mapped_images_leaves_none_in_memory(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(300, 64, 64, 3), dtype=np.uint8)
    path = tmp_path / "pixels.u8"
    pixels.tofile(path)
    mapped = np.memmap(path, np.uint8, "r", shape=pixels.shape)
    assert mapped.sum() == pixels.sum()
    assert resident_kilobytes(path) >= pixels.nbytes // 1024
    assert image_keys(mapped) == [image_key(image) for image in pixels]
    assert resident_kilobytes(path) == 0
    np.testing.assert_array_equal(measure(mapped), measure(pixels))
    assert resident_kilobytes(path) == 0
