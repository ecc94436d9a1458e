"""Colour profiles, and very large pictures."""

import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.in_memory import as_source
from dvae.data.load import load_images
from dvae.data.pixels import as_shown, open_image, prepare

GAMMA = 563 / 256
# Adobe RGB (1998): its primaries in XYZ under D50, and the matrix from its linear values to sRGB's.
PRIMARIES = {
    b"rXYZ": (0.60974, 0.31111, 0.01947),
    b"gXYZ": (0.20528, 0.62567, 0.06087),
    b"bXYZ": (0.14919, 0.06322, 0.74457),
}
TO_SRGB = np.array([[1.39836, -0.39836, 0], [0, 1, 0], [0, -0.04293, 1.04293]])
COLOUR = (170, 90, 60)


def icc_profile(space, gamma):
    """The smallest ICC profile of a display: a white point, tone curves, and any primaries."""

    def xyz(values):
        return struct.pack(">3i", *(round(value * 65536) for value in values))

    white, curve = xyz((0.9642, 1, 0.8249)), struct.pack(">4s4xIH2x", b"curv", 1, int(gamma * 256))
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white}
    if space == b"GRAY":
        tags[b"kTRC"] = curve
    else:
        tags |= {name: b"XYZ \0\0\0\0" + xyz(values) for name, values in PRIMARIES.items()}
        tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, offset, len(content))
        offset += len(content)
    kind = b"mntr" + space + b"XYZ "
    header = struct.pack(">I4xI12s12x4s28x12s48x", offset, 0x02100000, kind, b"acsp", white)
    return header + table + b"".join(tags.values())


def srgb(linear):
    return 255 * (1.055 * linear ** (1 / 2.4) - 0.055)


ADOBE_RGB = icc_profile(b"RGB ", GAMMA)
EXPECTED = srgb(TO_SRGB @ (np.array(COLOUR) / 255) ** GAMMA)


def saved(image, kind, profile):
    file = io.BytesIO()
    image.save(file, kind, icc_profile=profile, quality=100)
    return open_image(file.getvalue()).image


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
@pytest.mark.parametrize(("mode", "kind"), [("RGB", "JPEG"), ("RGBA", "PNG"), ("RGB", "TIFF")])
def test_adobe_rgb_is_converted_to_srgb(mode, kind, fit):
    image = Image.new(mode, (300, 200), COLOUR)
    pixels = prepare(saved(image, kind, ADOBE_RGB), Preparation(32, fit=fit))
    np.testing.assert_allclose(pixels[16, 16], EXPECTED, atol=2)
    assert np.ptp(EXPECTED) > 1.2 * np.ptp(COLOUR)
    shown = as_shown(saved(image, kind, ADOBE_RGB))
    np.testing.assert_allclose(shown.getpixel((0, 0)), EXPECTED, atol=2)


def test_a_pil_image_keeps_its_profile_and_an_old_run_ignores_it():
    source = as_source([saved(Image.new("RGBA", (40, 40), COLOUR), "PNG", ADOBE_RGB)])
    np.testing.assert_allclose(
        load_images(source, Preparation(16)).images[0, 0, 0], EXPECTED, atol=2
    )
    assert (
        tuple(load_images(source, Preparation(16, colour_profiles=False)).images[0, 0, 0]) == COLOUR
    )


def test_grey_stays_grey_and_a_damaged_profile_is_ignored():
    linear = saved(Image.new("L", (16, 16), 64), "PNG", icc_profile(b"GRAY", 1))
    assert prepare(linear, Preparation(16))[0, 0].tolist() == [round(srgb(64 / 255))]
    ramp = Image.linear_gradient("L").convert("RGB")
    assert prepare(saved(ramp, "PNG", ADOBE_RGB), Preparation(256)).shape[-1] == 1
    damaged = saved(Image.new("RGB", (16, 16), COLOUR), "PNG", ADOBE_RGB[:100])
    assert tuple(prepare(damaged, Preparation(16))[0, 0]) == COLOUR


def test_a_grey_profile_does_not_take_the_colour_from_a_picture():
    coloured = saved(Image.new("RGB", (16, 16), COLOUR), "PNG", icc_profile(b"GRAY", 1))
    assert tuple(prepare(coloured, Preparation(16))[0, 0]) == COLOUR


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_picture_too_large_for_the_memory_is_refused_and_is_read_with_more(tmp_path):
    Image.new("RGB", (10_000, 10_000), COLOUR).save(tmp_path / "huge.png", compress_level=1)
    program = """
import resource, sys
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for cap in (used + 300_000_000, resource.RLIM_INFINITY):
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
    try:
        print(tuple(load_images(sys.argv[1], Preparation(224)).images[0, 0, 0].tolist()))
    except DvaeError as error:
        print(error)
"""
    command, root = [sys.executable, "-c", program, tmp_path], Path(__file__).parents[2]
    refused, read = subprocess.check_output(command, cwd=root, text=True).splitlines()
    assert refused.startswith("huge.png: there is not enough memory")
    assert read == str(COLOUR)
