"""From any image file or array to 8-bit pixels of one size."""

import functools
import importlib.util
import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from dvae.data import limits
from dvae.data.image_set import Preparation
from dvae.data.source import Decoded, UnusableImageError

# Not everything that Pillow opens: some of its formats run other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "TGA")
_HEIC = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
_SLACK = 0.01  # Resampled floats overshoot their range a little.

NOT_AN_IMAGE = "not in a format that dvae reads; convert it to PNG or JPEG"
NEEDS_HEIC = "HEIC photographs need an extra: run `pip install 'dvae[heic]'`"


def reads_heic() -> bool:
    """Whether the extra that reads HEIC is installed."""
    return importlib.util.find_spec("pillow_heif") is not None


@functools.cache
def _register_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


def open_image(file: Path | bytes) -> Decoded:
    """Reads an image's header. Its pixels are decoded by `prepare`."""
    if isinstance(file, Path):
        check_file_size(file.stat().st_size)
        file = file.read_bytes()
    if not file:
        raise UnusableImageError("the file is empty")
    Image.init()
    heic = file[4:12] in _HEIC
    formats = [name for name in _FORMATS if name in Image.OPEN]
    if heic and reads_heic():
        _register_heic()
        formats.insert(0, "HEIF")
    try:
        image = Image.open(io.BytesIO(file), formats=formats)
    except UnidentifiedImageError as error:
        reason = NEEDS_HEIC if heic and not reads_heic() else NOT_AN_IMAGE
        raise UnusableImageError(reason) from error
    except Image.DecompressionBombError as error:
        raise UnusableImageError(f"more than {limits.MAX_PIXELS:,} pixels") from error
    return Decoded(image)


def check_file_size(size: int) -> None:
    """Skips a file too large to be read into memory."""
    if size > limits.MAX_FILE_BYTES:
        raise UnusableImageError(f"larger than {limits.MAX_FILE_BYTES >> 20} MB")


def prepare(image: Image.Image, preparation: Preparation) -> NDArray[np.uint8]:
    """Gives [row, column, 1] if the picture is grey, and 3 channels otherwise."""
    size = preparation.shape[::-1]
    resample = Image.Resampling[preparation.resample.upper()]
    if image.width * image.height > limits.MAX_PIXELS:
        raise UnusableImageError(f"more than {limits.MAX_PIXELS:,} pixels")
    image.draft(None, (4 * max(size),) * 2)  # A large JPEG is decoded at a fraction of its size.
    profile = image.info.get("icc_profile") if preparation.colour_profiles else None
    image = upright_and_opaque(image)
    if preparation.fit == "stretch":
        image = image.resize(size, resample)
    elif image.size != size:
        image = (_crop if preparation.fit == "crop" else _pad)(image, size, resample)
    pixels = np.asarray(_in_srgb(image, profile)).reshape(*preparation.shape, -1)
    return pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels


def fitted(pixels: NDArray[np.uint8], preparation: Preparation) -> NDArray[np.uint8]:
    """A generated square in the shape that was asked for. Grey ones may lose their channels."""
    if pixels.shape[:2] == preparation.shape:
        return pixels
    return prepare(from_array(pixels), preparation)


def as_shown(image: Image.Image) -> Image.Image:
    """The picture upright, opaque, and in 8-bit grey or sRGB."""
    return _in_srgb(upright_and_opaque(image), image.info.get("icc_profile"))


def value_range(low: float, high: float, integers: bool) -> tuple[float, float]:
    """The values of black and white in data that spans `low` to `high`."""
    if integers:
        known = [(0, white) for white in (1, 255, 4095, 65535) if low >= 0 and high <= white]
    else:
        known = [(black, 1) for black in (0, -1) if low >= black - _SLACK and high <= 1 + _SLACK]
        # Floats that end just above 1 are neither of these, nor very dark pictures.
        known += [(0, 255)] if low >= -1 and 16 < high <= 256 else []
    if not known:
        raise UnusableImageError(
            f"its values span {low:.4g} to {high:.4g}; scale them to 0 to 1, -1 to 1 or 0 to 255"
        )
    return known[0]


def to_8_bit(values: np.ndarray, black: float, white: float) -> NDArray[np.uint8]:
    """Scales `black` to 0 and `white` to 255."""
    if values.dtype == np.uint8 and white == 255:
        return values
    scaled = (values.astype(np.float32) - black) * np.float32(255 / (white - black))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def from_array(pixels: NDArray[np.uint8]) -> Image.Image:
    """An image from [row, column] or [row, column, 1 to 4 channels]."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _in_srgb(image: Image.Image, profile: object) -> Image.Image:
    """Applies an RGB or grey colour profile. One that is damaged or of another kind is ignored."""
    transform = _srgb_transform(profile) if isinstance(profile, bytes) else None
    if transform is None:
        return image
    pixels = np.atleast_3d(np.asarray(image))
    grey = (pixels == pixels[..., :1]).all()
    if transform.input_mode == "L" and not grey:
        return image
    shown = transform.apply(image.convert(transform.input_mode))
    return shown.convert("L") if grey else shown  # Rounding must not tint a grey picture.


@functools.lru_cache(16)  # A set's photographs share a few profiles, and each is slow to set up.
def _srgb_transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = "L" if source.profile.xcolor_space.strip() == "GRAY" else "RGB"
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def upright_and_opaque(image: Image.Image) -> Image.Image:
    """The picture in 8-bit grey or RGB. A profile of those is not applied."""
    image.load()
    return _opaque_8_bit(_upright(image))


def _upright(image: Image.Image) -> Image.Image:
    try:
        if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            return ImageOps.exif_transpose(image)
    except Exception:  # Damaged camera data does not spoil the picture.
        pass
    return image


def _opaque_8_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these.
        values = np.asarray(image)
        if not np.isfinite(values).all():
            raise UnusableImageError("it holds NaN or infinity; keep its values within 0 to 1")
        ends = value_range(float(values.min()), float(values.max()), image.mode != "F")
        return Image.fromarray(to_8_bit(values, *ends))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        on_white = _flatten(image, "white")
        vanishes = np.asarray(on_white).min() >= 250  # A white drawing on nothing.
        empty = not np.asarray(image.getchannel("A")).any()
        return _flatten(image, "black") if vanishes and not empty else on_white
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        try:
            screen = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
            image = shown or image
        except ImageCms.PyCMSError:
            pass  # Without a usable profile, the plain formula below is the best guess.
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _flatten(image: Image.Image, background: str) -> Image.Image:
    flat = Image.alpha_composite(Image.new("RGBA", image.size, background), image).convert("RGB")
    flat.info["icc_profile"] = image.info.get("icc_profile")
    return flat


def _crop(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Image.Image:
    width = min(image.width, image.height * size[0] / size[1])
    height = min(image.height, image.width * size[1] / size[0])
    left, top = (image.width - width) / 2, (image.height - height) / 2
    box = (left, top, image.width - left, image.height - top)
    return image.resize(size, resample, box)


def _pad(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Image.Image:
    """Pads with the edge's median colour, so that the bars are not the set's main feature."""
    limit = int(image.height * size[0] > image.width * size[1])  # The side that fills the frame.
    width, height = (max(1, round(side * size[limit] / image.size[limit])) for side in image.size)
    image = image.resize((width, height), resample)
    pixels = np.asarray(image).reshape(height, width, -1)
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    frame = Image.new(image.mode, size, tuple(map(int, np.median(edge, axis=0))))
    frame.paste(image, ((size[0] - width) // 2, (size[1] - height) // 2))
    return frame
