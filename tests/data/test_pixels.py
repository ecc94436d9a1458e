import io

import numpy as np
import pytest
from PIL import Image

from dvae.data.image_set import Preparation
from dvae.data.pixels import open_image, prepare
from dvae.data.source import UnusableImageError

RAMP = np.tile(np.linspace(0, 1, 32), (32, 1))


def prepared(image, kind="PNG", fit="crop", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return prepare(open_image(file.getvalue()).image, Preparation(32, fit=fit)).astype(int)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ((RAMP * 65535).astype(np.uint16), "PNG"),
        ((RAMP * 4095).astype(np.uint16), "PNG"),
        ((RAMP * 65535).astype(">u2"), "TIFF"),
        (RAMP.astype(np.float32), "TIFF"),
        ((RAMP * 255).astype(np.float32), "TIFF"),
    ],
)
def test_a_deep_ramp_stays_a_ramp(values, kind):
    np.testing.assert_allclose(prepared(Image.fromarray(values), kind)[..., 0], RAMP * 255, atol=1)


def test_an_unknown_range_is_named():
    with pytest.raises(UnusableImageError, match="span -3 to 3"):
        prepared(Image.fromarray((RAMP * 6 - 3).astype(np.float32)), "TIFF")


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("P", "GIF"),
        ("P", "PNG"),
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("RGBA", "WEBP"),
        ("RGB", "BMP"),
    ],
)
def test_colours_survive_every_mode(mode, kind):
    image = Image.new("RGB", (50, 70), (204, 51, 0)).convert(mode)
    np.testing.assert_allclose(prepared(image, kind)[16, 16], (204, 51, 0), atol=3)


@pytest.mark.parametrize(("ink", "background"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_a_drawing_on_nothing_stays_visible(mode, ink, background):
    pixels = np.full((32, 32, 4), ink, np.uint8)
    pixels[..., 3] = 255 * (RAMP > 0.5)
    result = prepared(Image.fromarray(pixels).convert(mode))
    assert (result[0, 0, 0], result[0, -1, 0]) == (background, ink)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_rotated_photograph_is_turned_upright(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = Image.fromarray(np.rot90(RAMP * 255).astype(np.uint8)).resize((600, 600))
    np.testing.assert_allclose(prepared(stored, kind, exif=exif)[..., 0], RAMP * 255, atol=6)


def test_crop_keeps_the_centre_and_pad_keeps_the_ends():
    pixels = np.full((40, 160), 200, np.uint8)
    pixels[10:30, 5:25] = 0
    assert (prepared(Image.fromarray(pixels)) == 200).all()
    padded = prepared(Image.fromarray(pixels), fit="pad")[..., 0]
    assert padded[16, 3] < 20
    assert (padded[:12] == 200).all()


@pytest.mark.parametrize("fit", ["crop", "pad"])
def test_a_line_one_pixel_high(fit):
    assert (prepared(Image.new("L", (5000, 1), 9), fit=fit) == 9).all()


@pytest.mark.parametrize(("fit", "share"), [("crop", 1.0), ("stretch", 0.75), ("pad", 0.375)])
def test_a_square_is_fitted_to_a_wide_frame(fit, share):
    band = np.zeros((64, 64), np.uint8)
    band[8:56] = 255
    band[:, [0, -1]] = 0
    pixels = prepare(Image.fromarray(band), Preparation("128x64", fit=fit))
    assert pixels.shape == (64, 128, 1)
    assert pixels.mean() / 255 == pytest.approx(share, abs=0.04)
